{{- range $name, $service := .Values.services }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
stringData:
  password: {{ $service.password | quote }}
  token: {{ randAlphaNum 32 | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
data:
  url: {{ printf "postgres://app:%s@db/%s" $service.password $name | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-{{ $name }}
  annotations:
    argocd.argoproj.io/sync-wave: {{ $service.wave | quote }}
spec:
  replicas: 0
  selector:
    matchLabels: {app: {{ $.Release.Name }}-{{ $name }}}
  template:
    metadata:
      labels: {app: {{ $.Release.Name }}-{{ $name }}}
    spec:
      containers:
        - name: app
          image: app:{{ $service.tag }}
          envFrom:
            - secretRef: {name: {{ $.Release.Name }}-{{ $name }}}
            - configMapRef: {name: {{ $.Release.Name }}-{{ $name }}}
{{- end }}
