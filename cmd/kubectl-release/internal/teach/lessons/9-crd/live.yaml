apiVersion: lessons.example.com/v1
kind: Database
metadata:
  name: shop
  generation: 1
spec:
  replicas: 1
