apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  added: new
  changed: new
  edited: mine
  erased: mine
  same: mine
