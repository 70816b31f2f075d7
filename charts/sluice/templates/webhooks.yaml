{{- $namespace := include "sluice.namespace" . }}
{{- $boundLabel := "metadata.?labels[?'rollouts.kruise.io/workload-type']" }}
{{- $policyLabel := "metadata.?labels[?'sluice.dev/policy']" }}
{{- $notBypassed := "!object.metadata.?annotations[?'sluice.dev/bypass'].hasValue()" }}
{{- $notByCleanup := printf "!(%s)" (include "sluice.byCleanup" . | replace "\n" " ") }}
{{- $notBySluice := printf "!(%s)" (include "sluice.bySluice" .) }}
{{- $byUser := printf "request.operation == 'CREATE' || (%s && %s)" $notBySluice $notByCleanup }}
{{- $mutating := dict "Values" .Values "Release" .Release }}
{{- with (lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" (include "sluice.clusterName" .)).webhooks }}
{{- $_ := set $mutating "inheritedBundle" (first .).clientConfig.caBundle }}
{{- end }}
{{- /* Otherwise AKS rewrites each namespaceSelector, and the next server-side apply conflicts with it. */}}
{{- $leftAlone := toYaml (dict "admissions.enforcer/disabled" "true") }}
{{- $guarded := "has(oldObject.spec.approvals) || oldObject.?status.?policy.?enforced.orValue(false) || oldObject.?status.?policy.?restricted.orValue(false)" }}
{{- $rolloutEdited := include "sluice.changed" (list "?spec" "metadata.?annotations") -}}
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ include "sluice.mutatingName" . }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
  annotations: {{- $leftAlone | nindent 4 }}
webhooks:
  # While Sluice is down, a change that could release a bound workload is refused. Scaling never is.
  - name: bound-workloads.sluice.dev
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "sluice.webhook" (list $mutating "/mutate-workload") | nindent 4 }}
    rules: {{- include "sluice.workloadRules" "UPDATE" | nindent 6 }}
    {{- include "sluice.workloadSelector" (list . "Exists") | nindent 4 }}
    matchConditions:
      - name: not-bypassed
        expression: {{ quote $notBypassed }}
      - name: not-by-cleanup
        expression: {{ quote $notByCleanup }}
      - name: template-or-hold-changed
        expression: >-
          {{- include "sluice.changed" (list
            "?spec.?template" "?spec.?paused" "?spec.?strategy" "?spec.?updateStrategy" "?spec.?minReadySeconds"
            "?spec.?revisionHistoryLimit" "?spec.?progressDeadlineSeconds" "?spec.?scaleStrategy.?maxUnavailable"
            $boundLabel $policyLabel
            "metadata.?annotations[?'sluice.dev/guard']"
            "metadata.?annotations[?'sluice.dev/hold']"
            "metadata.?annotations[?'sluice.dev/release']"
            "metadata.?annotations[?'sluice.dev/staged']"
            "metadata.?annotations[?'rollouts.kruise.io/rollout-id']"
            "metadata.?annotations[?'rollouts.kruise.io/in-progressing']"
            "metadata.?annotations[?'rollouts.kruise.io/deployment-strategy']") | nindent 10 }}
  # The same for a workload that has the policy label, or gets it with this write, and is not bound yet.
  - name: labelled-workloads.sluice.dev
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "sluice.webhook" (list $mutating "/mutate-workload") | nindent 4 }}
    rules: {{- include "sluice.workloadRules" "UPDATE" | nindent 6 }}
    objectSelector:
      matchExpressions: {{ prepend (.Values.rollout.webhook.objectSelector | default list) (dict "key" "sluice.dev/policy" "operator" "Exists") | toJson }}
    matchConditions:
      - name: not-bypassed
        expression: {{ quote $notBypassed }}
      - name: labelled-and-not-bound
        expression: "object.{{ $policyLabel }}.hasValue() && !object.{{ $boundLabel }}.hasValue() && !oldObject.{{ $boundLabel }}.hasValue()"
      - name: not-by-cleanup
        expression: {{ quote $notByCleanup }}
      - name: template-or-label-changed
        expression: >-
          {{- include "sluice.changed" (list "?spec.?template" $policyLabel "metadata.?annotations[?'sluice.dev/release']") | nindent 10 }}
  # Catches a change made between the creation of a Rollout and the labelling of its workload. It never blocks.
  - name: other-workloads.sluice.dev
    failurePolicy: Ignore
    timeoutSeconds: 2
    {{- include "sluice.webhook" (list $mutating "/mutate-workload" "kube-system" $namespace) | nindent 4 }}
    rules: {{- include "sluice.workloadRules" "UPDATE" | nindent 6 }}
    {{- include "sluice.workloadSelector" (list . "DoesNotExist") | nindent 4 }}
    matchConditions:
      - name: not-bypassed
        expression: {{ quote $notBypassed }}
      # A selector matches if either object does, so a write that adds or drops the label would come twice.
      - name: not-bound
        expression: "!object.{{ $boundLabel }}.hasValue() && !oldObject.{{ $boundLabel }}.hasValue()"
      - name: not-labelled
        expression: "!object.{{ $policyLabel }}.hasValue()"
      - name: not-by-cleanup
        expression: {{ quote $notByCleanup }}
      # The record outlasts the label while a Service is still to be put back.
      - name: template-or-record-changed
        expression: >-
          {{- include "sluice.changed" (list "?spec.?template" "metadata.?annotations[?'sluice.dev/release']") | nindent 10 }}
  # Holds a workload that is restored mid-release, or that adopts running pods. No creation waits for Sluice to be up.
  - name: new-workloads.sluice.dev
    failurePolicy: Ignore
    timeoutSeconds: 5
    {{- include "sluice.webhook" (list $mutating "/mutate-workload" $namespace) | nindent 4 }}
    rules: {{- include "sluice.workloadRules" "CREATE" | nindent 6 }}
    {{- include "sluice.workloadSelector" (list .) | nindent 4 }}
    matchConditions:
      - name: not-bypassed
        expression: {{ quote $notBypassed }}
      - name: not-by-sluice
        expression: {{ quote $notBySluice }}
  # Keeps the revision that a held partition makes pods from. Scaling works even while this write is refused.
  - name: current-revision.sluice.dev
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "sluice.webhook" (list $mutating "/mutate-workload") | nindent 4 }}
    rules: {{- include "sluice.currentRevisionRules" . | nindent 6 }}
    {{- include "sluice.workloadSelector" (list . "Exists") | nindent 4 }}
    matchConditions:
      - name: not-bypassed
        expression: {{ quote $notBypassed }}
      - name: held
        expression: "oldObject.metadata.?annotations[?'sluice.dev/hold'].hasValue()"
      - name: current-revision-moves
        expression: >-
          oldObject.?status.?currentRevision.orValue('') != '' &&
          {{ include "sluice.changed" (list "?status.?currentRevision") }}
  # Lays the step over a write to a Service or a route that a release is steering. No other object comes here.
  - name: steered.sluice.dev
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "sluice.webhook" (list $mutating "/mutate-workload") | nindent 4 }}
    rules: {{- include "sluice.steeredRules" . | nindent 6 }}
    matchConditions:
      - name: steered
        expression: {{ include "sluice.isSteered" "oldObject" | quote }}
      # The bypass can be taken off again while Sluice is down.
      - name: not-bypassed
        expression: {{ printf "%s && %s" $notBypassed (replace "object" "oldObject" $notBypassed) | quote }}
      - name: by-a-user
        expression: {{ quote $byUser }}
      - name: routing-or-marks-changed
        expression: >-
          {{- include "sluice.changed" (list "?spec" "metadata.?annotations" "metadata.?labels") | nindent 10 }}
  # Pins the Service of two StatefulSets that is deleted and made again. No Service waits for Sluice to be up.
  - name: new-services.sluice.dev
    failurePolicy: Ignore
    timeoutSeconds: 2
    {{- include "sluice.webhook" (list $mutating "/mutate-workload" "kube-system" $namespace) | nindent 4 }}
    rules:
      - {apiGroups: [""], resources: [services], apiVersions: [v1], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: has-a-selector
        expression: has(object.spec.selector)
      - name: not-bypassed
        expression: {{ quote $notBypassed }}
      - name: not-by-sluice
        expression: {{ quote $notBySluice }}
  # Takes Sluice off the managers of what it steers. An abort must not depend on that.
  - name: own-steering.sluice.dev
    failurePolicy: Ignore
    timeoutSeconds: 1
    {{- include "sluice.webhook" (list $mutating "/mutate-workload") | nindent 4 }}
    rules: {{- include "sluice.steeredRules" . | nindent 6 }}
    matchConditions:
      - name: by-sluice
        expression: {{ include "sluice.bySluice" . | quote }}
      - name: steered
        expression: {{ printf "%s || %s" (include "sluice.isSteered" "object") (include "sluice.isSteered" "oldObject") | quote }}
  # Gives a pod the copies of its revision's configuration. No pod waits for Sluice to be up, and no other pod comes here.
  - name: pods.sluice.dev
    failurePolicy: Ignore
    timeoutSeconds: 5
    {{- include "sluice.webhook" (list $mutating "/mutate-workload") | nindent 4 }}
    rules:
      - {apiGroups: [""], resources: [pods], apiVersions: [v1], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: stages-configuration
        expression: "object.metadata.?annotations[?'sluice.dev/config'].hasValue()"
  # Takes a release's extra pods out of an autoscaler's scale-up. It never blocks.
  - name: autoscaling.sluice.dev
    failurePolicy: Ignore
    timeoutSeconds: 3
    {{- include "sluice.webhook" (list $mutating "/mutate-scale" $namespace) | nindent 4 }}
    rules: {{- include "sluice.scaleRules" . | nindent 6 }}
    matchConditions:
      - name: by-an-autoscaler
        expression: >-
          request.userInfo.username in
          ['system:serviceaccount:kube-system:horizontal-pod-autoscaler', 'system:kube-controller-manager']
      - name: grows
        expression: object.?spec.?replicas.orValue(0) > oldObject.?spec.?replicas.orValue(0)
  - name: rollouts.sluice.dev
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "sluice.webhook" (list $mutating "/mutate-rollout") | nindent 4 }}
    {{- include "sluice.rollouts" (list "CREATE, UPDATE" "rollouts") | nindent 4 }}
    matchConditions:
      - name: by-a-user
        expression: {{ quote $byUser }}
      # A finalizer can be removed while Sluice is down.
      - name: not-just-finalizing
        expression: >-
          request.operation == 'CREATE' || !has(oldObject.metadata.deletionTimestamp) ||
          {{- $rolloutEdited | nindent 10 }}
  - name: rollout-status.sluice.dev
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "sluice.webhook" (list $mutating "/mutate-rollout") | nindent 4 }}
    {{- include "sluice.rollouts" (list "UPDATE" "rollouts/status") | nindent 4 }}
    matchConditions:
      - name: by-a-user
        expression: {{ quote $byUser }}
  {{- if .Values.crd.install }}
  # Records who has frozen. An incident must not wait for Sluice to be up.
  - name: freezes.sluice.dev
    failurePolicy: Ignore
    timeoutSeconds: 2
    {{- include "sluice.webhook" (list $mutating "/mutate-rollout") | nindent 4 }}
    rules:
      - {apiGroups: [sluice.dev], resources: [releasefreezes], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], scope: Cluster}
  {{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ include "sluice.clusterName" . }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
  annotations: {{- $leftAlone | nindent 4 }}
webhooks:
  - name: rollouts.sluice.dev
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "sluice.webhook" (list . "/validate-rollout") | nindent 4 }}
    {{- include "sluice.rollouts" (list "CREATE, UPDATE" "rollouts") | nindent 4 }}
    matchConditions:
      - name: by-a-user
        expression: {{ quote $byUser }}
      - name: created-or-edited
        expression: >-
          request.operation == 'CREATE' ||
          {{- $rolloutEdited | nindent 10 }}
  # Says what deleting a Rollout mid-release does to the candidate. It never blocks.
  - name: rollout-deletion.sluice.dev
    failurePolicy: Ignore
    timeoutSeconds: 2
    {{- include "sluice.webhook" (list . "/validate-rollout") | nindent 4 }}
    {{- include "sluice.rollouts" (list "DELETE" "rollouts") | nindent 4 }}
    matchConditions:
      - name: releasing
        expression: oldObject.?status.?phase.orValue('') == 'Progressing'
      - name: not-guarded
        expression: {{ printf "!(%s)" $guarded | quote }}
  # Deleting such a Rollout would take its workload out from under its approvers, or its enforced policy.
  - name: guarded-deletion.sluice.dev
    failurePolicy: Fail
    timeoutSeconds: 10
    {{- include "sluice.webhook" (list . "/validate-rollout") | nindent 4 }}
    {{- include "sluice.rollouts" (list "DELETE" "rollouts") | nindent 4 }}
    matchConditions:
      - name: guarded
        expression: {{ quote $guarded }}
      - name: not-by-sluice
        expression: {{ quote $notBySluice }}
  {{- if .Values.crd.install }}
  # One that gets in while Sluice is down holds its releases, and says why.
  - name: policies.sluice.dev
    failurePolicy: Ignore
    timeoutSeconds: 5
    {{- include "sluice.webhook" (list . "/validate-rollout") | nindent 4 }}
    rules:
      - {apiGroups: [sluice.dev], resources: [releasepolicies], apiVersions: [v1alpha1], operations: [CREATE, UPDATE], scope: Cluster}
  {{- end }}
