defaults: { query: /slo/web?window=5m, now: 1900000000, windowSeconds: 60 }
cases:
  - name: the query is the path
    input: {}
    output: { path: /slo/web?window=5m }
  - name: one number
    input: { select: '$.windows[0].burn', reply: { code: 200, body: '{"windows":[{"burn":1.5},{"burn":9}]}' } }
    output: { series: [{ labels: '$.windows[0].burn', value: 1.5 }] }
  - name: every item, as a number, a text or a boolean
    input: { select: "$['a.b'][*]", reply: { code: 200, body: '{"a.b":[2,"3.5",false]}' } }
    output:
      series: [{ labels: '$.a.b[0]', value: 2 }, { labels: '$.a.b[1]', value: 3.5 }, { labels: '$.a.b[2]', value: 0 }]
  - name: an empty list is no data
    input: { select: '$.pods[*].errors', reply: { code: 200, body: '{"pods":[]}' } }
    output: {}
  - name: an item without the field makes the whole reply partial
    input: { select: '$.pods[*].errors', reply: { code: 200, body: '{"pods":[{"errors":0},{}]}' } }
    output: { problem: '$.pods[1].errors is not a number' }
  - name: an error page
    input: { reply: { code: 200, body: '<html>' } }
    output: { problem: the reply is not JSON }
  - name: a failure
    input: { reply: { code: 503, body: '0' } }
    output: { problem: HTTP 503 }
  - name: a select that is no path
    input: { select: burn, reply: { code: 200, body: '{"burn":1}' } }
    output: { problem: 'select is not a path; write it like $.windows[0].burn' }
  - name: a null does not shift a list
    input: { select: '$[0]', reply: { code: 200, body: '[null,0]' } }
    output: { problem: '$[0] is not a number' }
  - name: a null among the items makes the whole reply partial
    input: { select: '$.*', reply: { code: 200, body: '{"a":0,"b":null}' } }
    output: { problem: '$.b is not a number' }
  - name: a null is not an empty list
    input: { select: '$.pods[*]', reply: { code: 200, body: '{"pods":null}' } }
    output: { problem: '$.pods has nothing in it' }
