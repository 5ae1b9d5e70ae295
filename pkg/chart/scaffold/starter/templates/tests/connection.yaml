apiVersion: v1
kind: Pod
metadata:
  name: {{ include "<CHARTNAME>.fullname" . }}-test
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  containers:
    - name: fetch
      image: busybox:1.37
      command: [wget, -qO-, "http://{{ include "<CHARTNAME>.fullname" . }}:{{ .Values.service.port }}{{ .Values.healthPath }}"]
