apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  changed: old
  dropped: mine
  edited: mine
  erased: mine
  same: mine
