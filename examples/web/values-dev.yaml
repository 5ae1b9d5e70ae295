message: Hello from development

# One pod, replaced as fast as can be.
replicas: 1
rollout:
  maxUnavailable: 1
