kubectl apply -f v1.yaml
kubectl patch configmap settings --patch '{"data": {"edited": "by-hand", "erased": null, "foreign": "by-hand"}}'
# The object is now as in live.yaml.
kubectl apply -f v2.yaml
kubectl get configmap settings -o jsonpath='{.data}'
#> {"added":"new","changed":"new","edited":"mine","erased":"mine","foreign":"by-hand","same":"mine"}
kubectl delete -f v2.yaml
