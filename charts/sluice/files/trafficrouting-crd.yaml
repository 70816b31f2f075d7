# Made from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: trafficroutings.rollouts.kruise.io
spec:
  group: rollouts.kruise.io
  scope: Namespaced
  names:
    kind: TrafficRouting
    listKind: TrafficRoutingList
    plural: trafficroutings
    singular: trafficrouting
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.phase
        - name: Message
          type: string
          jsonPath: .status.message
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
      schema:
        openAPIV3Schema:
          type: object
          properties:
            apiVersion:
              type: string
            kind:
              type: string
            metadata:
              type: object
            spec:
              type: object
              properties:
                objectRef:
                  maxItems: 8
                  type: array
                  items:
                    type: object
                    properties:
                      service:
                        type: string
                        maxLength: 253
                        description: The Service in front of the workload.
                      gracePeriodSeconds:
                        description: "How long the router needs to apply a change. Default: 5; ALB 30."
                        type: integer
                        minimum: 0
                        maximum: 2147483647
                      ingress:
                        description: An Ingress that routes to the Service.
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 253
                            description: The name of the Ingress.
                          classType:
                            description: "A Lua provider, or aws-alb. Default: nginx."
                            type: string
                            maxLength: 253
                          withoutPolicies:
                            description: "For higress and mse: no plugin attaches to this Ingress by its name, so a step may match."
                            type: boolean
                          servicePort:
                            description: "For aws-alb: the port, if the Service has several."
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                        required:
                          - name
                      gateway:
                        description: Gateway API routes that lead to the Service.
                        type: object
                        properties:
                          httpRouteName:
                            description: The name of an HTTPRoute.
                            type: string
                            maxLength: 253
                          grpcRouteName:
                            description: The name of a GRPCRoute.
                            type: string
                            maxLength: 253
                          rulesWithoutPolicies:
                            description: Named rules that no policy attaches to, so that a step may copy them.
                            maxItems: 32
                            type: array
                            items:
                              type: string
                              maxLength: 253
                      customNetworkRefs:
                        description: Objects for Lua providers to rewrite.
                        maxItems: 16
                        type: array
                        items:
                          type: object
                          properties:
                            apiVersion:
                              type: string
                              maxLength: 253
                              description: Its API version, such as apps/v1.
                            kind:
                              type: string
                              maxLength: 253
                              description: Its kind.
                            name:
                              type: string
                              maxLength: 253
                              description: Its name, in the namespace of the Rollout.
                          required:
                            - apiVersion
                            - kind
                            - name
                    required:
                      - service
                  description: The Services and routers at which requests enter.
                strategy:
                  type: object
                  properties:
                    weight:
                      description: The percentage of requests that take the route.
                      type: integer
                      minimum: 0
                      maximum: 100
                    matches:
                      description: Requests that meet any of these take the route.
                      maxItems: 16
                      type: array
                      items:
                        type: object
                        properties:
                          headers:
                            description: Headers that the request must have.
                            maxItems: 16
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  description: The name of the header.
                                  type: string
                                  maxLength: 256
                                key:
                                  description: Another spelling of name.
                                  type: string
                                  maxLength: 256
                                type:
                                  default: Exact
                                  description: How the value is compared.
                                  type: string
                                  enum:
                                    - Exact
                                    - RegularExpression
                                value:
                                  type: string
                                  minLength: 1
                                  maxLength: 4096
                                  description: The value, or a regular expression.
                              required:
                                - value
                          cookies:
                            description: Cookies that the request must have.
                            maxItems: 16
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 256
                                  description: Its name.
                                value:
                                  type: string
                                  maxLength: 1024
                                  description: Its value.
                              required:
                                - name
                                - value
                          queryParams:
                            description: Query parameters that the request must have.
                            maxItems: 16
                            type: array
                            items:
                              type: object
                              properties:
                                name:
                                  type: string
                                  maxLength: 256
                                  description: The name of the parameter.
                                type:
                                  default: Exact
                                  description: How the value is compared.
                                  type: string
                                  enum:
                                    - Exact
                                    - RegularExpression
                                value:
                                  type: string
                                  minLength: 1
                                  maxLength: 1024
                                  description: The value, or a regular expression.
                              required:
                                - name
                                - value
                          path:
                            description: The path that the request must have.
                            type: object
                            properties:
                              type:
                                default: PathPrefix
                                description: How it is compared.
                                type: string
                                enum:
                                  - PathPrefix
                                  - Exact
                                  - RegularExpression
                              value:
                                default: /
                                description: The path.
                                type: string
                                maxLength: 1024
                    requestHeaderModifier:
                      description: Changes to the requests that are routed to the candidate.
                      type: object
                      properties:
                        set:
                          description: Headers to overwrite.
                          maxItems: 16
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 256
                                description: Its name.
                              value:
                                type: string
                                maxLength: 4096
                                description: Its value.
                            required:
                              - name
                              - value
                        add:
                          description: Headers to add.
                          maxItems: 16
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 256
                                description: Its name.
                              value:
                                type: string
                                maxLength: 4096
                                description: Its value.
                            required:
                              - name
                              - value
                        remove:
                          description: Headers to remove.
                          maxItems: 16
                          type: array
                          items:
                            type: string
                            maxLength: 256
                  description: Which requests take the route, and how they are marked.
              required:
                - objectRef
                - strategy
              description: The route.
            status:
              description: Whether it is in force.
              type: object
              properties:
                observedGeneration:
                  description: The generation that this status describes.
                  type: integer
                phase:
                  description: Initial, Healthy, Progressing, Finalizing or Terminating.
                  type: string
                message:
                  description: Where the route stands, in words.
                  type: string
                waitingFor:
                  description: Why the routers are not as they should be.
                  type: string
                  enum:
                    - Router
                    - Grace
                    - Obstacle
                routing:
                  description: What Sluice has done to the routers, until it is undone.
                  type: object
                  properties:
                    pin:
                      type: string
                      description: The revision that the stable Service is pinned to.
                    canary:
                      type: string
                      description: The revision that the canary Service selects.
                    route:
                      description: What the routers send to the canary Service.
                      type: object
                      properties:
                        matches:
                          description: Requests that meet any of these go to the candidate.
                          maxItems: 16
                          type: array
                          items:
                            type: object
                            properties:
                              headers:
                                description: Headers that the request must have.
                                maxItems: 16
                                type: array
                                items:
                                  type: object
                                  properties:
                                    name:
                                      description: The name of the header.
                                      type: string
                                      maxLength: 256
                                    key:
                                      description: Another spelling of name.
                                      type: string
                                      maxLength: 256
                                    type:
                                      default: Exact
                                      description: How the value is compared.
                                      type: string
                                      enum:
                                        - Exact
                                        - RegularExpression
                                    value:
                                      type: string
                                      minLength: 1
                                      maxLength: 4096
                                      description: The value, or a regular expression.
                                  required:
                                    - value
                              cookies:
                                description: Cookies that the request must have.
                                maxItems: 16
                                type: array
                                items:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 256
                                      description: Its name.
                                    value:
                                      type: string
                                      maxLength: 1024
                                      description: Its value.
                                  required:
                                    - name
                                    - value
                              queryParams:
                                description: Query parameters that the request must have.
                                maxItems: 16
                                type: array
                                items:
                                  type: object
                                  properties:
                                    name:
                                      type: string
                                      maxLength: 256
                                      description: The name of the parameter.
                                    type:
                                      default: Exact
                                      description: How the value is compared.
                                      type: string
                                      enum:
                                        - Exact
                                        - RegularExpression
                                    value:
                                      type: string
                                      minLength: 1
                                      maxLength: 1024
                                      description: The value, or a regular expression.
                                  required:
                                    - name
                                    - value
                              path:
                                description: The path that the request must have.
                                type: object
                                properties:
                                  type:
                                    default: PathPrefix
                                    description: How it is compared.
                                    type: string
                                    enum:
                                      - PathPrefix
                                      - Exact
                                      - RegularExpression
                                  value:
                                    default: /
                                    description: The path.
                                    type: string
                                    maxLength: 1024
                        requestHeaderModifier:
                          description: Changes to the requests that are routed to the candidate.
                          type: object
                          properties:
                            set:
                              description: Headers to overwrite.
                              maxItems: 16
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 256
                                    description: Its name.
                                  value:
                                    type: string
                                    maxLength: 4096
                                    description: Its value.
                                required:
                                  - name
                                  - value
                            add:
                              description: Headers to add.
                              maxItems: 16
                              type: array
                              items:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    maxLength: 256
                                    description: Its name.
                                  value:
                                    type: string
                                    maxLength: 4096
                                    description: Its value.
                                required:
                                  - name
                                  - value
                            remove:
                              description: Headers to remove.
                              maxItems: 16
                              type: array
                              items:
                                type: string
                                maxLength: 256
                        mirror:
                          description: Sends the candidate copies of requests, and throws its answers away.
                          type: object
                          properties:
                            percent:
                              description: "The share of requests to copy. Default: 100."
                              type: integer
                              minimum: 1
                              maximum: 100
                            methods:
                              minItems: 1
                              maxItems: 9
                              type: array
                              items:
                                type: string
                                maxLength: 16
                              description: The methods to copy, or "*" for all.
                          required:
                            - methods
                        weight:
                          description: The percentage of requests for the candidate.
                          type: number
                        matchedWeight:
                          description: The percentage of matching requests for the candidate.
                          type: number
                    pongIsLive:
                      description: Which ping-pong Service is the stable one.
                      type: boolean
                    losingStable:
                      description: The last stable pods may be on their way out, so nothing is pinned to them.
                      type: boolean
                    targets:
                      type: array
                      items:
                        type: object
                        properties:
                          service:
                            type: string
                            maxLength: 253
                            description: The Service in front of the workload.
                          canaryService:
                            description: "A Service of your own for the candidate. Default: a generated one."
                            type: string
                            maxLength: 253
                          pingPong:
                            description: Two Services that take turns as stable. Blue-green only.
                            type: object
                            properties:
                              pingService:
                                type: string
                                maxLength: 253
                                description: One Service.
                              pongService:
                                type: string
                                maxLength: 253
                                description: The other.
                            required:
                              - pingService
                              - pongService
                          gracePeriodSeconds:
                            description: "How long the router needs to apply a change. Default: 5; ALB 30."
                            type: integer
                            minimum: 0
                            maximum: 2147483647
                          sticky:
                            description: Keeps each visitor on one version while a step splits requests.
                            type: object
                            properties:
                              cookie:
                                type: string
                                maxLength: 64
                                description: How the name of the cookie begins.
                              maxAgeSeconds:
                                description: "How long the cookie lasts. Default: 3600."
                                type: integer
                                minimum: 1
                                maximum: 604800
                            required:
                              - cookie
                          ingress:
                            description: An Ingress that routes to the Service.
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 253
                                description: The name of the Ingress.
                              classType:
                                description: "A Lua provider, or aws-alb. Default: nginx."
                                type: string
                                maxLength: 253
                              withoutPolicies:
                                description: "For higress and mse: no plugin attaches to this Ingress by its name, so a step may match."
                                type: boolean
                              servicePort:
                                description: "For aws-alb: the port, if the Service has several."
                                anyOf:
                                  - type: integer
                                  - type: string
                                x-kubernetes-int-or-string: true
                            required:
                              - name
                          gateway:
                            description: Gateway API routes that lead to the Service.
                            type: object
                            properties:
                              httpRouteName:
                                description: The name of an HTTPRoute.
                                type: string
                                maxLength: 253
                              grpcRouteName:
                                description: The name of a GRPCRoute.
                                type: string
                                maxLength: 253
                              rulesWithoutPolicies:
                                description: Named rules that no policy attaches to, so that a step may copy them.
                                maxItems: 32
                                type: array
                                items:
                                  type: string
                                  maxLength: 253
                          customNetworkRefs:
                            description: Objects for Lua providers to rewrite.
                            maxItems: 16
                            type: array
                            items:
                              type: object
                              properties:
                                apiVersion:
                                  type: string
                                  maxLength: 253
                                  description: Its API version, such as apps/v1.
                                kind:
                                  type: string
                                  maxLength: 253
                                  description: Its kind.
                                name:
                                  type: string
                                  maxLength: 253
                                  description: Its name, in the namespace of the Rollout.
                              required:
                                - apiVersion
                                - kind
                                - name
                        required:
                          - service
                      description: The trafficRoutings that the release started with.
                    sharedService:
                      description: The disableGenerateCanaryService that it started with.
                      type: boolean
                    steeredAs:
                      type: string
                      description: The Rollout that began to steer the routes, if it was another.
                    revisionLabel:
                      type: string
                      description: The pod label that tells revisions apart.
                    changing:
                      description: The last change has not yet been seen in force.
                      type: boolean
                    settlesAt:
                      type: string
                      description: When the routers will have applied the last change.
                    draw:
                      description: The lottery by which sticky visitors have their version.
                      type: object
                      properties:
                        id:
                          type: string
                          description: Ends the name of their cookie, so that a new one frees them all.
                        isRepeated:
                          description: The share was lowered, so that it is not the first draw of this route.
                          type: boolean
                      required:
                        - id
                    warm:
                      description: The routers have had time to learn the canary Service.
                      type: boolean
                  required:
                    - targets
                    - revisionLabel
          required:
            - spec
          description: A route that is in force while any of the Rollouts that name it is releasing.
