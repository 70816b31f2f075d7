defaults:
  {
    query: 'SELECT average(duration) FROM Transaction',
    options: { accountId: '42' },
    now: 1900000000,
    windowSeconds: 60,
  }
cases:
  - name: the request gets a range and every facet
    input: { query: 'SELECT average(duration) FROM Transaction FACET pod' }
    output:
      {
        method: 'POST',
        path: '/graphql',
        headers: { content-type: 'application/json' },
        body: '{"query":"query($nrql: Nrql!) { actor { account(id: 42) { nrql(query: $nrql) { results metadata { facets messages } } } } }","variables":{"nrql":"SELECT average(duration) FROM Transaction FACET pod\nSINCE 1899999880000 UNTIL 1899999940000\nLIMIT MAX"}}',
      }
  - name: a query keeps its own range
    input: { query: 'SELECT average(duration) FROM Transaction since 5 minutes ago' }
    output:
      {
        method: 'POST',
        path: '/graphql',
        headers: { content-type: 'application/json' },
        body: '{"query":"query($nrql: Nrql!) { actor { account(id: 42) { nrql(query: $nrql) { results metadata { facets messages } } } } }","variables":{"nrql":"SELECT average(duration) FROM Transaction since 5 minutes ago"}}',
      }
  - name: no account
    input: { options: { accountId: '' } }
    error: "newrelic needs options.accountId, the account's number"
  - name: a percentile by facet
    input:
      {
        reply:
          {
            code: 200,
            body: '{"data":{"actor":{"account":{"nrql":{"results":[{"facet":"a \"null\"","pod":"a \"null\"","p":{"95":1.5}}],"metadata":{"facets":["pod"]}}}}}}',
          },
      }
    output: { series: [{ labels: 'a "null"', value: 1.5 }] }
  - name: the newest complete bucket
    input:
      {
        reply:
          {
            code: 200,
            body: '{"data":{"actor":{"account":{"nrql":{"results":[{"endTimeSeconds":1899999940,"n":3},{"endTimeSeconds":1900000000,"n":0}],"metadata":{}}}}}}',
          },
      }
    output: { series: [{ labels: '', value: 3, time: 1899999940 }] }
  - name: no rows is no data
    input: { reply: { code: 200, body: '{"data":{"actor":{"account":{"nrql":{"results":[],"metadata":{}}}}}}' } }
    output: {}
  - name: a null
    input:
      { reply: { code: 200, body: '{"data":{"actor":{"account":{"nrql":{"results":[{"a":null}],"metadata":{}}}}}}' } }
    output: { problem: 'the result has only nulls or incomplete points' }
  - name: two columns, though one is null
    input:
      {
        reply:
          { code: 200, body: '{"data":{"actor":{"account":{"nrql":{"results":[{"a":null,"b":0}],"metadata":{}}}}}}' },
      }
    output: { problem: 'the query must reduce to one number per series; use one aggregate, or name a column in select' }
  - name: select names the column
    input:
      {
        select: 'a',
        reply: { code: 200, body: '{"data":{"actor":{"account":{"nrql":{"results":[{"a":2,"b":0}],"metadata":{}}}}}}' },
      }
    output: { series: [{ labels: '', value: 2 }] }
  - name: facets that fill the limit
    input:
      {
        query: 'SELECT average(duration) FROM Transaction FACET pod LIMIT 1',
        reply:
          {
            code: 200,
            body: '{"data":{"actor":{"account":{"nrql":{"results":[{"facet":"a","n":1}],"metadata":{}}}}}}',
          },
      }
    output: { problem: "the facets fill the query's LIMIT, so some may be missing" }
  - name: a warning
    input:
      {
        reply:
          {
            code: 200,
            body: '{"data":{"actor":{"account":{"nrql":{"results":[{"a":1}],"metadata":{"messages":["partial results"]}}}}}}',
          },
      }
    output: { problem: 'New Relic warns: partial results' }
  - name: an error with a 200
    input: { reply: { code: 200, body: '{"errors":[{"message":"NRQL Syntax Error"}]}' } }
    output: { problem: 'New Relic says: NRQL Syntax Error' }
  - name: a keyword counts before a bracket, and not in a comment
    input: { query: "FROM T SELECT count(*) FACET(pod) -- it's not since 1 day ago" }
    output:
      {
        method: POST,
        path: /graphql,
        headers: { content-type: application/json },
        body: '{"query":"query($nrql: Nrql!) { actor { account(id: 42) { nrql(query: $nrql) { results metadata { facets messages } } } } }","variables":{"nrql":"FROM T SELECT count(*) FACET(pod) -- it''s not since 1 day ago\nSINCE 1899999880000 UNTIL 1899999940000\nLIMIT MAX"}}',
      }
  - name: a comparison counts since the start
    input: { countFrom: 1899999700, query: FROM T SELECT count(*) }
    output:
      {
        method: POST,
        path: /graphql,
        headers: { content-type: application/json },
        body: '{"query":"query($nrql: Nrql!) { actor { account(id: 42) { nrql(query: $nrql) { results metadata { facets messages } } } } }","variables":{"nrql":"FROM T SELECT count(*)\nSINCE 1899999540000 UNTIL 1899999940000"}}',
      }
  - name: a comparison needs one total
    input: { countFrom: 1899999700, query: FROM T SELECT count(*) TIMESERIES }
    error: leave out TIMESERIES
  - name: a percentile of 0
    input:
      {
        reply:
          { code: 200, body: '{"data":{"actor":{"account":{"nrql":{"results":[{"percentile.duration":{"95":0}}]}}}}}' },
      }
    output: { problem: 'the result has only nulls or incomplete points' }
  - name: a null for a row
    input: { reply: { code: 200, body: '{"data":{"actor":{"account":{"nrql":{"results":[null]}}}}}' } }
    output: { problem: 'the reply is not an NRQL result: {"data":{"actor":{"account":{"nrql":{"results":[null]}}}}}' }
