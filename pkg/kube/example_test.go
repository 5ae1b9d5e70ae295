package kube_test

import (
	"fmt"

	"example.com/kubectl-release/pkg/kube"
)

func ExampleResource_Path() {
	fmt.Println(kube.Deployments.Path("shop", "web"))
	fmt.Println(kube.Secrets.Path("", ""))
	fmt.Println(kube.Namespaces.Path("ignored", "shop"))
	// Output:
	// /apis/apps/v1/namespaces/shop/deployments/web
	// /api/v1/secrets
	// /api/v1/namespaces/shop
}

func ExampleRef_Matches() {
	web := kube.Ref{Group: "apps", Kind: "Deployment", Namespace: "shop", Name: "web"}
	fmt.Println(web, web.Matches("deployment"), web.Matches("Deployment/web"), web.Matches("Deployment/db"))
	// Output: Deployment/web true true false
}
