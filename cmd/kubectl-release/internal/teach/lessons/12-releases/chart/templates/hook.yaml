apiVersion: v1
kind: ConfigMap
metadata:
  name: migrated
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
data:
  to: {{ .Values.color }}
