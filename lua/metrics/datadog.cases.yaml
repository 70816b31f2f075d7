defaults: { query: 'avg:web.errors{*} by {pod}', now: 1900000000, windowSeconds: 60 }
cases:
  - name: the request
    input: {}
    output:
      {
        method: 'GET',
        path: '/api/v1/query',
        query: { query: 'avg:web.errors{*} by {pod}', from: '1899999820', to: '1900000000' },
      }
  - name: the newest complete point that is not null
    input:
      {
        reply:
          {
            code: 200,
            body: '{"status":"ok","series":[{"scope":"pod:a","interval":20,"pointlist":[[1899999880000,1],[1899999900000,2.5],[1899999920000,null],[1899999940000,0]]}]}',
          },
      }
    output: { series: [{ labels: 'pod:a', value: 2.5, time: 1899999920 }] }
  - name: no series is no data
    input: { reply: { code: 200, body: '{"status":"ok","series":[]}' } }
    output: {}
  - name: only nulls
    input:
      {
        reply:
          {
            code: 200,
            body: '{"status":"ok","series":[{"scope":"pod:a","interval":20,"pointlist":[[1899999900000,null]]}]}',
          },
      }
    output: { problem: 'pod:a has only nulls or incomplete points' }
  - name: a warning
    input:
      {
        reply:
          {
            code: 200,
            body: '{"status":"ok","series":[{"scope":"pod:a","interval":20,"pointlist":[[1899999900000,1]]}],"message":"results truncated"}',
          },
      }
    output: { problem: 'Datadog warns: results truncated' }
  - name: an error with a 200
    input: { reply: { code: 200, body: '{"status":"error","error":"bad query"}' } }
    output: { problem: 'Datadog says: bad query' }
  - name: a refused login
    input: { reply: { code: 403, body: '{"errors":["Forbidden"]}' } }
    output: { problem: 'HTTP 403: Forbidden' }
  - name: an error page
    input: { reply: { code: 200, body: '<html>' } }
    output: { problem: 'the reply is not a finished query: <html>' }
  - name: a reply without its list of series
    input: { reply: { code: 200, body: '{"status":"ok"}' } }
    output: { problem: 'the reply is not a finished query: {"status":"ok"}' }
  - name: a null for a series
    input: { reply: { code: 200, body: '{"status":"ok","series":[null]}' } }
    output: { problem: 'the reply is not a finished query: {"status":"ok","series":[null]}' }
  - name: a series that does not say how long its points are
    input: { reply: { code: 200, body: '{"status":"ok","series":[{"pointlist":[[1899999940000,0]]}]}' } }
    output:
      { problem: 'the reply is not a finished query: {"status":"ok","series":[{"pointlist":[[1899999940000,0]]}]}' }
  - name: a long error page is cut between characters
    input:
      {
        reply:
          {
            code: 502,
            body: 'xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxé',
          },
      }
    output:
      {
        problem: 'HTTP 502: xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx',
      }
  - name: a comparison asks for everything since the start
    input: { countFrom: 1899999700, query: 'sum:hits{*}.as_count()' }
    output:
      {
        method: GET,
        path: /api/v1/query,
        query: { query: 'sum:hits{*}.as_count()', from: '1899999540', to: '1900000000' },
      }
  - name: a comparison needs counts
    input: { countFrom: 1899999700 }
    error: end the metric in .as_count()
  - name: a comparison adds up the complete points
    input:
      {
        countFrom: 1899999700,
        reply:
          {
            code: 200,
            body: '{"status":"ok","message":"","series":[{"scope":"*","interval":20,"aggr":null,"pointlist":[[1899999600000.0,4],[1899999880000.0,null],[1899999900000.0,3],[1899999940000.0,9]]}]}',
          },
      }
    output: { series: [{ labels: '*', value: 7 }] }
