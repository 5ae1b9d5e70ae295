spec:
  replicas: 0
  template:
    spec:
      containers:
      - name: mesh
        image: envoyproxy/envoy:v1.31.0
