{{- /* `helm upgrade --reuse-values` leaves out the defaults that an earlier chart did not have, so they stand here too. */}}
{{- $rule := .Values.prometheusRule | default dict }}
{{- $board := .Values.grafanaDashboard | default dict }}
{{- $namespace := include "sluice.namespace" . }}
{{- $labels := include "sluice.labels" . | fromYaml }}
{{- if $rule.enabled }}
{{- $wait := $rule.approvalWaitSeconds | default 14400 | int | toString }}
{{- $alerts := .Files.Get "files/alerts.yaml" | replace "INSTALLATION" $namespace | replace "APPROVAL_WAIT_SECONDS" $wait | fromYamlArray }}
{{- $disabled := $rule.disabled | default list }}
{{- $names := list }}
{{- $kept := list }}
{{- range $alerts }}
{{- $names = append $names .alert }}
{{- $_ := set . "labels" (merge (dict) ($rule.alertLabels | default dict) .labels) }}
{{- if not (has .alert $disabled) }}
{{- $kept = append $kept . }}
{{- end }}
{{- end }}
{{- range $disabled }}
{{- if not (has . $names) }}
{{- fail (printf "prometheusRule.disabled: there is no alert %q; use one of %s" . (join ", " $names)) }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ .Values.rollout.fullname | quote }}
  namespace: {{ $namespace | quote }}
  labels: {{- merge (dict) ($rule.labels | default dict) $labels | toYaml | nindent 4 }}
spec:
  groups:
    - name: sluice
      rules: {{- toYaml $kept | nindent 8 }}
{{- end }}
{{- if $board.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: sluice-board
  namespace: {{ $board.namespace | default $namespace | quote }}
  labels: {{- merge (dict) ($board.labels | default dict) (dict "grafana_dashboard" "1") $labels | toYaml | nindent 4 }}
  {{- with $board.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  sluice.json: {{ .Files.Get "files/board.yaml" | fromYaml | toJson | quote }}
{{- end }}
