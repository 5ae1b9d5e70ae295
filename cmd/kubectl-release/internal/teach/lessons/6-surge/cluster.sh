kubectl apply -f v1.yaml
kubectl rollout status deployment/web
kubectl apply -f v2.yaml
kubectl rollout status deployment/web
#> successfully rolled out

# With an image that does not exist, it stops at 4 pods (replicas + maxSurge), with 3 still available.
kubectl apply -f broken.yaml
kubectl wait deployment/web --for=jsonpath='{.status.replicas}'=4
kubectl get deployment web -o jsonpath='{.status.replicas} pods, {.status.availableReplicas} available'
#> 4 pods, 3 available
kubectl delete -f broken.yaml
