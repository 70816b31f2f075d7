defaults: { query: '{"size":0}', options: { index: 'logs-*' }, now: 1900000000, windowSeconds: 60 }
cases:
  - name: the request
    input: {}
    output:
      {
        method: 'POST',
        path: '/logs-*/_search',
        query: { allow_no_indices: 'false', allow_partial_search_results: 'false', track_total_hits: 'true' },
        headers: { content-type: 'application/json' },
        body: '{"size":0}',
      }
  - name: no index
    input: { options: { index: '' } }
    error: 'elasticsearch needs options.index, the index or pattern to search'
  - name: the total
    input:
      {
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":7,"relation":"eq"}}}',
          },
      }
    output: { series: [{ labels: 'hits.total.value', value: 7 }] }
  - name: a count of 0 is a value
    input:
      {
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":0,"relation":"eq"}}}',
          },
      }
    output: { series: [{ labels: 'hits.total.value', value: 0 }] }
  - name: a name with a dot
    input:
      {
        select: 'aggregations.p.values.95.0',
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":7,"relation":"eq"}},"aggregations":{"p":{"values":{"95.0":1.5}}}}',
          },
      }
    output: { series: [{ labels: 'aggregations.p.values.95.0', value: 1.5 }] }
  - name: every bucket
    input:
      {
        select: 'aggregations.pods.buckets.*.doc_count',
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":7,"relation":"eq"}},"aggregations":{"pods":{"sum_other_doc_count":0,"buckets":[{"key":"a","doc_count":7}]}}}',
          },
      }
    output: { series: [{ labels: 'aggregations.pods.buckets.a.doc_count', value: 7 }] }
  - name: buckets left out
    input:
      {
        select: 'aggregations.pods.buckets.*.doc_count',
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":7,"relation":"eq"}},"aggregations":{"pods":{"sum_other_doc_count":3,"buckets":[{"key":"a","doc_count":7}]}}}',
          },
      }
    output: { problem: 'aggregations.pods leaves out some buckets; raise its size' }
  - name: a sum of no documents is no data
    input:
      {
        select: 'aggregations.s.value',
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":0,"relation":"eq"}},"aggregations":{"s":{"value":0}}}',
          },
      }
    output: {}
  - name: a null
    input:
      {
        select: 'aggregations.s.value',
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":7,"relation":"eq"}},"aggregations":{"s":{"value":null}}}',
          },
      }
    output: { problem: 'aggregations.s.value is null or missing' }
  - name: a lower bound
    input:
      {
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":10000,"relation":"gte"}}}',
          },
      }
    output: { problem: 'the total is only a lower bound' }
  - name: a timeout
    input:
      {
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":7,"relation":"eq"}},"timed_out":true}',
          },
      }
    output: { problem: 'the search timed out' }
  - name: a failed shard
    input:
      {
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":1,"failed":1,"failures":[{"reason":{"reason":"node left"}}]},"hits":{"total":{"value":7,"relation":"eq"}}}',
          },
      }
    output: { problem: 'only 1 of 2 shards answered: node left' }
  - name: an error
    input: { reply: { code: 404, body: '{"error":{"root_cause":[{"reason":"no such index"}]}}' } }
    output: { problem: 'HTTP 404: no such index' }
  - name: a sum in a bucket of no documents is no data
    input:
      {
        select: aggregations.new.s.value,
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":7,"relation":"eq"}},"aggregations":{"new":{"doc_count":0,"s":{"value":0}}}}',
          },
      }
    output: {}
  - name: one empty bucket among several
    input:
      {
        select: aggregations.f.buckets.*.s.value,
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":2,"successful":2,"failed":0},"hits":{"total":{"value":7,"relation":"eq"}},"aggregations":{"f":{"buckets":{"a":{"doc_count":7,"s":{"value":1}},"b":{"doc_count":0,"s":{"value":0}}}}}}',
          },
      }
    output: { problem: 'aggregations.f.buckets.b has no documents' }
  - name: no shard was searched
    input:
      {
        reply:
          {
            code: 200,
            body: '{"_shards":{"total":0,"successful":0,"failed":0},"hits":{"total":{"value":0,"relation":"eq"}}}',
          },
      }
    output: { problem: 'no open index matches options.index' }
