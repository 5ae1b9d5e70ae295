spec:
  template:
    spec:
      containers:
      - name: app
        image: nginx:1.28
