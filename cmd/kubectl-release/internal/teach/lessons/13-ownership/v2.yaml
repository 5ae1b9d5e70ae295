apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  color: green
  size: large
