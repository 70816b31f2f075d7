# Two StatefulSets that take turns behind one Service. Change the image of the idle one, or of both, to start a release.
apiVersion: rollouts.kruise.io/v1beta1
kind: Rollout
metadata: { name: web }
spec:
  workloadRef: { apiVersion: apps/v1, kind: StatefulSet, name: blue }
  strategy:
    blueGreen:
      twin: green
      steps: [{ replicas: 100% }]
      trafficRoutings: [{ service: web }]
---
apiVersion: v1
kind: Service
metadata: { name: web }
spec:
  selector: { app: web }
  ports: [{ name: http, port: 80, targetPort: 8080 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: blue }
spec:
  replicas: 2
  serviceName: blue
  selector: { matchLabels: { app: web, color: blue } }
  template:
    metadata: { labels: { app: web, color: blue } }
    spec:
      containers: [{ name: app, image: example/app:v1, ports: [{ containerPort: 8080 }] }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: green }
spec:
  replicas: 2
  serviceName: green
  selector: { matchLabels: { app: web, color: green } }
  template:
    metadata: { labels: { app: web, color: green } }
    spec:
      containers: [{ name: app, image: example/app:v1, ports: [{ containerPort: 8080 }] }]
