kubectl release install web chart
kubectl release upgrade web chart --set color=green
kubectl release rollback web 1
#> is at revision 3
kubectl get secrets --selector owner=helm
#> sh.helm.release.v1.web.v3
kubectl get configmap settings migrated -o jsonpath='{.items[*].data}'
#> {"color":"blue"} {"to":"green"}
kubectl release uninstall web
kubectl delete configmap migrated
