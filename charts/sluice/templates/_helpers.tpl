{{- define "sluice.namespace" -}}
{{ .Values.installation.namespace | default .Release.Namespace }}
{{- end }}

{{/* The name of objects outside any namespace. The controller derives the same one. */}}
{{- define "sluice.clusterName" -}}
sluice-{{ include "sluice.namespace" . }}
{{- end }}

{{/* The API server calls mutating webhooks in the order of these names, and Sluice must see what the others did. */}}
{{- define "sluice.mutatingName" -}}
zzz-{{ include "sluice.clusterName" . }}
{{- end }}

{{- define "sluice.holdPolicyName" -}}
{{ include "sluice.namespace" . }}.hold.sluice.dev
{{- end }}

{{- define "sluice.labels" -}}
app.kubernetes.io/name: sluice
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "sluice.selector" -}}
app.kubernetes.io/name: sluice
app.kubernetes.io/component: controller
{{- end }}

{{/* Takes the root and a name. */}}
{{- define "sluice.metadata" -}}
name: {{ index . 1 | quote }}
namespace: {{ include "sluice.namespace" (first .) | quote }}
labels: {{- include "sluice.labels" (first .) | nindent 2 }}
{{- end }}

{{/* Takes the root and a path. It has no caBundle: that is the controller's field, and survives upgrades. */}}
{{- define "sluice.clientConfig" -}}
service:
  namespace: {{ include "sluice.namespace" (first .) | quote }}
  name: sluice-webhook
  port: {{ (first .).Values.service.port | int }}
  path: {{ index . 1 }}
{{- end }}

{{- define "sluice.metricsPort" -}}
{{ .Values.rollout.metricsBindAddr | splitList ":" | last | default .Values.rollout.healthBindPort | int }}
{{- end }}

{{- define "sluice.logLevel" -}}
{{- $level := toString .Values.rollout.log.level }}
{{- if regexMatch "^[a-z]+$" $level }}{{ $level }}{{ else if ge (int $level) 5 }}debug{{ else }}info{{ end }}
{{- end }}

{{/* What the controller's pods and the uninstall hook's have in common. */}}
{{- define "sluice.pod" -}}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "sluice.container" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
image: {{ printf "%s:%v" .Values.image.repository (kindIs "float64" $tag | ternary (int64 $tag) $tag) | quote }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources: {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}
