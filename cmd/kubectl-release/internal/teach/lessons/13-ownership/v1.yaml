apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  color: blue
  size: small
