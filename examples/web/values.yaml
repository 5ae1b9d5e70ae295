# The text of the page.
message: Hello

image:
  repository: nginx
  tag: 1.27-alpine

replicas: 2

rollout:
  # Each is a number of pods, or a percentage of replicas.
  maxSurge: 25%
  maxUnavailable: 25%
  # How long a new pod must be ready before it counts as available.
  minReadySeconds: 0

resources: {}
