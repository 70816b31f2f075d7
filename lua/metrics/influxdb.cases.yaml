defaults:
  {
    query: 'SELECT mean(errors) FROM web WHERE time > now() - 3m GROUP BY pod',
    options: { database: 'shop' },
    now: 1900000000,
    windowSeconds: 60,
  }
cases:
  - name: the InfluxQL request
    input: {}
    output:
      {
        method: 'GET',
        path: '/query',
        query: { db: 'shop', q: 'SELECT mean(errors) FROM web WHERE time > now() - 3m GROUP BY pod', epoch: 'ms' },
      }
  - name: no database
    input: { options: { database: '' } }
    error: 'influxdb needs options.database for InfluxQL, or options.org for Flux'
  - name: a lone aggregate has no time
    input:
      {
        reply:
          {
            code: 200,
            body: '{"results":[{"series":[{"name":"web","tags":{"pod":"a"},"columns":["time","mean"],"values":[[1899999820000,2.5]]}]}]}',
          },
      }
    output: { series: [{ labels: 'web{pod=a}', value: 2.5 }] }
  - name: last() has the time of its point
    input:
      {
        query: 'SELECT last(errors) FROM web',
        reply:
          {
            code: 200,
            body: '{"results":[{"series":[{"name":"web","tags":{"pod":"a"},"columns":["time","mean"],"values":[[1899999995000,2]]}]}]}',
          },
      }
    output: { series: [{ labels: 'web{pod=a}', value: 2, time: 1899999995 }] }
  - name: the newest complete bucket
    input:
      {
        query: 'SELECT mean(errors) FROM web WHERE time > now() - 3m GROUP BY pod, time(1m)',
        reply:
          {
            code: 200,
            body: '{"results":[{"series":[{"name":"web","tags":{"pod":"a"},"columns":["time","mean"],"values":[[1899999840000,1],[1899999900000,2],[1899999960000,0]]}]}]}',
          },
      }
    output: { series: [{ labels: 'web{pod=a}', value: 2, time: 1899999960 }] }
  - name: a bucket cut by the end of the range
    input:
      {
        query: 'SELECT sum(errors) FROM web WHERE time > now() - 200s AND time < now() - 1m GROUP BY time(1m)',
        reply:
          {
            code: 200,
            body: '{"results":[{"series":[{"name":"web","tags":{"pod":"a"},"columns":["time","mean"],"values":[[1899999780000,1],[1899999840000,2],[1899999900000,0]]}]}]}',
          },
      }
    output: { series: [{ labels: 'web{pod=a}', value: 2, time: 1899999900 }] }
  - name: no series is no data
    input: { reply: { code: 200, body: '{"results":[{"statement_id":0}]}' } }
    output: {}
  - name: only nulls
    input:
      {
        reply:
          {
            code: 200,
            body: '{"results":[{"series":[{"name":"web","tags":{"pod":"a"},"columns":["time","mean"],"values":[[1899999820000,null]]}]}]}',
          },
      }
    output: { problem: 'web{pod=a} has only nulls or incomplete points' }
  - name: two columns
    input:
      {
        reply:
          {
            code: 200,
            body: '{"results":[{"series":[{"name":"web","tags":{"pod":"a"},"columns":["time","a","b"],"values":[[1899999820000,null,1]]}]}]}',
          },
      }
    output: { problem: 'the query must reduce to one number per series; ask for one column, or name one in select' }
  - name: a partial reply
    input:
      {
        reply:
          {
            code: 200,
            body: '{"results":[{"series":[{"name":"web","tags":{"pod":"a"},"columns":["time","mean"],"values":[[1899999820000,1]],"partial":true}]}]}',
          },
      }
    output: { problem: 'the reply is partial' }
  - name: an error with a 200
    input: { reply: { code: 200, body: '{"results":[{"error":"database not found: shop"}]}' } }
    output: { problem: 'InfluxDB says: database not found: shop' }
  - name: the Flux request
    input: { query: 'errors', options: { org: 'shop' } }
    output:
      {
        method: 'POST',
        path: '/api/v2/query',
        query: { org: 'shop' },
        headers: { content-type: 'application/json', accept: 'application/csv' },
        body: '{"query":"errors","dialect":{"annotations":["group","datatype","default"]}}',
      }
  - name: the newest Flux row
    input:
      {
        query: 'errors',
        options: { org: 'shop' },
        reply:
          {
            code: 200,
            body: "#group,false,false,true,false,false,true\r\n#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,double,string\r\n#default,_result,,,,,\r\n,result,table,_stop,_time,_value,pod\r\n,,0,2030-03-17T17:46:20Z,2030-03-17T17:45:00Z,1,\"a,b\"\r\n,,0,2030-03-17T17:46:20Z,2030-03-17T17:46:00Z,2.5,\"a,b\"\r\n",
          },
      }
    output: { series: [{ labels: '{pod=a,b}', value: 2.5, time: 1899999960 }] }
  - name: a Flux window cut by the range
    input:
      {
        query: 'errors |> aggregateWindow(every: 1m, fn: sum)',
        options: { org: 'shop' },
        reply:
          {
            code: 200,
            body: "#group,false,false,true,false,false,true\r\n#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,double,string\r\n#default,_result,,,,,\r\n,result,table,_stop,_time,_value,pod\r\n,,0,2030-03-17T17:46:20Z,2030-03-17T17:45:00Z,1,\"a,b\"\r\n,,0,2030-03-17T17:46:20Z,2030-03-17T17:46:00Z,2.5,\"a,b\"\r\n,,0,2030-03-17T17:46:20Z,2030-03-17T17:46:20Z,0,\"a,b\"\r\n",
          },
      }
    output: { series: [{ labels: '{pod=a,b}', value: 2.5, time: 1899999960 }] }
  - name: no Flux tables is no data
    input: { query: 'errors', options: { org: 'shop' }, reply: { code: 200, body: "\r\n" } }
    output: {}
  - name: only Flux nulls
    input:
      {
        query: 'errors',
        options: { org: 'shop' },
        reply:
          {
            code: 200,
            body: "#group,false,false,true,false,false,true\r\n#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,double,string\r\n#default,_result,,,,,\r\n,result,table,_stop,_time,_value,pod\r\n,,0,2030-03-17T17:46:20Z,2030-03-17T17:46:00Z,,\"a,b\"\r\n",
          },
      }
    output: { problem: '{pod=a,b} has only nulls or incomplete points' }
  - name: a Flux error after some rows
    input:
      {
        query: 'errors',
        options: { org: 'shop' },
        reply:
          {
            code: 200,
            body: "#group,false,false,true,false,false,true\r\n#datatype,string,long,dateTime:RFC3339,dateTime:RFC3339,double,string\r\n#default,_result,,,,,\r\n,result,table,_stop,_time,_value,pod\r\n,,0,2030-03-17T17:46:20Z,2030-03-17T17:46:00Z,1,\"a,b\"\r\n\r\n#datatype,string,string\r\n,error,reference\r\n,out of memory,\r\n",
          },
      }
    output: { problem: 'InfluxDB says: out of memory' }
  - name: a refused login
    input:
      {
        query: 'errors',
        options: { org: 'shop' },
        reply: { code: 401, body: '{"code":"unauthorized","message":"unauthorized access"}' },
      }
    output: { problem: 'HTTP 401: unauthorized access' }
  - name: no result for the statement
    input: { reply: { code: 200, body: '{"results":[]}' } }
    output: { problem: 'the reply is not a statement''s result: {"results":[]}' }
  - name: a maximum of all time
    input:
      {
        query: SELECT max(errors) FROM web,
        reply:
          {
            code: 200,
            body: '{"results":[{"series":[{"name":"web","columns":["time","max"],"values":[[1700000000000,0]]}]}]}',
          },
      }
    output: { problem: 'the query covers all time; add a range such as WHERE time > now() - 1m' }
  - name: an empty Flux reply
    input: { query: errors, options: { org: shop }, reply: { code: 200, body: '' } }
    output: { problem: 'the reply is not whole annotated CSV: ' }
  - name: a Flux reply that ends before its header
    input: { query: errors, options: { org: shop }, reply: { code: 200, body: "#group,false\r\n" } }
    output: { problem: 'the reply is not whole annotated CSV: #group,false ' }
  - name: Flux buckets stamped with their start
    input: { query: 'aggregateWindow(every: 1m, fn: sum, timeSrc: "_start")', options: { org: shop } }
    error: leave out timeSrc
