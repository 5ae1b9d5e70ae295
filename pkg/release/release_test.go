package release_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// spec has count ConfigMaps and a Deployment. The tag is in the first ConfigMap and in the image.
func spec(count int, tag string) release.Spec {
	const configs = `{{ range $i := until (int .Values.count) }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: "c{{ $i }}"}, data: {tag: "{{ if eq $i 0 }}{{ $.Values.tag }}{{ end }}"}}
{{ end }}`
	return release.Spec{
		Chart: &chart.Chart{
			Metadata: &chart.Metadata{APIVersion: "v2", Name: "app", Version: "1.0.0"},
			Templates: []chart.File{
				{Name: "templates/configs.yaml", Data: []byte(configs)},
				{Name: "templates/web.yaml", Data: []byte(testenv.Deployment("web", "web:{{ .Values.tag }}", 1))},
			},
		},
		Values: map[string]any{"count": count, "tag": tag},
	}
}

func open(t testing.TB, e *testenv.Env, onEvent func(release.Event)) *release.Release {
	t.Helper()
	client, err := kube.New(e.Config)
	if err != nil {
		t.Fatal(err)
	}
	r, err := release.Open(t.Context(), client, history.NewStore(client, e.Namespace, history.Secrets), "app", onEvent)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func must[T any](t testing.TB) func(T, error) T {
	return func(value T, err error) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func TestOneHandleRunsAReleasesWholeLife(t *testing.T) {
	e, ctx, done := testenv.New(t), t.Context(), must[*release.Result](t)
	var events []release.EventType
	r := open(t, e, func(event release.Event) { events = append(events, event.Type) })
	done(r.Deploy(ctx, spec(2, "1")))

	p := must[*release.Plan](t)(r.Plan(ctx, spec(1, "2")))
	if got := fmt.Sprint(p.Operation, p.Revision, p.Count(plan.Update), p.Count(plan.Delete)); got != "upgrade2 2 1" {
		t.Errorf("operation, revision, updates and deletions are %s", got)
	}
	done(r.Deploy(ctx, spec(1, "2")))

	events = nil
	_, err := r.Deploy(ctx, spec(1, "")) // an image with an empty tag
	if failed, ok := errors.AsType[*release.FailedError](err); !ok || !failed.Undone {
		t.Fatalf("the broken upgrade gave %v", err)
	}
	want := []release.EventType{"plan", "step", "rollout", "failure", "undo", "plan", "step", "rollout"}
	if diff := cmp.Diff(want, slices.Compact(events)); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}

	e.Patch("configmap/c0", "data: {tag: edited}")
	if must[*release.Plan](t)(r.Drift(ctx)).Empty() {
		t.Error("an edit is no drift")
	}
	done(r.Repair(ctx, release.Options{}))
	e.Expect("configmap/c0", "{.data.tag}", "2")
	if version := done(r.Rollback(ctx, 1, release.Options{})).Record.Version; version != 5 {
		t.Errorf("the rollback is revision %d, want 5", version)
	}
	done(r.Uninstall(ctx, release.UninstallOptions{}))
	if _, err := r.Uninstall(ctx, release.UninstallOptions{}); !errors.Is(err, history.ErrNotFound) {
		t.Errorf("a second uninstall gave %v", err)
	}
}

// The benchmarks open the release again each time, as a command does, so that no run gains from the one before.
func Benchmark(b *testing.B) {
	for _, count := range []int{5, 500, 5000} {
		e := testenv.New(b)
		deploy := func(b *testing.B, tag string) {
			s := spec(count, tag)
			s.Wait, s.MaxHistory = release.WaitForHooks, 10
			must[*release.Result](b)(open(b, e, nil).Deploy(b.Context(), s))
		}
		for _, operation := range []struct {
			name string
			run  func(b *testing.B, round int)
		}{
			{"Upgrade", func(b *testing.B, round int) { deploy(b, fmt.Sprint(round+1)) }},
			{"UnchangedUpgrade", func(b *testing.B, _ int) { deploy(b, "0") }},
			{"Plan", func(b *testing.B, _ int) {
				must[*release.Plan](b)(open(b, e, nil).Plan(b.Context(), spec(count, "next")))
			}},
			{"Drift", func(b *testing.B, _ int) { must[*release.Plan](b)(open(b, e, nil).Drift(b.Context())) }},
		} {
			b.Run(fmt.Sprintf("%s/%d", operation.name, count), func(b *testing.B) {
				deploy(b, "0")
				b.ReportAllocs()
				for round := 0; b.Loop(); round++ {
					operation.run(b, round)
				}
			})
		}
	}
}
