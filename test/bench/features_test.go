package main

import (
	"fmt"
	"testing"

	charts "example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/test/testenv"
)

func TestMain(m *testing.M) { testenv.Main(m) }

// api calls the Go API with a new client each time, as a command does, so that no run gains from the one before.
type api struct {
	*testing.B
	env *testenv.Env
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (a api) open(name string) *release.Release {
	client := must(kube.New(a.env.Config))
	return must(release.Open(a.Context(), client, history.NewStore(client, a.env.Namespace, history.Secrets), name, nil))
}

func (a api) inspector() *release.Inspector {
	client := must(kube.New(a.env.Config))
	return release.NewInspector(client, history.NewStore(client, a.env.Namespace, history.Secrets), nil)
}

func servicesSpec(count, tagVersion, passwordVersion int) release.Spec {
	spec := release.Spec{Chart: must(charts.Load(must(servicesChart()))), Values: serviceValues(count, tagVersion, passwordVersion)}
	spec.MaxHistory = 10
	return spec
}

// BenchmarkServices is the group "features" of the command, through the Go API.
func BenchmarkServices(b *testing.B) {
	for _, count := range []int{20, 200} {
		env, tag := testenv.New(b), 0
		next := func() release.Spec {
			tag++
			return servicesSpec(count, tag, 1)
		}
		deploy := func(a api, spec release.Spec) { must(a.open(releaseName).Deploy(a.Context(), spec)) }
		deploy(api{b, env}, next())
		for _, feature := range []struct {
			name string
			run  func(api)
		}{
			{"Causes", func(a api) { must(a.open(releaseName).Plan(a.Context(), next())) }},
			{"Redaction", func(a api) {
				p := must(a.open(releaseName).Plan(a.Context(), servicesSpec(count, tag, 2)))
				for _, c := range p.Changes {
					p.Secrets.Value("", c.Desired.Object)
				}
			}},
			{"SavedPlan", func(a api) {
				spec := next()
				spec.Fingerprint = true
				spec.Approved = must(a.open(releaseName).Plan(a.Context(), spec)).Fingerprint.Sealed("", func(text string) string { return text })
				deploy(a, spec)
			}},
			{"Stages", func(a api) {
				spec := next()
				spec.Ordered = true
				deploy(a, spec)
			}},
			{"ServerSide", func(a api) {
				spec := next()
				spec.ServerSide = true
				deploy(a, spec)
			}},
		} {
			b.Run(fmt.Sprintf("%s/%d", feature.name, count), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					feature.run(api{b, env})
				}
			})
		}
	}
}

func BenchmarkAllReleases(b *testing.B) {
	for _, count := range []int{20, 200} {
		env := testenv.New(b)
		for n := range count {
			must(api{b, env}.open(fmt.Sprint("release-", n)).Deploy(b.Context(), servicesSpec(1, 1, 1)))
		}
		b.Run(fmt.Sprint("Health/", count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(api{b, env}.inspector().HealthOfAll(b.Context(), false))
			}
		})
		b.Run(fmt.Sprint("Drift/", count), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(api{b, env}.inspector().Drift(b.Context(), "", release.DriftOptions{}))
			}
		})
	}
}
