apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  color: {{ .Values.color }}
  size: {{ .Values.size }}
  logLevel: {{ .Values.log.level }}
