defaults: { query: 'builtin:service.errors.total.rate', now: 1900000000, windowSeconds: 60 }
cases:
  - name: the request
    input: {}
    output:
      {
        method: 'GET',
        path: '/api/v2/metrics/query',
        query:
          {
            metricSelector: 'builtin:service.errors.total.rate',
            resolution: '1m',
            from: '1899999780000',
            to: '1899999840000',
          },
        headers: { accept: 'application/json' },
      }
  - name: a null does not shift the values
    input:
      {
        reply:
          {
            code: 200,
            body: '{"nextPageKey":null,"result":[{"data":[{"dimensionMap":{"pod":"a"},"timestamps":[1899999780000,1899999840000,1899999900000],"values":[null,2.5,0]}]}]}',
          },
      }
    output: { series: [{ labels: '{pod=a}', value: 2.5, time: 1899999840 }] }
  - name: no series is no data
    input: { reply: { code: 200, body: '{"result":[{"data":[]}]}' } }
    output: {}
  - name: only nulls
    input:
      {
        reply:
          {
            code: 200,
            body: '{"nextPageKey":null,"result":[{"data":[{"dimensionMap":{"pod":"a"},"timestamps":[1899999780000,1899999840000,1899999900000],"values":[null,null,null]}]}]}',
          },
      }
    output: { problem: '{pod=a} has only nulls or incomplete points' }
  - name: more pages
    input:
      {
        reply:
          {
            code: 200,
            body: '{"nextPageKey":"abc","result":[{"data":[{"dimensionMap":{"pod":"a"},"timestamps":[1899999780000,1899999840000,1899999900000],"values":[1,1,1]}]}]}',
          },
      }
    output: { problem: 'the reply has more pages; narrow the selector' }
  - name: over the limits
    input:
      {
        reply:
          {
            code: 200,
            body: '{"nextPageKey":null,"result":[{"data":[{"dimensionMap":{"pod":"a"},"timestamps":[1899999780000,1899999840000,1899999900000],"values":[1,1,1]}],"dimensionCountRatio":1.5}]}',
          },
      }
    output: { problem: "the query is over Dynatrace's limits, so the reply is cut short" }
  - name: a warning
    input:
      {
        reply:
          {
            code: 200,
            body: '{"nextPageKey":null,"result":[{"data":[{"dimensionMap":{"pod":"a"},"timestamps":[1899999780000,1899999840000,1899999900000],"values":[1,1,1]}],"warnings":["truncated"]}]}',
          },
      }
    output: { problem: 'Dynatrace warns: truncated' }
  - name: an error
    input: { reply: { code: 404, body: '{"error":{"code":404,"message":"no such metric"}}' } }
    output: { problem: 'HTTP 404: no such metric' }
  - name: no result for the metric
    input: { reply: { code: 200, body: '{"result":[]}' } }
    output: { problem: 'the reply is not a metric''s result: {"result":[]}' }
  - name: a series without its points
    input: { reply: { code: 200, body: '{"result":[{"data":[{}]}]}' } }
    output: { problem: 'the reply is not a metric''s result: {"result":[{"data":[{}]}]}' }
  - name: a comparison asks for everything since the start
    input: { countFrom: 1899999700, query: hits }
    output:
      {
        method: GET,
        path: /api/v2/metrics/query,
        query: { metricSelector: hits, resolution: 1m, from: '1899999480000', to: '1899999840000' },
        headers: { accept: application/json },
      }
  - name: a comparison adds up the complete minutes
    input:
      {
        countFrom: 1899999700,
        reply:
          {
            code: 200,
            body: '{"result":[{"data":[{"timestamps":[1899999720000,1899999780000,1899999840000,1899999900000],"values":[4,null,3,9]}]}]}',
          },
      }
    output: { series: [{ labels: '{}', value: 7 }] }
