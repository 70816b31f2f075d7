{{- if .Values.watchNamespaces }}
{{- $name := printf "%s-rights-guard" (include "sluice.clusterName" .) -}}
# Deleting a watched namespace deletes Sluice's rights in it, and Sluice needs them to take its finalizer off the Rollouts
# there. So the rights go last. Kubernetes tries again by itself.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: rollouts.kruise.io/v1beta1, kind: Rollout}
  matchConstraints:
    resourceRules:
      - {operations: [DELETE], apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [roles, rolebindings]}
    {{- include "sluice.namespaces" (list .) | nindent 4 }}
    objectSelector:
      matchLabels: {app.kubernetes.io/name: sluice}
  validations:
    - expression: "!has(namespaceObject.metadata.deletionTimestamp)"
      message: Sluice keeps its rights in this namespace until the Rollouts in it have gone.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels: {{- include "sluice.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  # The policy is asked once for each Rollout in the namespace, and not at all when there is none.
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
  validationActions: [Deny]
{{- end }}
