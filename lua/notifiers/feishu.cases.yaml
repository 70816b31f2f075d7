defaults:
  notice:
    {
      id: a1,
      event: Aborted,
      namespace: shop,
      rollout: web,
      releaseId: r2,
      message: it failed,
      time: '2030-01-01T00:00:00.000Z',
    }
  record: [changed by ed]
  now: 1893456000
  signed: false
cases:
  - name: the notice is rich text
    input: {}
    output:
      body:
        {
          msg_type: post,
          content:
            {
              post:
                {
                  en_us:
                    {
                      title: 'Aborted: shop/web, release r2',
                      content: [[{ tag: text, text: "it failed\nchanged by ed" }]],
                    },
                },
            },
        }
  - name: the time in seconds is signed in the body, even after 2038
    input: { signed: true, now: 4102444800 }
    output:
      body:
        {
          msg_type: post,
          content:
            {
              post:
                {
                  en_us:
                    {
                      title: 'Aborted: shop/web, release r2',
                      content: [[{ tag: text, text: "it failed\nchanged by ed" }]],
                    },
                },
            },
          timestamp: '4102444800',
        }
      signature: { key: "4102444800\n{key}", message: '', encoding: base64, in: body, name: sign }
  - name: mentions, links and markup stay text
    input:
      {
        notice:
          {
            id: a1,
            event: Aborted,
            namespace: shop,
            rollout: web,
            releaseId: r2,
            message: '<at user_id="all">x</at> [a](https://b.example)',
            time: '2030-01-01T00:00:00.000Z',
          },
      }
    output:
      body:
        {
          msg_type: post,
          content:
            {
              post:
                {
                  en_us:
                    {
                      title: 'Aborted: shop/web, release r2',
                      content:
                        [
                          [
                            {
                              tag: text,
                              text: "<\u200bat user_id=\"all\">x<\u200b/at> [a]\u200b(https://b.example)\nchanged by ed",
                            },
                          ],
                        ],
                    },
                },
            },
        }
  - name: code 0 is a delivery
    input: { reply: { code: 200, body: '{"code":0,"msg":"ok"}' } }
    output: {}
  - name: code 11232 is tried again
    input: { reply: { code: 200, body: '{"code":11232,"msg":"too fast"}' } }
    output: { retry: 'Feishu answered 11232: too fast' }
  - name: code 99991400 is tried again
    input: { reply: { code: 200, body: '{"code":99991400,"msg":"too fast"}' } }
    output: { retry: 'Feishu answered 99991400: too fast' }
  - name: a wrong signature is refused
    input: { reply: { code: 200, body: '{"code":19021,"msg":"bad sign"}' } }
    output: { refused: 'Feishu answered 19021: bad sign' }
  - name: an unknown code is refused
    input: { reply: { code: 200, body: '{"code":7}' } }
    output: { refused: Feishu answered 7 }
  - name: a reply that is not JSON is tried again
    input: { reply: { code: 200, body: '<html>' } }
    output: { retry: "the reply is not Feishu's" }
  - name: an empty reply is tried again
    input: { reply: { code: 200, body: '' } }
    output: { retry: "the reply is not Feishu's" }
  - name: a reply with no code is tried again
    input: { reply: { code: 200, body: '{}' } }
    output: { retry: "the reply is not Feishu's" }
  - name: an error page leaves the verdict to its code
    input: { reply: { code: 404, body: '<html>' } }
    output: {}
