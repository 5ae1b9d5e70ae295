message: Hello from production

# A rollout keeps at least 6 pods available, and runs at most 10.
replicas: 8
rollout:
  minReadySeconds: 2

resources:
  requests: {cpu: 50m, memory: 32Mi}
  limits: {memory: 64Mi}
