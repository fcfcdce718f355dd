# The workers. Kafka and Redis are yours. Push the image of deploy/Dockerfile, name it below, then:
#
#   kubectl create secret generic masterystream \
#     --from-literal=MASTERYSTREAM_KAFKA=kafka:9092 \
#     --from-literal=MASTERYSTREAM_REDIS=redis://redis:6379 \
#     --from-literal=MASTERYSTREAM_HTTP_TOKEN=$(openssl rand -hex 16)
#   kubectl apply -f deploy/kubernetes.yaml
#
# Any other setting goes in the same secret. Give the catalog with `masterystream apply`, or mount it.
# Prometheus scrapes each pod's /metrics on the port named http, which needs no token.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: masterystream
spec:
  replicas: 2 # at most one for each partition does any work
  minReadySeconds: 30 # for a new pod to open its partitions before a rollout moves them again
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: masterystream}
  template:
    metadata:
      labels: {app.kubernetes.io/name: masterystream}
    spec:
      automountServiceAccountToken: false
      # Or a Service named masterystream-http would set MASTERYSTREAM_HTTP_PORT to its URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: registry.example.com/masterystream:0.1.0
          envFrom:
            - secretRef: {name: masterystream}
          ports:
            - {name: http, containerPort: 6066}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi} # keep it well above MASTERYSTREAM_CACHE_MB
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          startupProbe: # leaves time to compile, on a CPU unlike the one that built the image
            httpGet: {path: /health/live, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /health/live, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          # Not /health/ready, which an outage or a rebalance fails on every pod at once. Any pod serves any
          # student whatever its own partitions do, and takes answers without Redis and reads without Kafka.
          readinessProbe:
            httpGet: {path: /health/live, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
---
apiVersion: v1
kind: Service
metadata:
  name: masterystream
spec:
  selector: {app.kubernetes.io/name: masterystream}
  ports:
    - {name: http, port: 6066, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: masterystream
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: masterystream}
