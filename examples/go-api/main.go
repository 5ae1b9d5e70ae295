// Command go-api uses kubectl-release as a library. It builds a chart in memory, renders it, and publishes it in
// the folder ./site. Given a namespace, it also plans and deploys the release "greeting" in the current cluster.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/repo"
	"example.com/kubectl-release/pkg/repo/index"
)

func main() {
	ctx, c := context.Background(), greetingChart()
	if err := render(ctx, c); err != nil {
		log.Fatal(err)
	}
	if err := publish(c, "site"); err != nil {
		log.Fatal(err)
	}
	if len(os.Args) > 1 {
		if err := deployTwice(ctx, c, os.Args[1]); err != nil {
			log.Fatal(err)
		}
	}
}

func greetingChart() *chart.Chart {
	return &chart.Chart{
		Metadata: &chart.Metadata{APIVersion: "v2", Name: "greeting", Version: "1.0.0"},
		Values:   map[string]any{"text": "hello"},
		Templates: []chart.File{{Name: "templates/config.yaml", Data: []byte(`apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  text: {{ .Values.text | quote }}
`)}},
	}
}

func render(ctx context.Context, c *chart.Chart) error {
	prepared, err := chart.Prepare(c, map[string]any{"text": "good day"}, chart.PrepareOptions{})
	if err != nil {
		return err
	}
	rendered, err := prepared.Render(ctx, chart.RenderOptions{Release: chart.Release{Name: "greeting"}})
	if err != nil {
		return err
	}
	fmt.Print(rendered.Manifest)
	return nil
}

// publish makes dir a chart repository that any web server can serve.
func publish(c *chart.Chart, dir string) error {
	archive, err := repo.Package(c)
	if err != nil {
		return err
	}
	if _, err := archive.Save(dir); err != nil {
		return err
	}
	entries, _, err := repo.IndexFolder(dir, "")
	if err != nil {
		return err
	}
	listing := index.New()
	listing.Add(entries...)
	data, err := listing.YAML()
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "index.yaml"), data, 0o644)
}

func deployTwice(ctx context.Context, c *chart.Chart, namespace string) error {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	if err != nil {
		return err
	}
	client, err := kube.New(config)
	if err != nil {
		return err
	}
	store := history.NewStore(client, namespace, history.Secrets)
	r, err := release.Open(ctx, client, store, "greeting", func(event release.Event) {
		if event.Type == release.EventStep {
			fmt.Println("done:", event.Step.Action, event.Step.Ref)
		}
	})
	if err != nil {
		return err
	}
	for _, text := range []string{"hello", "goodbye"} {
		if err := deploy(ctx, r, release.Spec{Chart: c, Values: map[string]any{"text": text}}); err != nil {
			return err
		}
	}
	past, err := store.Read(ctx, "greeting")
	if err != nil {
		return err
	}
	for _, revision := range past.Revisions {
		fmt.Println("revision", revision.Version, revision.Status)
	}
	return nil
}

// deploy shows the plan first. Deploy needs no earlier Plan: it makes and checks its own.
func deploy(ctx context.Context, r *release.Release, spec release.Spec) error {
	plan, err := r.Plan(ctx, spec)
	if err != nil {
		return err
	}
	for _, change := range plan.Changes {
		fmt.Println("plan:", change.Action, change.Ref)
	}
	if err := plan.Err(); err != nil {
		return err
	}
	_, err = r.Deploy(ctx, spec)
	return err
}
