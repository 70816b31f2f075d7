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
  signed: true
cases:
  - name: the notice is a card, and a signing key adds nothing
    input: {}
    output:
      body:
        {
          type: message,
          attachments:
            [
              {
                contentType: 'application/vnd.microsoft.card.adaptive',
                content:
                  {
                    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
                    type: AdaptiveCard,
                    version: '1.2',
                    body:
                      [
                        {
                          type: RichTextBlock,
                          inlines: [{ type: TextRun, text: 'Aborted: shop/web, release r2', weight: Bolder }],
                        },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: it failed }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: changed by ed }] },
                      ],
                  },
              },
            ],
        }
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
            message: '<at>ed</at> [a](https://b.example) {{DATE(2030-01-01T00:00:00Z)}}',
            time: '2030-01-01T00:00:00.000Z',
          },
      }
    output:
      body:
        {
          type: message,
          attachments:
            [
              {
                contentType: 'application/vnd.microsoft.card.adaptive',
                content:
                  {
                    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
                    type: AdaptiveCard,
                    version: '1.2',
                    body:
                      [
                        {
                          type: RichTextBlock,
                          inlines: [{ type: TextRun, text: 'Aborted: shop/web, release r2', weight: Bolder }],
                        },
                        {
                          type: RichTextBlock,
                          inlines:
                            [
                              {
                                type: TextRun,
                                text: "<\u200bat>ed<\u200b/at> [a](https://b.example) {\u200b{\u200bDATE(2030-01-01T00:00:00Z)}}",
                              },
                            ],
                        },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: changed by ed }] },
                      ],
                  },
              },
            ],
        }
  - name: lines after the fortieth share its block
    input:
      {
        notice:
          {
            id: a1,
            event: Aborted,
            namespace: shop,
            rollout: web,
            releaseId: r2,
            message: "x\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\nx\n",
            time: '2030-01-01T00:00:00.000Z',
          },
      }
    output:
      body:
        {
          type: message,
          attachments:
            [
              {
                contentType: 'application/vnd.microsoft.card.adaptive',
                content:
                  {
                    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
                    type: AdaptiveCard,
                    version: '1.2',
                    body:
                      [
                        {
                          type: RichTextBlock,
                          inlines: [{ type: TextRun, text: 'Aborted: shop/web, release r2', weight: Bolder }],
                        },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: 'x' }] },
                        { type: RichTextBlock, inlines: [{ type: TextRun, text: x x changed by ed }] },
                      ],
                  },
              },
            ],
        }
  - name: any success is a delivery
    input: { reply: { code: 202, body: '' } }
    output: {}
  - name: a connector's throttling inside a 200 is tried again
    input:
      {
        reply:
          {
            code: 200,
            body: 'Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 429 with ContextId a',
          },
      }
    output: { retry: Teams answered 429 }
  - name: a connector's refusal inside a 200
    input:
      {
        reply:
          {
            code: 200,
            body: 'Webhook message delivery failed with error: Microsoft Teams endpoint returned HTTP error 413 with ContextId a',
          },
      }
    output: { refused: Teams answered 413 }
