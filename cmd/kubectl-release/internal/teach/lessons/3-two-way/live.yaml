apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 0
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: mesh
        image: envoyproxy/envoy:v1.31.0
      - name: app
        image: nginx:1.27
