spec:
  template:
    spec:
      containers:
      - name: app
        args: [sleep, 1d, 2h]
        env:
        - {name: TRACE, value: all}
