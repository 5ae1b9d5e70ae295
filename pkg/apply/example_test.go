package apply_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/kube"
)

// Objects that belong to no release can be applied as kubectl apply would, with a plan and a check first.
func Example() {
	ctx := context.Background()
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	client, err := kube.New(config)
	if err != nil {
		log.Fatal(err)
	}
	settings := &kube.Object{Object: map[string]any{
		"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "settings"}, "data": map[string]any{"log": "info"},
	}}
	request := apply.Request{Owner: apply.Owner{Namespace: "default"}, Desired: []apply.Manifest{{Object: settings}}}
	observation, err := apply.NewReader(client).Observe(ctx, request)
	if err != nil {
		log.Fatal(err)
	}
	plan := apply.Compute(observation)
	if err := apply.Preflight(ctx, client, plan, false); err != nil || plan.Err() != nil {
		log.Fatal(err, plan.Err())
	}
	executor := apply.Executor{Client: client, OnStep: func(step apply.Step) { fmt.Println(step.Action, step.Ref) }}
	if err := executor.Apply(ctx, plan); err != nil {
		log.Fatal(err)
	}
}

func ExamplePlan_Redact() {
	secret := &kube.Object{Object: map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"password": "hunter2"}}}
	plan := apply.Unplanned(apply.Request{Desired: []apply.Manifest{{Object: secret}}})
	fmt.Println(plan.Redact("cannot log in with hunter2 (aHVudGVyMg==)"))
	// Output: cannot log in with *** (***)
}
