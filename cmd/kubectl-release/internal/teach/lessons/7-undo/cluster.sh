kubectl apply -f v1.yaml
kubectl rollout status deployment/web
kubectl apply -f v2.yaml
kubectl rollout status deployment/web
kubectl rollout undo deployment/web
# The object is now as in live.yaml.
kubectl apply view-last-applied deployment/web
#> name: metrics
kubectl apply -f v2.yaml
kubectl get deployment web -o jsonpath='{.spec.replicas} replicas of: {.spec.template.spec.containers[*].name}.'
#> 1 replicas of: app metrics logs.
kubectl delete -f v2.yaml
