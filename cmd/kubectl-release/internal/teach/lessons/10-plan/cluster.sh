kubectl release install web v1.yaml
kubectl patch configmap settings --patch '{"data": {"color": "red"}}'
kubectl release diff web v2.yaml --out mine.json || echo "there are differences"
#> - ConfigMap/old
#> at most 5, at least 3 available
#> ! data.color
kubectl release upgrade web v2.yaml --plan mine.json
kubectl release uninstall web
