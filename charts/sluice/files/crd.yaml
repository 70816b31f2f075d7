# Made from src/api by `npm run generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rollouts.rollouts.kruise.io
spec:
  group: rollouts.kruise.io
  scope: Namespaced
  names:
    kind: Rollout
    listKind: RolloutList
    plural: rollouts
    singular: rollout
    shortNames:
      - sluice
  versions:
    - name: v1alpha1
      served: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.phase
        - name: Canary_Step
          type: integer
          jsonPath: .status.currentStepIndex
        - name: Canary_State
          type: string
          jsonPath: .status.currentStepState
        - name: Traffic
          type: string
          jsonPath: .status.traffic
          priority: 1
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
                  type: object
                  properties:
                    workloadRef:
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
                      description: The workload.
                  required:
                    - workloadRef
                  description: What is released.
                disabled:
                  description: Gives the workload back to Kubernetes.
                  type: boolean
                rolloutID:
                  description: Ignored.
                  type: string
                strategy:
                  type: object
                  properties:
                    paused:
                      description: Freezes the release. A rollback or an abort still works.
                      type: boolean
                    canary:
                      description: Canary style, or partition style with the annotation rollouts.kruise.io/rolling-style.
                      type: object
                      properties:
                        failureThreshold:
                          description: "How many of a step’s pods may be unready. Default: 0."
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                        patchPodTemplateMetadata:
                          description: Marks for the candidate’s pods in canary style.
                          type: object
                          properties:
                            labels:
                              description: Labels to set.
                              type: object
                              additionalProperties:
                                type: string
                            annotations:
                              description: Annotations to set.
                              type: object
                              additionalProperties:
                                type: string
                        disableGenerateCanaryService:
                          description: Leaves Services alone, for meshes with subsets.
                          type: boolean
                        steps:
                          description: The steps of a release, in order.
                          maxItems: 50
                          type: array
                          items:
                            type: object
                            properties:
                              replicas:
                                description: "How many pods the candidate has: a number, or a percentage."
                                anyOf:
                                  - type: integer
                                  - type: string
                                x-kubernetes-int-or-string: true
                              pause:
                                description: "What ends the step. Default: approval."
                                type: object
                                properties:
                                  duration:
                                    description: Seconds to wait. Without it, the step waits for approval.
                                    type: integer
                                    minimum: 0
                                    maximum: 2147483647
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
                              weight:
                                description: The percentage of requests, and of pods unless replicas is given.
                                type: integer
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
                        trafficRoutings:
                          description: The Services and routers to steer.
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
                                required:
                                  - name
                              gateway:
                                description: A route that leads to the Service.
                                type: object
                                properties:
                                  httpRouteName:
                                    description: The name of an HTTPRoute.
                                    type: string
                                    maxLength: 253
                            required:
                              - service
                  description: How a change is released.
              required:
                - objectRef
                - strategy
              description: How changes to a workload are released.
            status:
              default:
                observedGeneration: -1
              description: Where the release stands.
              x-kubernetes-map-type: atomic
              type: object
              properties:
                observedGeneration:
                  type: integer
                  description: The generation of the Rollout that this status describes.
                phase:
                  type: string
                  description: Initial, Healthy, Progressing, Aborted, Disabling, Disabled or Terminating.
                message:
                  type: string
                  description: What the release waits for, in words.
                waiting:
                  description: What the release waits for, for programs.
                  type: object
                  properties:
                    for:
                      type: string
                      enum:
                        - Approval
                        - Pause
                        - Resume
                        - Window
                        - Config
                        - Freeze
                        - Group
                        - Check
                        - Decision
                        - Pods
                        - Router
                        - Grace
                        - ScaleDownDelay
                        - Replicas
                        - Workload
                        - Rollout
                        - Obstacle
                      description: What it is. A later release may add values.
                    until:
                      type: string
                      description: When it ends by itself, where that time is fixed, as for a Pause.
                    command:
                      type: string
                      description: The command that ends it, for an Approval.
                    skippable:
                      description: The verb skip gets past it.
                      type: boolean
                  required:
                    - for
                currentStepIndex:
                  type: integer
                  description: A copy of canaryStatus.currentStepIndex.
                currentStepState:
                  type: string
                  description: A copy of canaryStatus.currentStepState.
                conditions:
                  description: For kstatus, and for tools made for Kruise.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Ready, Reconciling, Stalled, Progressing, Succeeded or Terminating.
                      status:
                        type: string
                        description: True or False.
                      reason:
                        type: string
                        description: Why, in one word.
                      message:
                        type: string
                        description: Why, for people.
                      lastUpdateTime:
                        type: string
                        description: When the reason last changed.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                    required:
                      - type
                      - status
                      - reason
                      - message
                canaryStatus:
                  description: The step, in every style.
                  type: object
                  properties:
                    currentStepIndex:
                      type: integer
                      description: The current step, from 1.
                    nextStepIndex:
                      type: integer
                      description: The next step, or -1. Write another to jump to it.
                    currentStepState:
                      type: string
                      description: Where the step stands. Write StepReady over StepPaused to approve.
                    finalisingStep:
                      type: string
                      description: The clean-up in hand, or END.
                    stableRevision:
                      type: string
                      description: The revision label of the stable pods.
                    podTemplateHash:
                      type: string
                      description: The revision label of the candidate’s pods.
                    observedWorkloadGeneration:
                      type: integer
                      description: The generation of the workload that this status describes.
                    observedRolloutID:
                      type: string
                      description: The id of the release.
                    rolloutHash:
                      type: string
                      description: A digest of the steps.
                    message:
                      type: string
                      description: Unused.
                    lastUpdateTime:
                      type: string
                      description: When the step last changed its state.
                    canaryRevision:
                      type: string
                      description: The update revision of a StatefulSet or CloneSet. Otherwise a digest of the pod template.
                    canaryReplicas:
                      type: integer
                      description: The candidate’s pods.
                    canaryReadyReplicas:
                      type: integer
                      description: The candidate’s ready pods.
                blueGreenStatus:
                  description: The step, in blue-green style.
                  type: object
                  properties:
                    currentStepIndex:
                      type: integer
                      description: The current step, from 1.
                    nextStepIndex:
                      type: integer
                      description: The next step, or -1. Write another to jump to it.
                    currentStepState:
                      type: string
                      description: Where the step stands. Write StepReady over StepPaused to approve.
                    finalisingStep:
                      type: string
                      description: The clean-up in hand, or END.
                    stableRevision:
                      type: string
                      description: The revision label of the stable pods.
                    podTemplateHash:
                      type: string
                      description: The revision label of the candidate’s pods.
                    observedWorkloadGeneration:
                      type: integer
                      description: The generation of the workload that this status describes.
                    observedRolloutID:
                      type: string
                      description: The id of the release.
                    rolloutHash:
                      type: string
                      description: A digest of the steps.
                    message:
                      type: string
                      description: Unused.
                    lastUpdateTime:
                      type: string
                      description: When the step last changed its state.
                    updatedRevision:
                      type: string
                      description: The update revision of a StatefulSet or CloneSet. Otherwise a digest of the pod template.
                    updatedReplicas:
                      type: integer
                      description: The candidate’s pods.
                    updatedReadyReplicas:
                      type: integer
                      description: The candidate’s ready pods.
                traffic:
                  type: string
                  description: The share of ordinary requests that the candidate gets now, while a route leads to it.
                release:
                  description: The running release, or the last one.
                  type: object
                  properties:
                    id:
                      type: string
                      description: The workload’s rollout-id label, else the digest of the candidate’s pod template.
                    revision:
                      type: string
                      description: A digest of the candidate’s pod template.
                    from:
                      type: string
                      description: A digest of the stable pod template.
                    images:
                      type: array
                      items:
                        type: string
                      description: The candidate’s images.
                    configChanges:
                      description: The staged objects that differ from stable’s.
                      type: array
                      items:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: ConfigMap or Secret.
                          name:
                            type: string
                            description: Its name.
                          keys:
                            type: array
                            items:
                              type: string
                            description: The keys that were added, changed or removed, as far as they are known.
                        required:
                          - kind
                          - name
                          - keys
                    authors:
                      description: Who has changed the pod template since it was stable.
                      type: array
                      items:
                        type: string
                    policy:
                      description: The policy that it runs under.
                      type: object
                      properties:
                        name:
                          type: string
                          description: The name of the ReleasePolicy.
                        generation:
                          type: integer
                          description: Its generation.
                      required:
                        - name
                        - generation
                    startedAt:
                      type: string
                      description: When the change was first seen.
                    endedAt:
                      type: string
                      description: When the release ended.
                    outcome:
                      description: "How it ended. Abandoned: it was left to Kubernetes."
                      type: string
                      enum:
                        - Succeeded
                        - RolledBack
                        - Aborted
                        - Superseded
                        - Abandoned
                    reason:
                      type: string
                      description: Why it ended that way.
                    goesBack:
                      description: It returns to an earlier revision, and skips the steps.
                      type: boolean
                    decisions:
                      description: Who asked for what.
                      type: array
                      items:
                        type: object
                        properties:
                          verb:
                            type: string
                            description: What was asked for.
                          step:
                            type: integer
                            description: At which step.
                          by:
                            type: string
                            description: Who asked, as the API server knows them.
                          at:
                            type: string
                            description: When.
                        required:
                          - verb
                          - step
                          - by
                          - at
                    stage:
                      type: string
                      enum:
                        - Starting
                        - Stepping
                        - Promoting
                        - Rolling
                        - SteppingBack
                        - Reverting
                        - Aborting
                        - Aborted
                        - Leaving
                        - Ended
                      description: What the release is doing.
                    style:
                      type: string
                      enum:
                        - Partition
                        - Canary
                        - BlueGreen
                      description: The style that it started with.
                    podMetadata:
                      description: The patchPodTemplateMetadata that it started with.
                      type: object
                      properties:
                        labels:
                          description: Labels to set.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Annotations to set.
                          type: object
                          additionalProperties:
                            type: string
                    sharedRoute:
                      type: string
                      description: The TrafficRouting that it started with.
                    twin:
                      type: string
                      description: Which of two StatefulSets it releases.
                    keepsPods:
                      description: It goes back to the idle StatefulSet as that runs now, whatever its template.
                      type: boolean
                    workloadUID:
                      type: string
                      description: The workload that it belongs to.
                    stableRevision:
                      type: string
                      description: The revision label of the stable pods.
                    replicasAtStart:
                      type: integer
                      description: The size of the workload when it started.
                    podsAlreadyOut:
                      type: integer
                      description: How many pods had the candidate’s template when the Rollout arrived.
                    turn:
                      type: integer
                      description: Rises whenever a step begins, so that an approval cannot outlive the step that it was for.
                    attemptTurn:
                      type: integer
                      description: The turn at which this attempt began.
                    checksTurn:
                      type: integer
                      description: The turn at which the checks of the whole release last started afresh.
                    step:
                      type: integer
                      description: The current step, from 1.
                    stepDigest:
                      type: string
                      description: Identifies the pods and traffic that the step asked for.
                    podsAllowed:
                      type: integer
                      description: How many pods the last step that could be taken allowed the candidate.
                    measurableAt:
                      type: string
                      description: Since when the candidate has had ready pods.
                    pausedAt:
                      type: string
                      description: When the step had its pods and traffic.
                    approvedAt:
                      type: string
                      description: When the step was approved.
                    approvedBy:
                      type: string
                      description: Who approved through the status subresource. Set by the webhook.
                    waived:
                      description: The skip verb has waived what blocks this turn.
                      type: boolean
                    waivedFreezes:
                      description: The freezes that the verb skip has waived for it.
                      type: array
                      items:
                        type: string
                    waivedStart:
                      description: The skip verb has waived the checks before its start.
                      type: boolean
                    clearedAt:
                      type: string
                      description: Since when only its checks before the start have held it.
                    promotedAt:
                      type: string
                      description: Since when every pod has been updated, for the checks after the promotion.
                    skipsSteps:
                      description: It goes straight to promotion.
                      type: boolean
                    checksLate:
                      description: It has checks to pass while Kubernetes replaces the pods, or afterwards.
                      type: boolean
                    onlyWatched:
                      description: Of those, only the checks after the promotion are left.
                      type: boolean
                    switchedAt:
                      type: string
                      description: When blue-green sent all traffic to the candidate.
                    committed:
                      description: Sluice has decided to end the hold.
                      type: boolean
                    podsToRevert:
                      type: integer
                      description: How many pods a rollback in batches began with.
                    revertedAt:
                      type: string
                      description: When it began.
                    sameTemplate:
                      description: Only the rollout-id annotation has changed, so its steps replace no pod.
                      type: boolean
                    wroteBack:
                      description: Sluice has had to write the stable template back.
                      type: boolean
                    trouble:
                      description: The clock of the progress deadline.
                      type: object
                      properties:
                        since:
                          type: string
                          description: When progress was last made.
                        best:
                          type: integer
                          description: The furthest that the pods have come.
                        clearedAt:
                          type: string
                          description: When the wait last ended.
                        relapses:
                          type: integer
                          description: How often it has come back soon after.
                      required:
                        - since
                        - best
                  required:
                    - id
                    - revision
                    - images
                    - startedAt
                    - stage
                    - style
                    - workloadUID
                    - stableRevision
                    - replicasAtStart
                    - turn
                    - attemptTurn
                    - checksTurn
                    - step
                routing:
                  description: What Sluice has done to Services and routers.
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
                twins:
                  description: Which of two StatefulSets is live, as their Service records it.
                  type: object
                  properties:
                    live:
                      type: string
                      description: The StatefulSet that takes the requests.
                    idle:
                      type: string
                      description: The other.
                    since:
                      type: string
                      description: When they last changed places.
                    label:
                      type: string
                      description: The pod label that tells them apart.
                    values:
                      type: object
                      additionalProperties:
                        type: string
                      description: Its value in each of them.
                    settled:
                      type: object
                      additionalProperties:
                        type: string
                      description: For each, a digest of the template that it had on becoming idle.
                    beforeUndone:
                      type: string
                      description: After an undo, a digest of the template that the idle one had before the undone one.
                    holdsChange:
                      description: The live one has a template that its pods do not have.
                      type: boolean
                  required:
                    - live
                    - idle
                    - since
                    - label
                    - values
                    - settled
                config:
                  description: The state of staged configuration.
                  type: object
                  properties:
                    template:
                      type: string
                      description: A digest of the pod template, apart from its configuration.
                    contents:
                      type: string
                      description: A digest of the names that the copies of the present contents have.
                    observedVersion:
                      type: string
                      description: The highest resourceVersion among the staged objects.
                    settlesAt:
                      type: string
                      description: Until when the last change waits for its companions.
                    keptOut:
                      description: The objects whose present contents were aborted or undone.
                      type: array
                      items:
                        type: string
                    deferred:
                      description: The objects whose edit waits behind an aborted template.
                      type: array
                      items:
                        type: string
                    retried:
                      description: The verb retry has let those in again.
                      type: boolean
                  required:
                    - template
                    - contents
                    - observedVersion
                policy:
                  description: The policy in force. A running release keeps the one that it began with.
                  type: object
                  properties:
                    name:
                      type: string
                      description: The name of the ReleasePolicy.
                    generation:
                      type: integer
                      description: Its generation.
                    enforced:
                      description: It is enforced in this namespace.
                      type: boolean
                    restricted:
                      description: It has approvals.restricted.
                      type: boolean
                    terms:
                      type: string
                      description: What it said in that generation, as JSON.
                  required:
                    - name
                    - generation
                    - terms
                group:
                  description: What the other members of its group need to know.
                  type: object
                  properties:
                    releasing:
                      description: The other members that are releasing with this one.
                      type: array
                      items:
                        type: string
                    abortedAt:
                      type: string
                      description: When a release of this member was last aborted for a cause of its own.
                notices:
                  description: The notices that have yet to be delivered.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: The same whenever it is sent.
                      to:
                        type: string
                        description: The notifier.
                      event:
                        type: string
                        enum:
                          - Started
                          - Waiting
                          - Stalled
                          - Aborted
                          - Completed
                        description: What has happened.
                      releaseId:
                        type: string
                        description: To which release.
                      message:
                        type: string
                        description: In words.
                      time:
                        type: string
                        description: When.
                    required:
                      - id
                      - to
                      - event
                      - releaseId
                      - message
                      - time
                trial:
                  description: What sluice check has found.
                  type: object
                  properties:
                    id:
                      type: string
                      description: The value of the annotation that asked for it.
                    checks:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 63
                            description: The name of the check.
                          value:
                            description: The value of the last sample.
                            type: string
                            maxLength: 64
                          message:
                            description: What the last sample showed.
                            type: string
                            maxLength: 500
                          state:
                            type: string
                            description: As for a check, by that one sample; or NotRun.
                          queries:
                            type: array
                            items:
                              type: object
                              properties:
                                query:
                                  type: string
                                  description: As it was sent.
                                values:
                                  type: array
                                  items:
                                    type: string
                                  description: The first series.
                              required:
                                - query
                                - values
                            description: Those that were answered.
                        required:
                          - name
                          - state
                          - queries
                      description: Each check.
                  required:
                    - id
                    - checks
                checks:
                  description: The state and last value of each check.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        description: The name of the check.
                      state:
                        type: string
                        enum:
                          - Pending
                          - Passed
                          - Failed
                          - NoData
                          - Error
                        description: NoData and Error neither pass nor fail. Failed is final.
                      scope:
                        type: string
                        maxLength: 512
                        description: What is being measured. Measurements start afresh when it changes.
                      message:
                        description: What the last sample showed.
                        type: string
                        maxLength: 500
                      value:
                        description: The value of the last sample.
                        type: string
                        maxLength: 64
                      measuredAt:
                        description: When the last sample was taken.
                        type: string
                        maxLength: 40
                      dataUntil:
                        description: Up to when the data of that sample goes, where its source says so.
                        type: string
                        maxLength: 40
                      successes:
                        description: Good samples since the last bad one.
                        type: integer
                      failures:
                        description: Bad samples since the last good one.
                        type: integer
                      isAwaited:
                        description: Another system is still deciding, so no deadline runs.
                        type: boolean
                      awaitedAt:
                        description: When that system last said so. The deadline runs from then.
                        type: string
                        maxLength: 40
                      finished:
                        description: True when there is nothing more to measure.
                        type: boolean
                      recent:
                        description: The latest values, oldest first.
                        maxItems: 20
                        type: array
                        items:
                          type: object
                          properties:
                            time:
                              type: string
                              maxLength: 40
                              description: When it was measured.
                            value:
                              type: number
                              description: What it was.
                          required:
                            - time
                            - value
                      comparison:
                        description: The progress of a compare check.
                        type: object
                        properties:
                          baseline:
                            type: object
                            properties:
                              candidate:
                                type: object
                                properties:
                                  failures:
                                    type: number
                                    description: Failed requests.
                                  requests:
                                    type: number
                                    description: All requests.
                                required:
                                  - failures
                                  - requests
                                description: The candidate revision.
                              stable:
                                type: object
                                properties:
                                  failures:
                                    type: number
                                    description: Failed requests.
                                  requests:
                                    type: number
                                    description: All requests.
                                required:
                                  - failures
                                  - requests
                                description: The stable revision.
                            required:
                              - candidate
                              - stable
                            description: The counters from which the next increase is measured.
                          baselineAt:
                            type: string
                            maxLength: 40
                            description: When the baseline was read.
                          seriesHash:
                            type: string
                            maxLength: 64
                            description: Identifies the series that the baseline adds up.
                          totals:
                            type: object
                            properties:
                              candidate:
                                type: object
                                properties:
                                  failures:
                                    type: number
                                    description: Failed requests.
                                  requests:
                                    type: number
                                    description: All requests.
                                required:
                                  - failures
                                  - requests
                                description: The candidate revision.
                              stable:
                                type: object
                                properties:
                                  failures:
                                    type: number
                                    description: Failed requests.
                                  requests:
                                    type: number
                                    description: All requests.
                                required:
                                  - failures
                                  - requests
                                description: The stable revision.
                            required:
                              - candidate
                              - stable
                            description: The requests compared so far.
                          expectedFailures:
                            type: number
                            description: The failures that stable would have had on the requests of the candidate.
                          looks:
                            type: integer
                            description: The intervals compared so far.
                          starkLooks:
                            type: integer
                            description: Up with each interval in which the candidate was far worse, down with any other.
                          slowAbove:
                            description: In compareLatency, the edge of the bucket above which a request is slow.
                            type: number
                          evidence:
                            maxItems: 8
                            type: array
                            items:
                              type: number
                            description: Likelihood ratios for several degrees of being worse.
                        required:
                          - baseline
                          - baselineAt
                          - seriesHash
                          - totals
                          - expectedFailures
                          - looks
                          - starkLooks
                          - evidence
                    required:
                      - name
                      - state
                      - scope
                history:
                  description: The last 10 releases, newest first.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: The workload’s rollout-id label, else the digest of the candidate’s pod template.
                      revision:
                        type: string
                        description: A digest of the candidate’s pod template.
                      from:
                        type: string
                        description: A digest of the stable pod template.
                      images:
                        type: array
                        items:
                          type: string
                        description: The candidate’s images.
                      configChanges:
                        description: The staged objects that differ from stable’s.
                        type: array
                        items:
                          type: object
                          properties:
                            kind:
                              type: string
                              description: ConfigMap or Secret.
                            name:
                              type: string
                              description: Its name.
                            keys:
                              type: array
                              items:
                                type: string
                              description: The keys that were added, changed or removed, as far as they are known.
                          required:
                            - kind
                            - name
                            - keys
                      authors:
                        description: Who has changed the pod template since it was stable.
                        type: array
                        items:
                          type: string
                      policy:
                        description: The policy that it runs under.
                        type: object
                        properties:
                          name:
                            type: string
                            description: The name of the ReleasePolicy.
                          generation:
                            type: integer
                            description: Its generation.
                        required:
                          - name
                          - generation
                      startedAt:
                        type: string
                        description: When the change was first seen.
                      endedAt:
                        type: string
                        description: When the release ended.
                      outcome:
                        description: "How it ended. Abandoned: it was left to Kubernetes."
                        type: string
                        enum:
                          - Succeeded
                          - RolledBack
                          - Aborted
                          - Superseded
                          - Abandoned
                      reason:
                        type: string
                        description: Why it ended that way.
                      goesBack:
                        description: It returns to an earlier revision, and skips the steps.
                        type: boolean
                      decisions:
                        description: Who asked for what.
                        type: array
                        items:
                          type: object
                          properties:
                            verb:
                              type: string
                              description: What was asked for.
                            step:
                              type: integer
                              description: At which step.
                            by:
                              type: string
                              description: Who asked, as the API server knows them.
                            at:
                              type: string
                              description: When.
                          required:
                            - verb
                            - step
                            - by
                            - at
                    required:
                      - id
                      - revision
                      - images
                      - startedAt
                timelines:
                  description: "For the dashboard: the course of the latest releases."
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        type: string
                        description: The digest of the release’s candidate.
                      startedAt:
                        type: string
                        description: When the release started. Seconds count from then.
                      marks:
                        type: array
                        items:
                          type: string
                        description: Each change, as second, stage, step, share of requests, hold and its cause.
                      checks:
                        description: What each check measured.
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              description: The name of the check.
                            state:
                              description: Its state after the last sample.
                              type: string
                            message:
                              description: What the last sample showed, if the check has failed or cannot measure.
                              type: string
                            min:
                              description: The lowest good value.
                              type: number
                            max:
                              description: The highest good value.
                              type: number
                            advisory:
                              description: It cannot hold or stop the release.
                              type: boolean
                            samples:
                              description: Some of its samples, each as second,verdict,value,stable’s value.
                              type: string
                          required:
                            - name
                    required:
                      - revision
                      - startedAt
                      - marks
                handledRequest:
                  type: integer
                  description: The number of the last entry of sluice.dev/requests that was acted on.
          required:
            - spec
          description: Releases changes to a workload in steps.
      storage: false
    - name: v1beta1
      served: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Status
          type: string
          jsonPath: .status.phase
        - name: Canary_Step
          type: integer
          jsonPath: .status.currentStepIndex
        - name: Canary_State
          type: string
          jsonPath: .status.currentStepState
        - name: Traffic
          type: string
          jsonPath: .status.traffic
          priority: 1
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
                workloadRef:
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
                  description: The workload whose changes are released in steps.
                policyName:
                  description: A ReleasePolicy, which gives every field that is not set here.
                  type: string
                  maxLength: 253
                group:
                  description: Rollouts of a namespace with the same group pass each step together, and abort as one.
                  type: string
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                approvals:
                  description: Who may move a release on.
                  type: object
                  properties:
                    restricted:
                      description: Whatever moves a release on needs the RBAC verb approve on the Rollout.
                      type: boolean
                    notAuthor:
                      description: Whoever made a change may not move its release on.
                      type: boolean
                disabled:
                  description: Gives the workload back to Kubernetes.
                  type: boolean
                strategy:
                  default: {}
                  description: "How a change is released: exactly one of canary and blueGreen, unless a policy gives it."
                  type: object
                  properties:
                    paused:
                      description: Freezes the release. A rollback or an abort still works.
                      type: boolean
                    canary:
                      description: Moves pods and traffic over gradually.
                      type: object
                      properties:
                        steps:
                          description: The steps of a release, in order.
                          maxItems: 50
                          type: array
                          items:
                            type: object
                            properties:
                              replicas:
                                description: "How many pods the candidate has: a number, or a percentage."
                                anyOf:
                                  - type: integer
                                  - type: string
                                x-kubernetes-int-or-string: true
                              traffic:
                                description: The share of requests that the candidate gets, such as 20% or 0.1%.
                                type: string
                                maxLength: 16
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
                              matchedTraffic:
                                description: "The share of matching requests to send. Default: 100%."
                                type: string
                                maxLength: 16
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
                              checks:
                                description: Checks that run at this step only.
                                maxItems: 16
                                type: array
                                items:
                                  type: string
                                  maxLength: 63
                              pause:
                                description: "What ends the step. Default: approval."
                                type: object
                                properties:
                                  duration:
                                    description: Seconds to wait. Without it, the step waits for approval.
                                    type: integer
                                    minimum: 0
                                    maximum: 2147483647
                        trafficRoutings:
                          description: The Services and routers that move together.
                          maxItems: 8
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
                        failureThreshold:
                          description: "How many of a step’s pods may be unready. Default: 0."
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                        trafficRoutingRef:
                          description: A TrafficRouting, whose route is in force during the steps.
                          type: string
                          maxLength: 253
                        disableGenerateCanaryService:
                          description: Leaves Services alone, for meshes with subsets.
                          type: boolean
                        enableExtraWorkloadForCanary:
                          description: Runs the candidate beside a full stable set (canary style) instead of in its place (partition style).
                          type: boolean
                        patchPodTemplateMetadata:
                          description: Marks for the candidate’s pods in canary style.
                          type: object
                          properties:
                            labels:
                              description: Labels to set.
                              type: object
                              additionalProperties:
                                type: string
                            annotations:
                              description: Annotations to set.
                              type: object
                              additionalProperties:
                                type: string
                    blueGreen:
                      description: Starts a full second set, then switches all traffic to it.
                      type: object
                      properties:
                        steps:
                          description: The steps of a release, in order.
                          maxItems: 50
                          type: array
                          items:
                            type: object
                            properties:
                              replicas:
                                description: "How many pods the candidate has: a number, or a percentage."
                                anyOf:
                                  - type: integer
                                  - type: string
                                x-kubernetes-int-or-string: true
                              traffic:
                                description: The share of requests that the candidate gets, such as 20% or 0.1%.
                                type: string
                                maxLength: 16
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
                              matchedTraffic:
                                description: "The share of matching requests to send. Default: 100%."
                                type: string
                                maxLength: 16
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
                              checks:
                                description: Checks that run at this step only.
                                maxItems: 16
                                type: array
                                items:
                                  type: string
                                  maxLength: 63
                              pause:
                                description: "What ends the step. Default: approval."
                                type: object
                                properties:
                                  duration:
                                    description: Seconds to wait. Without it, the step waits for approval.
                                    type: integer
                                    minimum: 0
                                    maximum: 2147483647
                        trafficRoutings:
                          description: The Services and routers that move together.
                          maxItems: 8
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
                        failureThreshold:
                          description: "How many of a step’s pods may be unready. Default: 0."
                          anyOf:
                            - type: integer
                            - type: string
                          x-kubernetes-int-or-string: true
                        trafficRoutingRef:
                          description: A TrafficRouting, whose route is in force during the steps.
                          type: string
                          maxLength: 253
                        disableGenerateCanaryService:
                          description: Leaves Services alone, for meshes with subsets.
                          type: boolean
                        twin:
                          description: A second StatefulSet of your own. It and the workload take turns as the live one.
                          type: string
                          maxLength: 253
                        scaleDownDelaySeconds:
                          description: "How long stable is kept after the switch. Default: 30."
                          type: integer
                          minimum: 0
                          maximum: 2147483647
                progressDeadlineSeconds:
                  description: "The longest time without progress. Default: the workload’s own, else 600."
                  type: integer
                  minimum: 1
                  maximum: 2147483647
                onFailure:
                  description: "What a failure leads to. Default: Abort if checks or a deadline are set, else Pause."
                  type: string
                  enum:
                    - Abort
                    - Pause
                rollbackWindow:
                  description: Going back to a recent stable revision skips the steps.
                  type: object
                  properties:
                    revisions:
                      type: integer
                      minimum: 0
                      maximum: 10
                      description: How many of the last stable revisions.
                  required:
                    - revisions
                releaseWindows:
                  description: A release starts only inside one of these.
                  maxItems: 16
                  type: array
                  items:
                    type: object
                    properties:
                      days:
                        description: "The days on which it opens. Default: every day."
                        minItems: 1
                        maxItems: 7
                        type: array
                        items:
                          type: string
                          enum:
                            - Mon
                            - Tue
                            - Wed
                            - Thu
                            - Fri
                            - Sat
                            - Sun
                      startTime:
                        type: string
                        maxLength: 5
                        description: When it opens, such as "09:00".
                      endTime:
                        type: string
                        maxLength: 5
                        description: When it closes, up to "24:00". An end before the start is on the next day.
                      timeZone:
                        description: "An IANA time zone, such as Europe/Kyiv. Default: UTC."
                        type: string
                        minLength: 1
                        maxLength: 64
                    required:
                      - startTime
                      - endTime
                notifications:
                  description: Who is told about releases.
                  maxItems: 8
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 253
                        description: One of the notifiers in the chart values.
                      events:
                        description: "What to send. Default: everything."
                        maxItems: 5
                        type: array
                        items:
                          type: string
                          enum:
                            - Started
                            - Waiting
                            - Stalled
                            - Aborted
                            - Completed
                    required:
                      - name
                stageConfig:
                  description: Releases a change to a ConfigMap that the pod template names, like a change to the template.
                  type: object
                  properties:
                    secrets:
                      description: Stages Secrets too. Needs the chart value stageSecrets.
                      type: boolean
                    except:
                      description: Objects that pods reload by themselves, and go on reading live.
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        maxLength: 253
                    include:
                      description: TLS Secrets to stage as well, although they rotate.
                      maxItems: 64
                      type: array
                      items:
                        type: string
                        maxLength: 253
                checks:
                  description: What must hold for a release to go on.
                  maxItems: 16
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        description: "How steps and the status refer to this check: lower-case letters, digits and dashes."
                      when:
                        description: "Before the first pod, or once every pod is updated. Default: during the steps."
                        type: string
                        enum:
                          - BeforeStart
                          - AfterPromotion
                      advisory:
                        description: It is reported, and never holds or stops a release.
                        type: boolean
                      initialDelaySeconds:
                        description: "Time before the first sample. Default: 0."
                        type: integer
                        minimum: 0
                        maximum: 86400
                      periodSeconds:
                        description: "Time between samples. Default: 10."
                        type: integer
                        minimum: 1
                        maximum: 86400
                      successThreshold:
                        description: "Good samples in a row that pass the check. Default: 1."
                        type: integer
                        minimum: 1
                        maximum: 1000
                      failureThreshold:
                        description: "Bad samples in a row that fail it; in compare, the longest burst. Default: 3."
                        type: integer
                        minimum: 1
                        maximum: 1000
                      templateName:
                        description: One of the checkTemplates in the chart values. Timing and thresholds given here override its own.
                        type: string
                        minLength: 1
                        maxLength: 253
                      metric:
                        description: Passes while every series of a query to any source is within bounds.
                        type: object
                        properties:
                          sourceName:
                            description: "One of the metricSources in the chart values. Default: default."
                            type: string
                            minLength: 1
                            maxLength: 253
                          query:
                            type: string
                            minLength: 1
                            maxLength: 4096
                            description: A query in the language of the source. It may use variables such as $(canaryService).
                          select:
                            description: "For a json or elasticsearch source: where the number is in the reply."
                            type: string
                            maxLength: 256
                          min:
                            description: The lowest good value, such as 10, "0.99" or 99%.
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                          max:
                            description: The highest good value, such as 2, 500m or 1%.
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                        required:
                          - query
                      prometheus:
                        description: Passes while every series of a query is within bounds.
                        type: object
                        properties:
                          sourceName:
                            description: "One of the metricSources in the chart values. Default: default."
                            type: string
                            minLength: 1
                            maxLength: 253
                          query:
                            type: string
                            minLength: 1
                            maxLength: 4096
                            description: An instant PromQL query. It may use variables such as $(canaryService).
                          min:
                            description: The lowest good value, such as 10, "0.99" or 99%.
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                          max:
                            description: The highest good value, such as 2, 500m or 1%.
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                        required:
                          - query
                      compare:
                        description: Fails when the candidate fails requests more often than stable does.
                        type: object
                        properties:
                          sourceName:
                            description: "One of the metricSources in the chart values. Default: default."
                            type: string
                            minLength: 1
                            maxLength: 253
                          failures:
                            type: string
                            minLength: 1
                            maxLength: 4096
                            description: A counter of failed requests, with $(service), $(revision) or $(pods) for the side.
                          requests:
                            type: string
                            minLength: 1
                            maxLength: 4096
                            description: A counter of all requests, with $(service), $(revision) or $(pods) for the side.
                          select:
                            description: "For a json or elasticsearch source: where the number is in the reply."
                            type: string
                            maxLength: 256
                          minRequests:
                            description: "Candidate requests needed to pass. More finds smaller differences. Default: 200."
                            type: integer
                            minimum: 1
                            maximum: 1000000000
                          tolerance:
                            description: "Extra failure rate that the candidate may have. Default: 0.1%."
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                        required:
                          - failures
                          - requests
                      compareLatency:
                        description: Fails when the candidate has more slow requests than stable does.
                        type: object
                        properties:
                          sourceName:
                            description: "One of the metricSources in the chart values. Default: default."
                            type: string
                            minLength: 1
                            maxLength: 253
                          buckets:
                            type: string
                            minLength: 1
                            maxLength: 4096
                            description: The buckets of a histogram, with $(service), $(revision) or $(pods) for the side.
                          percentile:
                            description: "Where the slow requests of stable begin. Default: 95."
                            type: integer
                            minimum: 80
                            maximum: 99
                          minRequests:
                            description: "Candidate requests needed to pass. More finds smaller differences. Default: 200."
                            type: integer
                            minimum: 1
                            maximum: 1000000000
                          tolerance:
                            description: "Extra share of slow requests that the candidate may have. Default: 1%."
                            anyOf:
                              - type: integer
                              - type: string
                            x-kubernetes-int-or-string: true
                        required:
                          - buckets
                      webhook:
                        description: Posts the release. 200 passes, 202 waits, and a refusal fails.
                        type: object
                        properties:
                          sourceName:
                            description: "One of the metricSources in the chart values. Default: default."
                            type: string
                            minLength: 1
                            maxLength: 253
                          path:
                            description: Goes after the URL of the source.
                            type: string
                            maxLength: 1024
                      httpGet:
                        description: Passes while every ready candidate pod answers with a 2xx status.
                        type: object
                        properties:
                          path:
                            description: "The path to request. Default: /."
                            type: string
                            maxLength: 1024
                          port:
                            type: integer
                            minimum: 1
                            maximum: 65535
                            description: The number of the port on the pod.
                        required:
                          - port
                      job:
                        description: Runs one Job, and passes when it completes.
                        type: object
                        properties:
                          cronJobName:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: A suspended CronJob in this namespace, used as the template.
                        required:
                          - cronJobName
                    required:
                      - name
              required:
                - workloadRef
              description: How changes to a workload are released.
            status:
              default:
                observedGeneration: -1
              description: Where the release stands.
              x-kubernetes-map-type: atomic
              type: object
              properties:
                observedGeneration:
                  type: integer
                  description: The generation of the Rollout that this status describes.
                phase:
                  type: string
                  description: Initial, Healthy, Progressing, Aborted, Disabling, Disabled or Terminating.
                message:
                  type: string
                  description: What the release waits for, in words.
                waiting:
                  description: What the release waits for, for programs.
                  type: object
                  properties:
                    for:
                      type: string
                      enum:
                        - Approval
                        - Pause
                        - Resume
                        - Window
                        - Config
                        - Freeze
                        - Group
                        - Check
                        - Decision
                        - Pods
                        - Router
                        - Grace
                        - ScaleDownDelay
                        - Replicas
                        - Workload
                        - Rollout
                        - Obstacle
                      description: What it is. A later release may add values.
                    until:
                      type: string
                      description: When it ends by itself, where that time is fixed, as for a Pause.
                    command:
                      type: string
                      description: The command that ends it, for an Approval.
                    skippable:
                      description: The verb skip gets past it.
                      type: boolean
                  required:
                    - for
                currentStepIndex:
                  type: integer
                  description: A copy of canaryStatus.currentStepIndex.
                currentStepState:
                  type: string
                  description: A copy of canaryStatus.currentStepState.
                conditions:
                  description: For kstatus, and for tools made for Kruise.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Ready, Reconciling, Stalled, Progressing, Succeeded or Terminating.
                      status:
                        type: string
                        description: True or False.
                      reason:
                        type: string
                        description: Why, in one word.
                      message:
                        type: string
                        description: Why, for people.
                      lastUpdateTime:
                        type: string
                        description: When the reason last changed.
                      lastTransitionTime:
                        type: string
                        description: When the status last changed.
                    required:
                      - type
                      - status
                      - reason
                      - message
                canaryStatus:
                  description: The step, in every style.
                  type: object
                  properties:
                    currentStepIndex:
                      type: integer
                      description: The current step, from 1.
                    nextStepIndex:
                      type: integer
                      description: The next step, or -1. Write another to jump to it.
                    currentStepState:
                      type: string
                      description: Where the step stands. Write StepReady over StepPaused to approve.
                    finalisingStep:
                      type: string
                      description: The clean-up in hand, or END.
                    stableRevision:
                      type: string
                      description: The revision label of the stable pods.
                    podTemplateHash:
                      type: string
                      description: The revision label of the candidate’s pods.
                    observedWorkloadGeneration:
                      type: integer
                      description: The generation of the workload that this status describes.
                    observedRolloutID:
                      type: string
                      description: The id of the release.
                    rolloutHash:
                      type: string
                      description: A digest of the steps.
                    message:
                      type: string
                      description: Unused.
                    lastUpdateTime:
                      type: string
                      description: When the step last changed its state.
                    canaryRevision:
                      type: string
                      description: The update revision of a StatefulSet or CloneSet. Otherwise a digest of the pod template.
                    canaryReplicas:
                      type: integer
                      description: The candidate’s pods.
                    canaryReadyReplicas:
                      type: integer
                      description: The candidate’s ready pods.
                blueGreenStatus:
                  description: The step, in blue-green style.
                  type: object
                  properties:
                    currentStepIndex:
                      type: integer
                      description: The current step, from 1.
                    nextStepIndex:
                      type: integer
                      description: The next step, or -1. Write another to jump to it.
                    currentStepState:
                      type: string
                      description: Where the step stands. Write StepReady over StepPaused to approve.
                    finalisingStep:
                      type: string
                      description: The clean-up in hand, or END.
                    stableRevision:
                      type: string
                      description: The revision label of the stable pods.
                    podTemplateHash:
                      type: string
                      description: The revision label of the candidate’s pods.
                    observedWorkloadGeneration:
                      type: integer
                      description: The generation of the workload that this status describes.
                    observedRolloutID:
                      type: string
                      description: The id of the release.
                    rolloutHash:
                      type: string
                      description: A digest of the steps.
                    message:
                      type: string
                      description: Unused.
                    lastUpdateTime:
                      type: string
                      description: When the step last changed its state.
                    updatedRevision:
                      type: string
                      description: The update revision of a StatefulSet or CloneSet. Otherwise a digest of the pod template.
                    updatedReplicas:
                      type: integer
                      description: The candidate’s pods.
                    updatedReadyReplicas:
                      type: integer
                      description: The candidate’s ready pods.
                traffic:
                  type: string
                  description: The share of ordinary requests that the candidate gets now, while a route leads to it.
                release:
                  description: The running release, or the last one.
                  type: object
                  properties:
                    id:
                      type: string
                      description: The workload’s rollout-id label, else the digest of the candidate’s pod template.
                    revision:
                      type: string
                      description: A digest of the candidate’s pod template.
                    from:
                      type: string
                      description: A digest of the stable pod template.
                    images:
                      type: array
                      items:
                        type: string
                      description: The candidate’s images.
                    configChanges:
                      description: The staged objects that differ from stable’s.
                      type: array
                      items:
                        type: object
                        properties:
                          kind:
                            type: string
                            description: ConfigMap or Secret.
                          name:
                            type: string
                            description: Its name.
                          keys:
                            type: array
                            items:
                              type: string
                            description: The keys that were added, changed or removed, as far as they are known.
                        required:
                          - kind
                          - name
                          - keys
                    authors:
                      description: Who has changed the pod template since it was stable.
                      type: array
                      items:
                        type: string
                    policy:
                      description: The policy that it runs under.
                      type: object
                      properties:
                        name:
                          type: string
                          description: The name of the ReleasePolicy.
                        generation:
                          type: integer
                          description: Its generation.
                      required:
                        - name
                        - generation
                    startedAt:
                      type: string
                      description: When the change was first seen.
                    endedAt:
                      type: string
                      description: When the release ended.
                    outcome:
                      description: "How it ended. Abandoned: it was left to Kubernetes."
                      type: string
                      enum:
                        - Succeeded
                        - RolledBack
                        - Aborted
                        - Superseded
                        - Abandoned
                    reason:
                      type: string
                      description: Why it ended that way.
                    goesBack:
                      description: It returns to an earlier revision, and skips the steps.
                      type: boolean
                    decisions:
                      description: Who asked for what.
                      type: array
                      items:
                        type: object
                        properties:
                          verb:
                            type: string
                            description: What was asked for.
                          step:
                            type: integer
                            description: At which step.
                          by:
                            type: string
                            description: Who asked, as the API server knows them.
                          at:
                            type: string
                            description: When.
                        required:
                          - verb
                          - step
                          - by
                          - at
                    stage:
                      type: string
                      enum:
                        - Starting
                        - Stepping
                        - Promoting
                        - Rolling
                        - SteppingBack
                        - Reverting
                        - Aborting
                        - Aborted
                        - Leaving
                        - Ended
                      description: What the release is doing.
                    style:
                      type: string
                      enum:
                        - Partition
                        - Canary
                        - BlueGreen
                      description: The style that it started with.
                    podMetadata:
                      description: The patchPodTemplateMetadata that it started with.
                      type: object
                      properties:
                        labels:
                          description: Labels to set.
                          type: object
                          additionalProperties:
                            type: string
                        annotations:
                          description: Annotations to set.
                          type: object
                          additionalProperties:
                            type: string
                    sharedRoute:
                      type: string
                      description: The TrafficRouting that it started with.
                    twin:
                      type: string
                      description: Which of two StatefulSets it releases.
                    keepsPods:
                      description: It goes back to the idle StatefulSet as that runs now, whatever its template.
                      type: boolean
                    workloadUID:
                      type: string
                      description: The workload that it belongs to.
                    stableRevision:
                      type: string
                      description: The revision label of the stable pods.
                    replicasAtStart:
                      type: integer
                      description: The size of the workload when it started.
                    podsAlreadyOut:
                      type: integer
                      description: How many pods had the candidate’s template when the Rollout arrived.
                    turn:
                      type: integer
                      description: Rises whenever a step begins, so that an approval cannot outlive the step that it was for.
                    attemptTurn:
                      type: integer
                      description: The turn at which this attempt began.
                    checksTurn:
                      type: integer
                      description: The turn at which the checks of the whole release last started afresh.
                    step:
                      type: integer
                      description: The current step, from 1.
                    stepDigest:
                      type: string
                      description: Identifies the pods and traffic that the step asked for.
                    podsAllowed:
                      type: integer
                      description: How many pods the last step that could be taken allowed the candidate.
                    measurableAt:
                      type: string
                      description: Since when the candidate has had ready pods.
                    pausedAt:
                      type: string
                      description: When the step had its pods and traffic.
                    approvedAt:
                      type: string
                      description: When the step was approved.
                    approvedBy:
                      type: string
                      description: Who approved through the status subresource. Set by the webhook.
                    waived:
                      description: The skip verb has waived what blocks this turn.
                      type: boolean
                    waivedFreezes:
                      description: The freezes that the verb skip has waived for it.
                      type: array
                      items:
                        type: string
                    waivedStart:
                      description: The skip verb has waived the checks before its start.
                      type: boolean
                    clearedAt:
                      type: string
                      description: Since when only its checks before the start have held it.
                    promotedAt:
                      type: string
                      description: Since when every pod has been updated, for the checks after the promotion.
                    skipsSteps:
                      description: It goes straight to promotion.
                      type: boolean
                    checksLate:
                      description: It has checks to pass while Kubernetes replaces the pods, or afterwards.
                      type: boolean
                    onlyWatched:
                      description: Of those, only the checks after the promotion are left.
                      type: boolean
                    switchedAt:
                      type: string
                      description: When blue-green sent all traffic to the candidate.
                    committed:
                      description: Sluice has decided to end the hold.
                      type: boolean
                    podsToRevert:
                      type: integer
                      description: How many pods a rollback in batches began with.
                    revertedAt:
                      type: string
                      description: When it began.
                    sameTemplate:
                      description: Only the rollout-id annotation has changed, so its steps replace no pod.
                      type: boolean
                    wroteBack:
                      description: Sluice has had to write the stable template back.
                      type: boolean
                    trouble:
                      description: The clock of the progress deadline.
                      type: object
                      properties:
                        since:
                          type: string
                          description: When progress was last made.
                        best:
                          type: integer
                          description: The furthest that the pods have come.
                        clearedAt:
                          type: string
                          description: When the wait last ended.
                        relapses:
                          type: integer
                          description: How often it has come back soon after.
                      required:
                        - since
                        - best
                  required:
                    - id
                    - revision
                    - images
                    - startedAt
                    - stage
                    - style
                    - workloadUID
                    - stableRevision
                    - replicasAtStart
                    - turn
                    - attemptTurn
                    - checksTurn
                    - step
                routing:
                  description: What Sluice has done to Services and routers.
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
                twins:
                  description: Which of two StatefulSets is live, as their Service records it.
                  type: object
                  properties:
                    live:
                      type: string
                      description: The StatefulSet that takes the requests.
                    idle:
                      type: string
                      description: The other.
                    since:
                      type: string
                      description: When they last changed places.
                    label:
                      type: string
                      description: The pod label that tells them apart.
                    values:
                      type: object
                      additionalProperties:
                        type: string
                      description: Its value in each of them.
                    settled:
                      type: object
                      additionalProperties:
                        type: string
                      description: For each, a digest of the template that it had on becoming idle.
                    beforeUndone:
                      type: string
                      description: After an undo, a digest of the template that the idle one had before the undone one.
                    holdsChange:
                      description: The live one has a template that its pods do not have.
                      type: boolean
                  required:
                    - live
                    - idle
                    - since
                    - label
                    - values
                    - settled
                config:
                  description: The state of staged configuration.
                  type: object
                  properties:
                    template:
                      type: string
                      description: A digest of the pod template, apart from its configuration.
                    contents:
                      type: string
                      description: A digest of the names that the copies of the present contents have.
                    observedVersion:
                      type: string
                      description: The highest resourceVersion among the staged objects.
                    settlesAt:
                      type: string
                      description: Until when the last change waits for its companions.
                    keptOut:
                      description: The objects whose present contents were aborted or undone.
                      type: array
                      items:
                        type: string
                    deferred:
                      description: The objects whose edit waits behind an aborted template.
                      type: array
                      items:
                        type: string
                    retried:
                      description: The verb retry has let those in again.
                      type: boolean
                  required:
                    - template
                    - contents
                    - observedVersion
                policy:
                  description: The policy in force. A running release keeps the one that it began with.
                  type: object
                  properties:
                    name:
                      type: string
                      description: The name of the ReleasePolicy.
                    generation:
                      type: integer
                      description: Its generation.
                    enforced:
                      description: It is enforced in this namespace.
                      type: boolean
                    restricted:
                      description: It has approvals.restricted.
                      type: boolean
                    terms:
                      type: string
                      description: What it said in that generation, as JSON.
                  required:
                    - name
                    - generation
                    - terms
                group:
                  description: What the other members of its group need to know.
                  type: object
                  properties:
                    releasing:
                      description: The other members that are releasing with this one.
                      type: array
                      items:
                        type: string
                    abortedAt:
                      type: string
                      description: When a release of this member was last aborted for a cause of its own.
                notices:
                  description: The notices that have yet to be delivered.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: The same whenever it is sent.
                      to:
                        type: string
                        description: The notifier.
                      event:
                        type: string
                        enum:
                          - Started
                          - Waiting
                          - Stalled
                          - Aborted
                          - Completed
                        description: What has happened.
                      releaseId:
                        type: string
                        description: To which release.
                      message:
                        type: string
                        description: In words.
                      time:
                        type: string
                        description: When.
                    required:
                      - id
                      - to
                      - event
                      - releaseId
                      - message
                      - time
                trial:
                  description: What sluice check has found.
                  type: object
                  properties:
                    id:
                      type: string
                      description: The value of the annotation that asked for it.
                    checks:
                      type: array
                      items:
                        type: object
                        properties:
                          name:
                            type: string
                            maxLength: 63
                            description: The name of the check.
                          value:
                            description: The value of the last sample.
                            type: string
                            maxLength: 64
                          message:
                            description: What the last sample showed.
                            type: string
                            maxLength: 500
                          state:
                            type: string
                            description: As for a check, by that one sample; or NotRun.
                          queries:
                            type: array
                            items:
                              type: object
                              properties:
                                query:
                                  type: string
                                  description: As it was sent.
                                values:
                                  type: array
                                  items:
                                    type: string
                                  description: The first series.
                              required:
                                - query
                                - values
                            description: Those that were answered.
                        required:
                          - name
                          - state
                          - queries
                      description: Each check.
                  required:
                    - id
                    - checks
                checks:
                  description: The state and last value of each check.
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        maxLength: 63
                        description: The name of the check.
                      state:
                        type: string
                        enum:
                          - Pending
                          - Passed
                          - Failed
                          - NoData
                          - Error
                        description: NoData and Error neither pass nor fail. Failed is final.
                      scope:
                        type: string
                        maxLength: 512
                        description: What is being measured. Measurements start afresh when it changes.
                      message:
                        description: What the last sample showed.
                        type: string
                        maxLength: 500
                      value:
                        description: The value of the last sample.
                        type: string
                        maxLength: 64
                      measuredAt:
                        description: When the last sample was taken.
                        type: string
                        maxLength: 40
                      dataUntil:
                        description: Up to when the data of that sample goes, where its source says so.
                        type: string
                        maxLength: 40
                      successes:
                        description: Good samples since the last bad one.
                        type: integer
                      failures:
                        description: Bad samples since the last good one.
                        type: integer
                      isAwaited:
                        description: Another system is still deciding, so no deadline runs.
                        type: boolean
                      awaitedAt:
                        description: When that system last said so. The deadline runs from then.
                        type: string
                        maxLength: 40
                      finished:
                        description: True when there is nothing more to measure.
                        type: boolean
                      recent:
                        description: The latest values, oldest first.
                        maxItems: 20
                        type: array
                        items:
                          type: object
                          properties:
                            time:
                              type: string
                              maxLength: 40
                              description: When it was measured.
                            value:
                              type: number
                              description: What it was.
                          required:
                            - time
                            - value
                      comparison:
                        description: The progress of a compare check.
                        type: object
                        properties:
                          baseline:
                            type: object
                            properties:
                              candidate:
                                type: object
                                properties:
                                  failures:
                                    type: number
                                    description: Failed requests.
                                  requests:
                                    type: number
                                    description: All requests.
                                required:
                                  - failures
                                  - requests
                                description: The candidate revision.
                              stable:
                                type: object
                                properties:
                                  failures:
                                    type: number
                                    description: Failed requests.
                                  requests:
                                    type: number
                                    description: All requests.
                                required:
                                  - failures
                                  - requests
                                description: The stable revision.
                            required:
                              - candidate
                              - stable
                            description: The counters from which the next increase is measured.
                          baselineAt:
                            type: string
                            maxLength: 40
                            description: When the baseline was read.
                          seriesHash:
                            type: string
                            maxLength: 64
                            description: Identifies the series that the baseline adds up.
                          totals:
                            type: object
                            properties:
                              candidate:
                                type: object
                                properties:
                                  failures:
                                    type: number
                                    description: Failed requests.
                                  requests:
                                    type: number
                                    description: All requests.
                                required:
                                  - failures
                                  - requests
                                description: The candidate revision.
                              stable:
                                type: object
                                properties:
                                  failures:
                                    type: number
                                    description: Failed requests.
                                  requests:
                                    type: number
                                    description: All requests.
                                required:
                                  - failures
                                  - requests
                                description: The stable revision.
                            required:
                              - candidate
                              - stable
                            description: The requests compared so far.
                          expectedFailures:
                            type: number
                            description: The failures that stable would have had on the requests of the candidate.
                          looks:
                            type: integer
                            description: The intervals compared so far.
                          starkLooks:
                            type: integer
                            description: Up with each interval in which the candidate was far worse, down with any other.
                          slowAbove:
                            description: In compareLatency, the edge of the bucket above which a request is slow.
                            type: number
                          evidence:
                            maxItems: 8
                            type: array
                            items:
                              type: number
                            description: Likelihood ratios for several degrees of being worse.
                        required:
                          - baseline
                          - baselineAt
                          - seriesHash
                          - totals
                          - expectedFailures
                          - looks
                          - starkLooks
                          - evidence
                    required:
                      - name
                      - state
                      - scope
                history:
                  description: The last 10 releases, newest first.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: The workload’s rollout-id label, else the digest of the candidate’s pod template.
                      revision:
                        type: string
                        description: A digest of the candidate’s pod template.
                      from:
                        type: string
                        description: A digest of the stable pod template.
                      images:
                        type: array
                        items:
                          type: string
                        description: The candidate’s images.
                      configChanges:
                        description: The staged objects that differ from stable’s.
                        type: array
                        items:
                          type: object
                          properties:
                            kind:
                              type: string
                              description: ConfigMap or Secret.
                            name:
                              type: string
                              description: Its name.
                            keys:
                              type: array
                              items:
                                type: string
                              description: The keys that were added, changed or removed, as far as they are known.
                          required:
                            - kind
                            - name
                            - keys
                      authors:
                        description: Who has changed the pod template since it was stable.
                        type: array
                        items:
                          type: string
                      policy:
                        description: The policy that it runs under.
                        type: object
                        properties:
                          name:
                            type: string
                            description: The name of the ReleasePolicy.
                          generation:
                            type: integer
                            description: Its generation.
                        required:
                          - name
                          - generation
                      startedAt:
                        type: string
                        description: When the change was first seen.
                      endedAt:
                        type: string
                        description: When the release ended.
                      outcome:
                        description: "How it ended. Abandoned: it was left to Kubernetes."
                        type: string
                        enum:
                          - Succeeded
                          - RolledBack
                          - Aborted
                          - Superseded
                          - Abandoned
                      reason:
                        type: string
                        description: Why it ended that way.
                      goesBack:
                        description: It returns to an earlier revision, and skips the steps.
                        type: boolean
                      decisions:
                        description: Who asked for what.
                        type: array
                        items:
                          type: object
                          properties:
                            verb:
                              type: string
                              description: What was asked for.
                            step:
                              type: integer
                              description: At which step.
                            by:
                              type: string
                              description: Who asked, as the API server knows them.
                            at:
                              type: string
                              description: When.
                          required:
                            - verb
                            - step
                            - by
                            - at
                    required:
                      - id
                      - revision
                      - images
                      - startedAt
                timelines:
                  description: "For the dashboard: the course of the latest releases."
                  type: array
                  items:
                    type: object
                    properties:
                      revision:
                        type: string
                        description: The digest of the release’s candidate.
                      startedAt:
                        type: string
                        description: When the release started. Seconds count from then.
                      marks:
                        type: array
                        items:
                          type: string
                        description: Each change, as second, stage, step, share of requests, hold and its cause.
                      checks:
                        description: What each check measured.
                        type: array
                        items:
                          type: object
                          properties:
                            name:
                              type: string
                              description: The name of the check.
                            state:
                              description: Its state after the last sample.
                              type: string
                            message:
                              description: What the last sample showed, if the check has failed or cannot measure.
                              type: string
                            min:
                              description: The lowest good value.
                              type: number
                            max:
                              description: The highest good value.
                              type: number
                            advisory:
                              description: It cannot hold or stop the release.
                              type: boolean
                            samples:
                              description: Some of its samples, each as second,verdict,value,stable’s value.
                              type: string
                          required:
                            - name
                    required:
                      - revision
                      - startedAt
                      - marks
                handledRequest:
                  type: integer
                  description: The number of the last entry of sluice.dev/requests that was acted on.
          required:
            - spec
          description: Releases changes to a workload in steps.
      storage: true
      selectableFields:
        - jsonPath: .spec.workloadRef.name
        - jsonPath: .spec.strategy.blueGreen.twin
