apiVersion: lessons.example.com/v1
kind: Database
metadata:
  name: shop
spec:
  replicas: 1
