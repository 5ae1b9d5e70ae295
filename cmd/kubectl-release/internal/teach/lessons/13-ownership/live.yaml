apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  managedFields:
  - manager: helm
    operation: Apply
    fieldsV1: {"f:data": {"f:size": {}}}
  - manager: kubectl-patch
    operation: Update
    fieldsV1: {"f:data": {"f:color": {}}}
data:
  color: red
  size: small
