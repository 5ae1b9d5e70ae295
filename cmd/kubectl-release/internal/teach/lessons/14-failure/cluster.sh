kubectl release install web v1.yaml
kubectl release upgrade web broken.yaml || echo "exit code $?"
#> cannot be pulled
#> container app: image nginx:never-pulls;
#> rolled back to revision 1, as revision 3
#> exit code 1
kubectl get deployment web -o jsonpath='{.status.availableReplicas} available, with {..containers[0].image}'
#> 4 available, with nginx:1.27
kubectl release history web
#> failed
#> nginx:never-pulls
kubectl release uninstall web
