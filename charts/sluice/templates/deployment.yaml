{{- $election := .Values.leaderElection }}
{{- if or (ge (int $election.renewEverySeconds) (int $election.renewDeadlineSeconds)) (ge (int $election.renewDeadlineSeconds) (int $election.leaseSeconds)) }}
{{- fail "leaderElection: renewEverySeconds must be less than renewDeadlineSeconds, and that than leaseSeconds" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "sluice.metadata" (list . .Values.rollout.fullname) | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount | int }}
  selector:
    matchLabels: {{- include "sluice.selector" . | nindent 6 }}
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      {{- $labels := merge (include "sluice.selector" . | fromYaml) (include "sluice.labels" . | fromYaml) }}
      labels: {{- merge $labels (dict "control-plane" .Values.rollout.fullname) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ .Values.rollout.fullname | quote }}
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 25 }}
      {{- include "sluice.pod" . | nindent 6 }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sluice.selector" $ | nindent 14 }}
        {{- end }}
      containers:
        - name: sluice
          {{- include "sluice.container" . | nindent 10 }}
          args:
            - controller
            - --namespace={{ include "sluice.namespace" . }}
            - --service-account={{ .Values.rollout.fullname }}
            {{- with .Values.watchNamespaces }}
            - --watch-namespaces={{ join "," . }}
            {{- end }}
            - --log-level={{ include "sluice.logLevel" . }}
            - --webhook-port={{ .Values.rollout.webhook.port | int }}
            - --health-port={{ .Values.rollout.healthBindPort | int }}
            {{- with .Values.rollout.metricsBindAddr }}
            - {{ print "--metrics-address=" . | quote }}
            {{- end }}
            {{- with .Values.certificate.externalSecret }}
            - {{ print "--external-certificate-secret=" . | quote }}
            {{- end }}
            {{- if (.Values.dashboard).enabled }}
            - --dashboard-key-secret=sluice-dashboard-key
            {{- end }}
            - --certificate-lifetime-seconds={{ .Values.certificate.lifetimeSeconds | int }}
            - --lease-seconds={{ $election.leaseSeconds | int }}
            - --renew-deadline-seconds={{ $election.renewDeadlineSeconds | int }}
            - --renew-every-seconds={{ $election.renewEverySeconds | int }}
            - --shutdown-delay-seconds={{ .Values.shutdownDelaySeconds | int }}
          {{- with .Values.env }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.rollout.webhook.port | int }}
            - name: health
              containerPort: {{ .Values.rollout.healthBindPort | int }}
            {{- if .Values.rollout.metricsBindAddr }}
            - name: metrics
              containerPort: {{ include "sluice.metricsPort" . }}
            {{- end }}
          # On a slow node the process can take minutes to load, and the liveness probe would end it first.
          startupProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 300
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "sluice.metadata" (list . .Values.rollout.fullname) | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "sluice.selector" . | nindent 6 }}
