kubectl apply --server-side --field-manager=helm -f v1.yaml
kubectl patch configmap settings --patch '{"data": {"color": "red"}}'
# The object is now as in live.yaml.
kubectl apply --server-side --field-manager=helm -f v2.yaml || echo refused
#> conflict with "kubectl-patch"
kubectl apply --server-side --field-manager=helm -f v3.yaml
kubectl get configmap settings -o jsonpath='{.data}'
#> {"color":"red","size":"large"}
kubectl apply --server-side --field-manager=helm --force-conflicts -f v2.yaml
kubectl get configmap settings -o jsonpath='{.data}'
#> {"color":"green","size":"large"}
kubectl delete -f v2.yaml
