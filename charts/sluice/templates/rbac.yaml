{{- $name := include "sluice.clusterName" . }}
{{- $account := .Values.rollout.fullname -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "sluice.metadata" (list . $account) | nindent 2 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- include "sluice.grantReleases" (dict "root" . "account" $account "name" (print $name ":releases")) }}
{{- include "sluice.grant" (dict "root" . "account" $account "name" (print $name ":cluster") "rules" (include "sluice.clusterRules" .)) }}
{{- include "sluice.grant" (dict "root" . "account" $account "name" "sluice" "namespace" (include "sluice.namespace" .) "rules" (include "sluice.ownNamespaceRules" .)) }}
{{- if .Values.crd.install }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:view
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [rollouts.kruise.io]
    resources: [rollouts, rollouts/status, trafficroutings]
    verbs: [get, list, watch]
  - apiGroups: [sluice.dev]
    resources: [releasepolicies, releasefreezes]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:edit
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [rollouts.kruise.io]
    resources: [rollouts, trafficroutings]
    verbs: [create, patch, update, delete, deletecollection]
  # kubectl-kruise approves a step by writing the status.
  - apiGroups: [rollouts.kruise.io]
    resources: [rollouts/status]
    verbs: [patch, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice:admin
  labels:
    {{- include "sluice.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  # The webhooks let `sluice cleanup` pass only for those who have this.
  - apiGroups: [rollouts.kruise.io]
    resources: [rollouts/finalizers]
    verbs: [update]
  # It also withdraws the route of a TrafficRouting.
  - apiGroups: [rollouts.kruise.io]
    resources: [trafficroutings/status]
    verbs: [patch]
  # Strict clusters ask for this when it hands a ReplicaSet over.
  - apiGroups: [apps]
    resources: [deployments/finalizers]
    verbs: [update]
---
# Bind it in a namespace. Verbs are annotations, so an approver must also be able to patch.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-approver
  labels: {{- include "sluice.labels" . | nindent 4 }}
rules:
  - apiGroups: [rollouts.kruise.io]
    resources: [rollouts]
    verbs: [get, list, watch, patch, approve]
---
# Bind it for the whole cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: sluice-freezer
  labels: {{- include "sluice.labels" . | nindent 4 }}
rules:
  - apiGroups: [sluice.dev]
    resources: [releasefreezes]
    verbs: [get, list, watch, create, patch, update, delete]
{{- end }}
