package history_test

import (
	"context"
	"fmt"
	"log"

	"k8s.io/client-go/tools/clientcmd"

	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// This prints the revisions of a release, whether Helm or this module made them.
func ExampleStore_ReadAll() {
	config, err := clientcmd.BuildConfigFromFlags("", clientcmd.RecommendedHomeFile)
	if err != nil {
		log.Fatal(err)
	}
	client, err := kube.New(config)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	h, err := history.NewStore(client, "shop", history.Secrets).ReadAll(ctx, "web")
	if err != nil {
		log.Fatal(err)
	}
	for _, revision := range h.Revisions {
		summary, err := revision.Summary(ctx)
		if err != nil {
			fmt.Println(err) // a corrupt record hides no other
			continue
		}
		fmt.Println(revision.Version, revision.Status, summary.Chart.Version)
	}
}

func ExampleRecord_Succeeded() {
	// A helm rollback marks even a failed revision as superseded.
	for _, description := range []string{"Upgrade complete", `Upgrade "web" failed: timed out`} {
		record := history.Record{Name: "web", Info: history.Info{Status: history.Superseded, Description: description}}
		fmt.Println(record.Succeeded())
	}
	// Output:
	// true
	// false
}
