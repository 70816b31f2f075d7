{{- if .Values.crd.install }}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
{{- $clientConfig := include "sluice.clientConfig" (list . "/convert") | fromYaml }}
{{- $webhook := dict "conversionReviewVersions" (list "v1") "clientConfig" $clientConfig }}
{{- $_ := set $crd.spec "conversion" (dict "strategy" "Webhook" "webhook" $webhook) }}
{{- /* Deleting the CRD would delete every Rollout. */}}
{{- $keep := dict "helm.sh/resource-policy" "keep" }}
{{- $_ := merge $crd.metadata (dict "annotations" $keep "labels" (include "sluice.labels" . | fromYaml)) }}
{{- toYaml $crd }}
{{- range list "policy" "freeze" "trafficrouting" }}
{{- $own := $.Files.Get (printf "files/%s-crd.yaml" .) | fromYaml }}
{{- $_ := merge $own.metadata (dict "annotations" $keep "labels" (include "sluice.labels" $ | fromYaml)) }}
---
{{ toYaml $own }}
{{- end }}
{{- end }}
