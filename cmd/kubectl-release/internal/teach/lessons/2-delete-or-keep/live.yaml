apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  changed: old
  dropped: mine
  edited: by-hand
  foreign: by-hand
  same: mine
