kubectl release template web chart --set color=blue | kubectl apply -f -
kubectl release template web chart --set color=green | kubectl apply -f -
#> configmap/settings configured
#> deployment.apps/web unchanged

kubectl release template web chart --set checksum=true --set color=blue | kubectl apply -f -
kubectl release template web chart --set checksum=true --set color=green | kubectl apply -f -
#> deployment.apps/web configured
kubectl release template web chart | kubectl delete -f -
