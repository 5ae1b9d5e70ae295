package release_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
)

func ExampleRelease_Deploy() {
	ctx := context.Background()
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	client, err := kube.New(config)
	if err != nil {
		log.Fatal(err)
	}
	web, err := release.Open(ctx, client, history.NewStore(client, "shop", history.Secrets), "web", func(event release.Event) {
		if event.Type == release.EventRollout {
			fmt.Println(event.Rollout.Ref, event.Rollout.Message)
		}
	})
	if err != nil {
		log.Fatal(err)
	}
	c, err := chart.Load("./chart")
	if err != nil {
		log.Fatal(err)
	}
	result, err := web.Deploy(ctx, release.Spec{Chart: c, Values: map[string]any{"replicas": 3}})
	if failed, ok := errors.AsType[*release.FailedError](err); ok && failed.Undone {
		log.Fatal("the last good revision runs again: ", failed.Cause)
	} else if err != nil {
		log.Fatal(err)
	}
	fmt.Println("revision", result.Record.Version)
}

func ExampleOffline() {
	c := &chart.Chart{
		Metadata: &chart.Metadata{APIVersion: "v2", Name: "login", Version: "1.0.0"},
		Templates: []chart.File{{
			Name: "templates/secret.yaml",
			Data: []byte("{apiVersion: v1, kind: Secret, metadata: {name: {{ .Release.Name }}}, stringData: {password: {{ .Values.password }}}}"),
		}},
	}
	result, err := release.Offline(context.Background(), "web", "shop", release.Spec{Chart: c, Values: map[string]any{"password": "hunter2"}})
	if err != nil {
		log.Fatal(err)
	}
	safe := result.Redacted()
	fmt.Print(safe.Config, "\n", safe.Manifest)
	// Output:
	// map[password:***]
	// ---
	// # Source: login/templates/secret.yaml
	// # HIDDEN: The Secret output has been suppressed
}
