package chart

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/internal/parallel"
)

// inMemory builds a chart from names and texts of templates.
func inMemory(name string, templates ...string) *Chart {
	c := &Chart{Metadata: &Metadata{Name: name}}
	for i := 0; i < len(templates); i += 2 {
		c.Templates = append(c.Templates, File{"templates/" + templates[i], []byte(templates[i+1])})
	}
	return c
}

func render(ctx context.Context, c *Chart, opts RenderOptions) (*Rendered, error) {
	prepared, err := Prepare(c, nil, PrepareOptions{})
	if err != nil {
		return nil, err
	}
	return prepared.Render(ctx, opts)
}

func TestRendersShareNothing(t *testing.T) {
	c := inMemory("app", "a.yaml", `{{ range list .Values.own .Values.given }}{{ $_ := set . "n" (add1 .n) }}# {{ .n }} {{ end }}`)
	c.Values = map[string]any{"own": map[string]any{"n": 1}}
	given := map[string]any{"given": map[string]any{"n": 5}}
	prepared, err := Prepare(c, given, PrepareOptions{})
	if err != nil {
		t.Fatal(err)
	}
	all, err := parallel.Map(make([]RenderOptions, 8), func(opts RenderOptions) (*Rendered, error) { return prepared.Render(t.Context(), opts) })
	if err != nil {
		t.Fatal(err)
	}
	for _, rendered := range all {
		if got := rendered.Documents[0].Content; got != "# 2 # 6 " {
			t.Errorf("rendered %q", got)
		}
	}
	if got := fmt.Sprint(c.Values, given); got != "map[own:map[n:1]] map[given:map[n:5]]" {
		t.Errorf("the inputs became %s", got)
	}
}

func TestRenderEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := render(ctx, inMemory("app", "a.yaml", `{{ lookup "" "" "" "" }}`), RenderOptions{
		Lookup: func(context.Context, string, string, string, string) (map[string]any, error) {
			cancel()
			<-t.Context().Done()
			return nil, nil
		},
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestLookupErrorsKeepTheirType(t *testing.T) {
	c := inMemory("app", "a.yaml", `{{ tpl "{{ lookup . . . . }}" "" }}`)
	_, err := render(t.Context(), c, RenderOptions{
		Lookup: func(context.Context, string, string, string, string) (map[string]any, error) {
			return nil, errors.ErrUnsupported
		},
	})
	if !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestHooksAndNotes(t *testing.T) {
	c := inMemory("app", "NOTES.txt", "root", "a.yaml", `kind: Job
metadata:
  name: a
  annotations: {helm.sh/hook: "Pre-Install, test-success", helm.sh/hook-weight: -5, helm.sh/hook-delete-policy: "hook-failed, hook-succeeded"}`)
	c.Subcharts = []*Chart{inMemory("db", "NOTES.txt", "sub")}
	for subchartNotes, want := range map[bool]string{false: "root", true: "root\nsub"} {
		rendered, err := render(t.Context(), c, RenderOptions{SubchartNotes: subchartNotes})
		if err != nil {
			t.Fatal(err)
		}
		if rendered.Notes != want {
			t.Errorf("notes %q, want %q", rendered.Notes, want)
		}
		hook := Hook{
			Document: Document{Source: "app/templates/a.yaml", Content: string(c.Templates[1].Data)}, Name: "a", Kind: "Job",
			Events: []string{"pre-install", "test"}, Weight: -5, DeletePolicies: []string{"hook-failed", "hook-succeeded"},
		}
		if diff := cmp.Diff([]Hook{hook}, rendered.Hooks); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}

func TestObjectsAreTheSameFreshOrStored(t *testing.T) {
	rendered, err := render(t.Context(), inMemory("app", "a.yaml", `apiVersion: v1
kind: List
items:
- {apiVersion: v1, kind: A, whole: 2.0, part: 2.5}
- apiVersion: v1
  kind: B
  text: |
    last
---
---
# nothing`), RenderOptions{})
	if err != nil {
		t.Fatal(err)
	}
	want := []map[string]any{{"apiVersion": "v1", "kind": "A", "whole": int64(2), "part": 2.5}, {"apiVersion": "v1", "kind": "B", "text": "last\n"}}
	for _, documents := range [][]Document{rendered.Documents, ParseManifest(rendered.Manifest)} {
		var got []map[string]any
		for _, document := range documents {
			objects, err := document.Objects()
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, objects...)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("-want +got:\n%s", diff)
		}
		clear(got[0])
	}
}

func TestSchemaReferences(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"required": ["remote"]}`) }))
	defer server.Close()
	c := inMemory("app")
	c.Schema = fmt.Appendf(nil, `{"allOf": [{"$ref": "urn:example:any"}, {"$ref": %q}]}`, server.URL)
	if _, err := render(t.Context(), c, RenderOptions{}); err == nil || !strings.Contains(err.Error(), "remote: is required") {
		t.Errorf("got %v", err)
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	deepSchema := inMemory("app")
	deepSchema.Schema = []byte(strings.Repeat(`{"allOf": [`, 3000) + strings.Repeat("]}", 3000))
	for want, c := range map[string]*Chart{"200 levels": deepSchema, "100000 actions": inMemory("app", "a.yaml", strings.Repeat("{{if 1}}", 600_000))} {
		if _, err := render(t.Context(), c, RenderOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestImportIntoItselfIsRefused(t *testing.T) {
	c, sub := inMemory("app"), inMemory("db")
	sub.Metadata.Version, sub.Values = "1.0.0", map[string]any{"b": map[string]any{"a": map[string]any{"x": 1}}}
	c.Subcharts, c.Metadata.Dependencies = []*Chart{sub}, []*Dependency{{Name: "db", Version: "1.0.0", ImportValues: []any{
		map[string]any{"child": "b", "parent": "."}, map[string]any{"child": "b", "parent": "a"},
	}}}
	if _, err := Prepare(c, nil, PrepareOptions{}); err == nil || !strings.Contains(err.Error(), "inside itself") {
		t.Errorf("got %v", err)
	}
}

// umbrella returns the archive of a chart with subcharts of 50 templates each, which share a library.
func umbrella(subcharts int) []byte {
	metadata := "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies:\n"
	var files []File
	for i := range subcharts {
		metadata += fmt.Sprintf("- {name: sub%d, version: 1.x, condition: sub%[1]d.enabled}\n", i)
		add := func(name, text string) {
			files = append(files, File{fmt.Sprintf("charts/sub%d/%s", i, name), []byte(text)})
		}
		add("Chart.yaml", fmt.Sprintf("apiVersion: v2\nname: sub%d\nversion: 1.0.0\ndependencies: [{name: lib, version: 1.x}]", i))
		add("values.yaml", fmt.Sprintf("enabled: true\nlabel: '{{ .Release.Name }}'\ndata: {a: b, id: '%d'}", i))
		add("charts/lib/Chart.yaml", "apiVersion: v2\nname: lib\nversion: 1.0.0\ntype: library")
		add("charts/lib/templates/_name.tpl", `{{ define "name" }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}`)
		for j := range 50 {
			add(fmt.Sprintf("templates/%d.yaml", j), fmt.Sprintf(`apiVersion: v1
kind: ConfigMap
metadata: {name: {{ include "name" . }}-%d, labels: {app: {{ tpl .Values.label . }}}}
data: {{- toYaml .Values.data | nindent 2 }}`, j))
		}
	}
	return gzipOf(tarOf(append(files, File{"Chart.yaml", []byte(metadata)})), gzip.DefaultCompression)
}

func BenchmarkUmbrella(b *testing.B) {
	for _, subcharts := range []int{1, 10, 100} {
		archive := umbrella(subcharts)
		var loaded *Chart
		var prepared *Prepared
		var rendered *Rendered
		for _, step := range []struct {
			name string
			run  func() error
		}{
			{"LoadArchive", func() (err error) { loaded, err = LoadArchive(bytes.NewReader(archive)); return err }},
			{"Prepare", func() (err error) { prepared, err = Prepare(loaded, nil, PrepareOptions{}); return err }},
			{"Render", func() (err error) { rendered, err = prepared.Render(b.Context(), RenderOptions{}); return err }},
			{"Objects", func() error { _, err := parallel.Map(ParseManifest(rendered.Manifest), Document.Objects); return err }},
		} {
			if err := step.run(); err != nil { // also when -bench picks a later step only
				b.Fatal(err)
			}
			b.Run(fmt.Sprintf("%s/%d", step.name, subcharts), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					if err := step.run(); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
