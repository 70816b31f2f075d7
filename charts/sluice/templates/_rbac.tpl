{{/* What running releases takes, in every watched namespace. */}}
{{- define "sluice.releaseRules" -}}
- apiGroups: [rollouts.kruise.io]
  resources: [rollouts]
  # It makes and deletes only those of workloads with the policy label.
  verbs: [get, list, watch, create, patch, update, delete]
- apiGroups: [rollouts.kruise.io]
  resources: [rollouts/status, trafficroutings/status]
  verbs: [patch, update]
- apiGroups: [rollouts.kruise.io]
  resources: [trafficroutings]
  verbs: [get, list, watch, patch]
- apiGroups: [apps]
  resources: [deployments, replicasets]
  verbs: [get, list, watch, create, patch, delete]
# A ReplicaSet blocks the deletion of its Deployment, which strict clusters allow only with this.
- apiGroups: [apps]
  resources: [deployments/finalizers]
  verbs: [update]
{{ include "sluice.workloadRights" . }}
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch, create, patch, delete]
# For the copies of staged configuration.
- apiGroups: [""]
  resources: [configmaps{{ if .Values.stageSecrets }}, secrets{{ end }}]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [get, list, watch]
{{ include "sluice.routeRules" . }}
# For telling how much of an autoscaler's scale-up is due to a release's extra pods.
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [list]
- apiGroups: [metrics.k8s.io]
  resources: [pods]
  verbs: [list]
- apiGroups: [batch]
  resources: [cronjobs]
  verbs: [get]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, delete]
# An AWS ALB says only in an Event that it has refused a change.
- apiGroups: [""]
  resources: [events]
  verbs: [create, list, watch]
# For noticing what protects the stable Service and not the canary Service.
- apiGroups: [gateway.networking.k8s.io]
  resources: [backendtlspolicies]
  verbs: [list, watch]
- apiGroups: [networking.gke.io]
  resources: [gcpbackendpolicies]
  verbs: [list, watch]
- apiGroups: [apisix.apache.org]
  resources: [apisixupstreams]
  verbs: [get, list, watch]
{{- with .Values.rbac.extraRules }}
{{ toYaml . }}
{{- end }}
{{- end }}

{{- define "sluice.routeRules" -}}
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [gateway.networking.k8s.io]
  resources: [httproutes, grpcroutes]
  verbs: [get, list, watch, patch]
- apiGroups: [gateway.networking.k8s.io]
  resources: [gateways]
  verbs: [get, list, watch]
- apiGroups: [networking.istio.io]
  resources: [virtualservices, destinationrules]
  verbs: [get, list, watch, patch]
- apiGroups: [traefik.io]
  resources: [traefikservices]
  verbs: [get, list, watch, patch]
- apiGroups: [projectcontour.io]
  resources: [httpproxies]
  verbs: [get, list, watch, patch]
- apiGroups: [apisix.apache.org]
  resources: [apisixroutes]
  verbs: [get, list, watch, patch]
{{- end }}

{{/*
A Role and its binding, or without a namespace a ClusterRole and its binding.
Takes a dict of root, name, namespace, account, rules and annotations.
*/}}
{{- define "sluice.grant" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "sluice.labels" .root | fromYaml) }}
{{- $metadata = merge $metadata (pick . "namespace" "annotations") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
  - kind: ServiceAccount
    namespace: {{ include "sluice.namespace" .root | quote }}
    name: {{ .account | quote }}
{{- end }}

{{/* Grants the release rules, cluster-wide or in each watched namespace. Takes root, name, account and annotations. */}}
{{- define "sluice.grantReleases" }}
{{- $grant := merge (dict "rules" (include "sluice.releaseRules" .root)) . }}
{{- range .root.Values.watchNamespaces }}
{{- include "sluice.grant" (merge (dict "namespace" .) $grant) }}
{{- else }}
{{- include "sluice.grant" $grant }}
{{- end }}
{{- end }}

{{- define "sluice.clusterRules" -}}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "sluice.mutatingName" . }}, {{ include "sluice.clusterName" . }}]
  verbs: [get, list, watch, update]
# The mutating configuration had this name in format 1.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [{{ include "sluice.clusterName" . }}]
  verbs: [delete]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [rollouts.rollouts.kruise.io]
  verbs: [get, list, watch]
{{- if .Values.crd.install }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions, customresourcedefinitions/status]
  resourceNames: [rollouts.rollouts.kruise.io]
  verbs: [patch, update]
{{- end }}
- apiGroups: [gateway.networking.k8s.io]
  resources: [gatewayclasses]
  verbs: [get, list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingressclasses]
  verbs: [get, list, watch]
- apiGroups: [sluice.dev]
  resources: [releasepolicies, releasefreezes]
  verbs: [get, list, watch]
# A policy is enforced by the labels of namespaces.
- apiGroups: [""]
  resources: [namespaces]
  verbs: [get, list, watch]
# For asking whether someone may approve.
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}

{{/* Kubernetes cannot limit `create` to a name. */}}
{{- define "sluice.leaseRules" -}}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, list, watch, create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [sluice]
  verbs: [update]
{{- end }}

{{- define "sluice.ownNamespaceRules" -}}
- apiGroups: [""]
  resources: [configmaps, secrets]
  verbs: [get, list, watch]
{{ include "sluice.leaseRules" . }}
{{- if or .Values.stageSecrets (not .Values.certificate.externalSecret) }}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
{{- end }}
{{- if not .Values.certificate.externalSecret }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [sluice-webhook-certs]
  verbs: [update]
{{- end }}
{{- if (.Values.dashboard).enabled }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [sluice-dashboard-key]
  verbs: [update]
{{- end }}
{{- end }}

{{- define "sluice.uninstallRules" -}}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "sluice.mutatingName" . }}, {{ include "sluice.clusterName" . }}]
  verbs: [get, delete]
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingadmissionpolicybindings]
  resourceNames: [{{ include "sluice.holdPolicyName" . }}]
  verbs: [get, delete]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [rollouts.rollouts.kruise.io]
  verbs: [get]
{{- if .Values.crd.install }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions, customresourcedefinitions/status]
  resourceNames: [rollouts.rollouts.kruise.io]
  verbs: [patch]
# Conversion ends for every Rollout, watched or not, so none may still depend on it.
- apiGroups: [rollouts.kruise.io]
  resources: [rollouts]
  verbs: [get, list, patch]
{{- end }}
{{- end }}

{{/* Stopping the controller, and taking its place. */}}
{{- define "sluice.uninstallOwnNamespaceRules" -}}
- apiGroups: [apps]
  resources: [deployments]
  verbs: [list]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [{{ .Values.rollout.fullname | quote }}]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [kruise-rollout-configuration]
  verbs: [get]
{{ include "sluice.leaseRules" . }}
{{- end }}
