apiVersion: v1
kind: Service
metadata:
  name: dns
spec:
  ports:
  - {name: tcp, port: 53, protocol: TCP}
  - {name: udp, port: 53, protocol: UDP}
