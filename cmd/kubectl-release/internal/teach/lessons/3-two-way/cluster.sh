kubectl apply -f v1.yaml
kubectl patch deployment web --patch-file by-hand.yaml
# The object is now as in live.yaml.
kubectl apply -f v2.yaml
kubectl get deployment web -o jsonpath='{.spec.replicas} replicas of: {.spec.template.spec.containers[*].name}.'
#> 3 replicas of: mesh app.

# The same again, with only the difference between v1.yaml and v2.yaml.
kubectl apply -f v1.yaml
kubectl patch deployment web --patch-file by-hand.yaml
kubectl patch deployment web --type merge --patch-file two-way.yaml
kubectl get deployment web -o jsonpath='{.spec.replicas} replicas of: {.spec.template.spec.containers[*].name}.'
#> 0 replicas of: app.
kubectl delete -f v2.yaml
