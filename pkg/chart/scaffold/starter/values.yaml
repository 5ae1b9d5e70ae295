# Defaults for <CHARTNAME>. Override them with -f or --set.

# Not used while autoscaling is enabled.
replicaCount: 1

image:
  repository: nginxinc/nginx-unprivileged
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

containerPort: 8080
# Pods count as available once this path answers.
healthPath: /

# Environment variables. A change here replaces the pods.
env: {}

# How far a rollout may go above replicaCount, and how far availability may fall below it.
rollingUpdate:
  maxSurge: 25%
  maxUnavailable: 0

service:
  type: ClusterIP
  port: 80

ingress:
  enabled: false
  className: ""
  annotations: {}
  host: app.example.com
  # The name of a Secret with the certificate for host.
  tlsSecret: ""

autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 10
  # A share of resources.requests.cpu.
  targetCPUUtilizationPercentage: 80

resources:
  requests:
    cpu: 10m
    memory: 32Mi

securityContext:
  allowPrivilegeEscalation: false
  runAsNonRoot: true
  capabilities:
    drop: [ALL]
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# Replaces the name that all objects get.
fullnameOverride: ""
