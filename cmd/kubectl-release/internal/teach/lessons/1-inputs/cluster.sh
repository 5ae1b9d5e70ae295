kubectl apply -f v1.yaml
kubectl patch configmap settings --patch '{"data": {"owner": "ann"}}'
# The object is now as in live.yaml.
kubectl apply view-last-applied configmap/settings
#> size: small
kubectl apply -f v2.yaml
kubectl get configmap settings -o jsonpath='{.data}'
#> {"color":"green","owner":"ann"}
kubectl delete -f v2.yaml
