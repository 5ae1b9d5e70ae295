kubectl apply -f v1.yaml
kubectl patch deployment web --patch-file by-hand.yaml
# The object is now as in live.yaml.
kubectl apply -f v2.yaml
kubectl get deployment web -o jsonpath='{..containers[0].args} {..containers[0].env[*].name}.'
#> ["sleep","7d"] TRACE LOG.

# kubectl apply mixes up the two ports.
kubectl apply -f tcp.yaml
kubectl apply -f both.yaml
kubectl get service dns -o jsonpath='ports: {.spec.ports[*].protocol}.'
#> ports: TCP.
kubectl delete -f v2.yaml -f both.yaml
