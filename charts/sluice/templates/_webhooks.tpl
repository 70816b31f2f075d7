{{/* What every entry has. Takes the root, a path, and any namespaces to skip. */}}
{{- define "sluice.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: None
matchPolicy: Equivalent
clientConfig: {{- include "sluice.clientConfig" . | nindent 2 }}
{{- /* A configuration under a new name would refuse every call until a new replica has given it the CA. */}}
{{- with (first .).inheritedBundle }}
  caBundle: {{ . }}
{{- end }}
{{ include "sluice.namespaces" (prepend (slice . 2) (first .)) }}
{{- end }}

{{/* Takes the root, and any namespaces to skip. */}}
{{- define "sluice.namespaces" -}}
{{- $root := first . -}}
{{- $skipped := rest . | uniq }}
{{- if or $root.Values.watchNamespaces $skipped -}}
namespaceSelector:
  matchExpressions:
    {{- with $root.Values.watchNamespaces }}
    - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
    {{- with $skipped }}
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson . }}}
    {{- end }}
{{- end }}
{{- end }}

{{/* Takes the root, and the operator for the label of a bound workload if that label matters. */}}
{{- define "sluice.workloadSelector" -}}
{{- $expressions := (first .).Values.rollout.webhook.objectSelector | default list }}
{{- range rest . }}
{{- $expressions = prepend $expressions (dict "key" "rollouts.kruise.io/workload-type" "operator" .) }}
{{- end }}
{{- with $expressions -}}
objectSelector:
  matchExpressions: {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes the operations and the resource. */}}
{{- define "sluice.rollouts" -}}
rules:
  - operations: [{{ first . }}]
    apiGroups: [rollouts.kruise.io]
    apiVersions: [v1beta1]
    resources: [{{ last . }}]
    scope: Namespaced
{{- end }}

{{/* CEL: whether one of the given paths differs between the old and the new object. */}}
{{- define "sluice.changed" -}}
{{- range $index, $path := . }}{{ if $index }} ||
{{ end }}object.{{ $path }} != oldObject.{{ $path }}{{ end }}
{{- end }}

{{/* CEL: whether `sluice cleanup` sent the request. It does the controller's job while no webhook answers. */}}
{{- define "sluice.byCleanup" -}}
request.?options.?fieldManager.orValue('') == 'sluice-cleanup' &&
authorizer.group('rollouts.kruise.io').resource('rollouts').subresource('finalizers').namespace(request.namespace).check('update').allowed()
{{- end }}

{{/* CEL: whether the controller sent the request. */}}
{{- define "sluice.bySluice" -}}
request.userInfo.username == 'system:serviceaccount:{{ include "sluice.namespace" . }}:{{ .Values.rollout.fullname }}'
{{- end }}

{{/* The kinds that a release may edit in place: Services, and every kind of route that Sluice has the right to patch. */}}
{{- define "sluice.steeredRules" -}}
- {apiGroups: [""], resources: [services], apiVersions: [v1], operations: [UPDATE], scope: Namespaced}
{{- range concat (include "sluice.routeRules" . | fromYamlArray) .Values.rbac.extraRules }}
{{- if and .resources (or (has "patch" .verbs) (has "*" .verbs)) }}
{{- $groups := has "*" .apiGroups | ternary (list "*") .apiGroups }}
{{- $resources := has "*" .resources | ternary (list "*") .resources }}
- {apiGroups: {{ toJson $groups }}, resources: {{ toJson $resources }}, apiVersions: ["*"], operations: [UPDATE], scope: Namespaced}
{{- end }}
{{- end }}
{{- end }}

{{/* CEL: whether a release is steering the given object, or it is the Service of two twins. */}}
{{- define "sluice.isSteered" -}}
{{ . }}.metadata.?annotations.orValue({}).exists(key, key in ['sluice.dev/pinned-by', 'sluice.dev/selector', 'sluice.dev/twins'] || key.startsWith('sluice.dev/steered-'))
{{- end }}
