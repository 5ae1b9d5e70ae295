package chart_test

import (
	"context"
	"fmt"
	"log"
	"testing/fstest"

	"example.com/kubectl-release/pkg/chart"
)

func Example() {
	// Any fs.FS will do, such as an embed.FS. Load takes a path.
	loaded, err := chart.LoadFS(fstest.MapFS{
		"Chart.yaml":  {Data: []byte("apiVersion: v2\nname: hello\nversion: 1.0.0")},
		"values.yaml": {Data: []byte("greeting: hello")},
		"templates/config.yaml": {Data: []byte(`apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }}}
data: {greeting: {{ .Values.greeting | upper }}}`)},
	})
	if err != nil {
		log.Fatal(err)
	}
	prepared, err := chart.Prepare(loaded, map[string]any{"greeting": "hi"}, chart.PrepareOptions{})
	if err != nil {
		log.Fatal(err)
	}
	rendered, err := prepared.Render(context.Background(), chart.RenderOptions{Release: chart.Release{Name: "web"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(rendered.Manifest)
	// Output:
	// ---
	// # Source: hello/templates/config.yaml
	// apiVersion: v1
	// kind: ConfigMap
	// metadata: {name: web}
	// data: {greeting: HI}
}
