module example.com/go-api

go 1.26.0

require (
	example.com/kubectl-release v0.0.0
	k8s.io/client-go v0.37.2
)

replace example.com/kubectl-release => ../..
