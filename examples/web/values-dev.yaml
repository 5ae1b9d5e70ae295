message: Hello from development

# One pod, replaced as quickly as possible.
replicas: 1
rollout:
  maxUnavailable: 1
