kubectl release install web v1.yaml
kubectl release upgrade web broken.yaml || echo "exit code $?"
#> cannot be pulled
#> rolled back to revision 1, as revision 3
#> exit code 1
kubectl release history web
#> failed
#> nginx:never-pulls
kubectl release uninstall web
