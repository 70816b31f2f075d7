defaults: { query: 'web.errors', now: 1900000000, windowSeconds: 60 }
cases:
  - name: the request
    input: {}
    output:
      {
        method: 'GET',
        path: '/render',
        query: { target: 'web.errors', format: 'json', noCache: 'true', from: '1899999870', until: '1900000000' },
      }
  - name: the newest complete point
    input: { reply: { code: 200, body: '[{"target":"web.errors","datapoints":[[2.5,1899999900],[0,1899999960]]}]' } }
    output: { series: [{ labels: 'web.errors', value: 2.5, time: 1899999960 }] }
  - name: no series is no data
    input: { reply: { code: 200, body: '[]' } }
    output: {}
  - name: only nulls
    input:
      { reply: { code: 200, body: '[{"target":"web.errors","datapoints":[[null,1899999900],[null,1899999960]]}]' } }
    output: { problem: 'web.errors has only nulls or incomplete points' }
  - name: only a point that is still filling
    input: { reply: { code: 200, body: '[{"target":"web.errors","datapoints":[[null,1899999900],[0,1899999960]]}]' } }
    output: { problem: 'web.errors has only nulls or incomplete points' }
  - name: a reply that is cut short
    input: { reply: { code: 200, body: '[{"target":' } }
    output: { problem: 'the reply is not a list of series: [{"target":' }
  - name: an error
    input: { reply: { code: 400, body: 'Invalid parameters' } }
    output: { problem: 'HTTP 400: Invalid parameters' }
  - name: a null for a series
    input: { reply: { code: 200, body: '[null]' } }
    output: { problem: 'the reply is not a list of series: [null]' }
  - name: a comparison asks for everything since the start
    input: { countFrom: 1899999700, query: integral(hits) }
    output:
      {
        method: GET,
        path: /render,
        query: { target: integral(hits), format: json, noCache: 'true', from: '1899999540', until: '1900000000' },
      }
  - name: a comparison needs a running total
    input: { countFrom: 1899999700 }
    error: write the target as integral(
