kubectl create -f v1.yaml
kubectl get configmap settings -o jsonpath='annotations: {.metadata.annotations}.'
#> annotations: .
kubectl apply -f v2.yaml
#> is missing the kubectl.kubernetes.io/last-applied-configuration annotation
kubectl get configmap settings -o jsonpath='{.data}'
#> {"color":"green","size":"small"}

# A replace drops the key, and the annotation with it.
kubectl replace -f v2.yaml
kubectl get configmap settings -o jsonpath='{.data}, annotations: {.metadata.annotations}.'
#> {"color":"green"}, annotations: .
kubectl delete -f v2.yaml
