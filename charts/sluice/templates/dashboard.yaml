{{- /* `helm upgrade --reuse-values` leaves out the defaults that an earlier chart did not have, so they stand here too. */}}
{{- $dashboard := .Values.dashboard | default dict }}
{{- if $dashboard.enabled }}
{{- $oidc := $dashboard.oidc | default dict }}
{{- $url := $dashboard.url | default "" }}
{{- if and $url (not (regexMatch "^(https://[^/?#@ ]+|http://(localhost|127\\.0\\.0\\.1|\\[::1\\])(:[0-9]+)?)/?$" $url)) }}
{{- fail "dashboard.url: people's tokens pass through it, so give https:// and a host of its own with no path, such as https://sluice.example.com" }}
{{- end }}
{{- if or $oidc.issuer $oidc.clientId $oidc.clientSecret $oidc.ca $oidc.only }}
{{- if not (and $oidc.issuer $oidc.clientId $url) }}
{{- fail "dashboard.oidc: give all of dashboard.oidc.issuer, dashboard.oidc.clientId and dashboard.url" }}
{{- end }}
{{- if not (hasPrefix "https://" $oidc.issuer) }}
{{- fail "dashboard.oidc.issuer: give the URL that the API server trusts, which starts with https://" }}
{{- end }}
{{- end }}
{{- /* Another name than the controller's, by which the uninstall hook and the ServiceMonitor find that. */}}
{{- $selector := dict "app.kubernetes.io/name" "sluice-dashboard" }}
{{- $labels := merge (dict) $selector (include "sluice.labels" . | fromYaml) }}
{{- $metadata := dict "name" "sluice-dashboard" "namespace" (include "sluice.namespace" .) "labels" $labels }}
{{- $resources := $dashboard.resources | default (fromYaml "{requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 1Gi}}") }}
{{- /* A rule that keeps the controller's pods apart must not make the dashboard's take their nodes. */}}
{{- $own := dict "resources" $resources "affinity" (pick (.Values.affinity | default dict) "nodeAffinity") }}
{{- $root := dict "Chart" .Chart "Values" (merge $own (omit .Values "resources" "affinity")) }}
# No role is bound to it, and its token is not mounted.
apiVersion: v1
kind: ServiceAccount
metadata: {{- toYaml $metadata | nindent 2 }}
automountServiceAccountToken: false
---
# The controller fills this in.
apiVersion: v1
kind: Secret
metadata: {{- merge (dict "name" "sluice-dashboard-key") $metadata | toYaml | nindent 2 }}
type: Opaque
---
apiVersion: v1
kind: Service
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  selector: {{- toYaml $selector | nindent 4 }}
  ports:
    - {name: http, port: 80, targetPort: 8080}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  replicas: {{ dig "replicaCount" 2 $dashboard | int }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $labels ($dashboard.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $dashboard.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: sluice-dashboard
      automountServiceAccountToken: false
      {{- include "sluice.pod" $root | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- toYaml $selector | nindent 14 }}
      containers:
        - name: dashboard
          {{- include "sluice.container" $root | nindent 10 }}
          args:
            - serve-dashboard
            - --api-server-ca-file=/etc/sluice/cluster-ca.crt
            - --key-file=/etc/sluice/key
            - --session-seconds={{ $dashboard.sessionSeconds | default 28800 | int }}
            {{- with $url }}
            - {{ print "--url=" . | quote }}
            {{- end }}
            {{- if $oidc.issuer }}
            - {{ print "--oidc-issuer=" $oidc.issuer | quote }}
            - {{ print "--oidc-client-id=" $oidc.clientId | quote }}
            - {{ print "--oidc-scopes=" (dig "scopes" (list "email" "profile") $oidc | join ",") | quote }}
            {{- end }}
            {{- if $oidc.clientSecret }}
            - --oidc-client-secret-file=/etc/sluice/oidc-client-secret
            {{- end }}
            {{- if $oidc.ca }}
            - --oidc-ca-file=/etc/sluice/oidc-ca.crt
            {{- end }}
            {{- if $oidc.only }}
            - --oidc-only
            {{- end }}
          {{- with $dashboard.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8080}
          volumeMounts:
            - {name: files, mountPath: /etc/sluice, readOnly: true}
          lifecycle:
            preStop:
              sleep: {seconds: {{ max 1 (min 25 .Values.shutdownDelaySeconds) }}}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
      volumes:
        - name: files
          projected:
            sources:
              - configMap:
                  name: kube-root-ca.crt
                  items: [{key: ca.crt, path: cluster-ca.crt}]
              - secret:
                  name: sluice-dashboard-key
                  items: [{key: key, path: key}]
              {{- $whole := "dashboard.oidc: give clientSecret and ca each as {secretName, key}" }}
              {{- range $path, $source := dict "oidc-client-secret" $oidc.clientSecret "oidc-ca.crt" $oidc.ca }}
              {{- with $source }}
              - secret:
                  name: {{ required $whole .secretName | quote }}
                  items: [{key: {{ required $whole .key | quote }}, path: {{ $path }}}]
              {{- end }}
              {{- end }}
{{- end }}
