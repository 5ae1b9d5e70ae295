apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
    spec:
      containers:
      - name: app
        image: busybox:1.37
        args: [sleep, 1d]
        env:
        - {name: LOG, value: info}
        - {name: MODE, value: slow}
