kubectl apply -f crd.yaml
kubectl wait -f crd.yaml --for=condition=Established
kubectl apply -f v1.yaml
# The object is now as in live.yaml.
kubectl apply -f v2.yaml
#> database.lessons.example.com/shop configured
kubectl get -f v2.yaml -o jsonpath='replicas: {.spec.replicas}, status: {.status}.'
#> replicas: 3, status: .
kubectl delete -f v2.yaml
kubectl release install shop v1.yaml --wait
#> no controller has answered
#> STATUS: deployed
kubectl release uninstall shop
kubectl delete -f crd.yaml
