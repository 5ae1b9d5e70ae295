package apply_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/plan"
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
	request := plan.Request{Owner: plan.Owner{Namespace: "default"}, Desired: []plan.Manifest{{Object: settings}}}
	reader := apply.NewReader(client)
	p, err := reader.CheckedPlan(ctx, request.Plan, apply.CheckOptions{})
	if err != nil {
		log.Fatal(err)
	}
	if err := p.Err(); err != nil {
		log.Fatal(err)
	}
	run := reader.Start(p, apply.RunOptions{OnProgress: func(step apply.Progress) { fmt.Println(step.Action, step.Ref) }})
	if err := run.Finish(ctx); err != nil {
		log.Fatal(err)
	}
}
