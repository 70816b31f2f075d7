{{- $templates := .Files.Get "files/check-templates.yaml" | fromYaml }}
{{- range $name, $template := .Values.checkTemplates }}
{{- $_ := set $templates $name $template }}
{{- end }}
{{- $catalog := set (pick .Values "metricSources" "notifiers" "stageSecrets") "checkTemplates" $templates }}
{{- if and (.Values.dashboard).enabled (.Values.dashboard).url }}
{{- $_ := set $catalog "dashboardUrl" .Values.dashboard.url }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "sluice.metadata" (list . "sluice-catalog") | nindent 2 }}
data:
  catalog.json: {{ $catalog | toJson | quote }}
{{- with .Values.lua.providers }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "sluice.metadata" (list $ "kruise-rollout-configuration") | nindent 2 }}
data: {{ toJson . }}
{{- end }}
{{- if not .Values.certificate.externalSecret }}
---
# The controller fills this in. It is part of the release so that the key goes when Sluice does.
apiVersion: v1
kind: Secret
metadata: {{- include "sluice.metadata" (list . "sluice-webhook-certs") | nindent 2 }}
type: Opaque
{{- end }}
