apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  color: blue
  owner: ann
  size: small
