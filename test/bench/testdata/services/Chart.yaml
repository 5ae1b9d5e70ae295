apiVersion: v2
name: services
description: A Secret, a ConfigMap and a Deployment with no pods for each entry of .Values.services.
version: 1.0.0
