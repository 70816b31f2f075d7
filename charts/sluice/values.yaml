# Where Kruise Rollout's chart has a value for the same thing, it has the same name here.
# `npm run generate` makes docs/values.md from the comment above each value.

installation:
  # Where Sluice runs and reads its ConfigMaps and Secrets. Empty means the release's namespace.
  namespace: ''
  # Create that namespace, unless it is the release's own.
  createNamespace: true

# The namespaces whose Rollouts Sluice runs; empty means all. With a list, Sluice gets a Role in each and no
# access to workloads elsewhere. The namespaces must exist.
watchNamespaces: []

crd:
  # The Rollout CRD, and the admission policy and user roles that go with it. A cluster has one of each, so
  # turn this off for a second installation.
  install: true

image:
  # Where you pushed the image.
  repository: sluice
  # Empty means the chart's appVersion.
  tag: ''
  # Always, IfNotPresent or Never.
  pullPolicy: IfNotPresent
# Secrets for a private registry, each as {name}.
imagePullSecrets: []

# Every replica serves the webhooks. One, the leader, runs the releases.
replicaCount: 2

# For each pod. There is no CPU limit: throttling would slow every update that passes through the webhook.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 1Gi

rollout:
  # The name of the Deployment and the service account.
  fullname: sluice
  # Accepted so that a Kruise install command works unchanged. Sluice has no feature gates.
  featureGates: ''
  # The port of /healthz, /readyz and /metrics.
  healthBindPort: 8081
  # host:port or :port, to serve /metrics there and not on the health port.
  metricsBindAddr: ''
  log:
    # debug, info, warn or error. Of Kruise's numbers, 5 and above mean debug, and the rest info.
    level: info
  webhook:
    # The pods' webhook port, which the API server must be able to reach.
    port: 9876
    # Requirements ({key, operator, values}) on a workload's labels. Changes to other workloads are never held.
    objectSelector: []

service:
  # The port on which the API server calls the webhooks.
  port: 443

certificate:
  # Sluice makes its own certificate, and replaces it after two thirds of this time.
  lifetimeSeconds: 31536000
  # A Secret to serve instead, such as one from cert-manager. It needs tls.crt and tls.key for the DNS name
  # sluice-webhook.<namespace>.svc. Sluice only reads it, and copies its ca.crt into the CA bundles.
  externalSecret: ''

leaderElection:
  # How long a leader that has gone silent is waited for. One that shuts down hands over at once.
  leaseSeconds: 15
  # How long after its last renewal a leader may still write. Less than leaseSeconds.
  renewDeadlineSeconds: 10
  # The time between renewals. Less than renewDeadlineSeconds.
  renewEverySeconds: 2

# How long a terminating pod goes on answering, while the API server learns that it is leaving.
shutdownDelaySeconds: 5

lua:
  # Scripts for routers, metric sources and notifiers: each key of the ConfigMap kruise-rollout-configuration, with its Lua source. While this
  # is empty the chart leaves that ConfigMap alone, so that you can make it yourself.
  providers: {}

# Metric sources and webhooks, by the name that checks use.
metricSources: {}
# Checks that Rollouts may name, beside the built-in ones.
checkTemplates: {}
# Chat and JSON endpoints, by the name that notifications use.
notifiers: {}

# Environment variables for the controller, as in a container. Checks and notices follow HTTP_PROXY, HTTPS_PROXY and NO_PROXY.
env: []

# Lets a Rollout stage Secrets with spec.stageConfig.secrets. Sluice may then read, make and delete Secrets in the
# watched namespaces.
stageSecrets: false

rbac:
  # More rules for the controller, such as for a kind that one of your Lua providers steers.
  extraRules: []

serviceAccount:
  # For the controller's service account.
  annotations: {}

dashboard:
  # Run the shared dashboard, as the Deployment and the Service sluice-dashboard.
  enabled: false
  # Where people open it, such as https://sluice.example.com. Notices link there. Empty means only through a port-forward.
  url: ''
  # How long a session lasts at most.
  sessionSeconds: 28800
  oidc:
    # An OIDC provider that the API server trusts. Empty means that people sign in with a Kubernetes token.
    issuer: ''
    # A client whose ID tokens the API server accepts.
    clientId: ''
    # That client's secret, as {secretName, key} in Sluice's namespace. Empty for a public client.
    clientSecret: {}
    # The CA of the provider's certificate if it is a private one, as {secretName, key}.
    ca: {}
    # What to ask for besides openid. Some providers name a person's groups only under the scope groups.
    scopes: [email, profile]
    # Take no pasted tokens.
    only: false
  # Any replica serves any session.
  replicaCount: 2
  # For each of its pods.
  resources:
    requests:
      cpu: 50m
      memory: 128Mi
    limits:
      memory: 1Gi
  # Environment variables, as in a container. Requests to the provider follow HTTPS_PROXY and NO_PROXY.
  env: []
  # For its pods.
  podAnnotations: {}
  # For its pods.
  podLabels: {}

serviceMonitor:
  # Create a ServiceMonitor. It needs the Prometheus Operator's CRDs.
  enabled: false
  # The time between scrapes.
  interval: 30s
  # For the ServiceMonitor, so that your Prometheus selects it.
  labels: {}

prometheusRule:
  # Create a PrometheusRule with Sluice's alerts. It needs the Prometheus Operator's CRDs, and a scrape such as the ServiceMonitor's.
  enabled: false
  # For the PrometheusRule, so that your Prometheus selects it.
  labels: {}
  # Added to every alert, so that Alertmanager can route it.
  alertLabels: {}
  # How long a step may wait for approval before that is an alert.
  approvalWaitSeconds: 14400
  # The names of alerts to leave out.
  disabled: []

grafanaDashboard:
  # Create a ConfigMap with a board, for the sidecar of Grafana's chart to find.
  enabled: false
  # Where that sidecar looks. Empty means Sluice's namespace.
  namespace: ''
  # For the ConfigMap. It has the label grafana_dashboard: "1" anyway.
  labels: {}
  # For the ConfigMap, such as the one that names a folder.
  annotations: {}

# For the controller's pods.
podAnnotations: {}
# For the controller's pods.
podLabels: {}
# For all of the chart's pods.
priorityClassName: ''
# For all of the chart's pods.
nodeSelector: {}
# For all of the chart's pods.
tolerations: []
# For all of the chart's pods. The dashboard's take only nodeAffinity.
affinity: {}
