kubectl release install web chart
kubectl release diff web chart -f prod.yaml --set color=red || echo "there are differences"
#> color (--set)
#> size (prod.yaml:2)
#> level (prod.yaml:3)
kubectl release uninstall web
