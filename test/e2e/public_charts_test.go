package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/test/sandbox/tools"
	"example.com/kubectl-release/test/testenv"
)

func publicCharts(t *testing.T) []tools.PublicChart {
	t.Helper()
	charts, err := tools.PublicCharts()
	if err != nil {
		t.Skip(err)
	}
	return charts
}

func TestPublicChartsGoThroughTheirLives(t *testing.T) {
	t.Parallel()
	charts := testenv.SharedCharts(t)
	cluster := testenv.Isolated(t)
	// Each upgrade adds a pod annotation, and so replaces the pods of the workload.
	for _, c := range []struct{ chart, workload, annotations string }{
		{"podinfo-podinfo", "deployment/app-podinfo", "podAnnotations"},
		{"bitnami-redis", "statefulset/app-redis-replicas", "replica.podAnnotations"},
		{"k8s-ingress-nginx", "deployment/app-ingress-nginx-controller", "controller.podAnnotations"},
		{"argo-argo-cd", "deployment/app-argocd-server", "global.podAnnotations"},
		{"prom-kube-prometheus-stack", "deployment/app-kube-prometheus-stack-operator", "prometheusOperator.podAnnotations"},
	} {
		t.Run(c.chart, func(t *testing.T) {
			e, chart := cluster.Sibling(t), filepath.Join(charts, c.chart, "chart.tgz")
			expect := func(annotation string, statuses ...string) {
				t.Helper()
				e.Expect(c.workload, "{.spec.template.metadata.annotations.step}", annotation)
				replicas := e.Field(c.workload, "{.spec.replicas}")
				e.Expect(c.workload, "{.status.updatedReplicas} {.status.availableReplicas}", replicas+" "+replicas)
				if got := statusesInHelm(t, e, "history", "app"); !slices.Equal(got, statuses) {
					t.Errorf("helm history shows %v, want %v", got, statuses)
				}
			}
			e.Run("install", "app", chart)
			expect("", "deployed")
			e.Run("upgrade", "app", chart, "--set", c.annotations+".step=two")
			expect("two", "superseded", "deployed")
			e.Run("rollback", "app")
			expect("", "superseded", "superseded", "deployed")
			if got := statusesInHelm(t, e, "list"); !slices.Equal(got, []string{"deployed"}) {
				t.Errorf("helm list shows %v", got)
			}

			manifest := e.Helm("get", "manifest", "app")
			e.Run("uninstall", "app")
			left := e.WithStdin(manifest).Kubectl("get", "--filename=-", "--ignore-not-found", "--output=name")
			for name := range strings.Lines(left) {
				if !strings.HasPrefix(name, "customresourcedefinition") { // argo-cd asks to keep its own
					t.Errorf("the uninstall left %s", name)
				}
			}
			if got := statusesInHelm(t, e, "list"); len(got) > 0 {
				t.Errorf("helm list still shows %v", got)
			}
		})
	}
}

func statusesInHelm(t *testing.T, e *testenv.Env, args ...string) []string {
	t.Helper()
	var rows []struct{ Status string }
	if err := json.Unmarshal([]byte(e.Helm(append(args, "--output=json")...)), &rows); err != nil {
		t.Fatal(err)
	}
	var statuses []string
	for _, row := range rows {
		statuses = append(statuses, row.Status)
	}
	return statuses
}

func TestPublicChartsDeployTwice(t *testing.T) {
	t.Parallel()
	charts := publicCharts(t)
	cluster := testenv.Isolated(t)
	for _, c := range charts {
		t.Run(c.Name, func(t *testing.T) {
			e, args := cluster.Sibling(t), []string{"app", c.Path}
			values := filepath.Join(filepath.Dir(c.Path), "values")
			// Helm refuses these as they are, too.
			switch c.Name {
			case "grafana-loki":
				args = append(args, "--values", filepath.Join(values, "default-monolithic-filesystem-values.yaml"), "--set", "test.enabled=false")
			case "otel-opentelemetry-collector":
				args = append(args, "--values", filepath.Join(values, "deployment-values.yaml"))
			case "traefik-traefik": // only in a folder does .helmignore hide its crds/kustomization.yaml
				e.Exec("tar", "-xzf", c.Path).Exits(0)
				args[1] = "./traefik"
			}
			deployTwice(t, e, args)
		})
	}
}

func TestPublicChartsDeployTwiceWithEachValuesFile(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	charts := publicCharts(t)
	cluster := testenv.Isolated(t)
	for _, c := range charts {
		for _, file := range c.Values {
			t.Run(c.Name+"/"+filepath.Base(file), func(t *testing.T) {
				e, args := cluster.Sibling(t), []string{"app", c.Path, "--values", file}
				if helm := e.Exec(testenv.Tool(t, "helm"), append([]string{"install", "--dry-run=server"}, args...)...); helm.Code != 0 {
					if ours := e.Try(append([]string{"install", "--dry-run=server"}, args...)...); ours.Code != 0 {
						t.Skipf("Helm refuses it too: %s", helm.Stderr)
					}
				}
				deployTwice(t, e, args)
			})
		}
	}
}

// deployTwice checks that a second plan holds only what the chart draws at random, and that a deploy with an
// empty plan writes nothing.
func deployTwice(t *testing.T, e *testenv.Env, args []string) {
	// What one chart leaves in the cluster would be in the way of the next.
	defer e.Kubectl("delete", "customresourcedefinitions", "--all")
	defer e.Run("uninstall", "app", "--ignore-not-found")
	e.Run(append([]string{"install"}, args...)...)
	// An install finds nothing to look up, such as a generated password or a claim's volume. Only the third
	// render has the same input as the one before it.
	for _, lookups := range []string{"--dry-run=client", "--dry-run=server"} {
		empty, p := onlyChanceChanges(t, e, args, lookups), e.Proxy(nil)
		p.Run(append([]string{"upgrade"}, args...)...)
		if empty {
			if writes := p.Writes(); len(writes) > 0 {
				t.Errorf("a deploy with an empty plan wrote: %v", writes)
			}
			return
		}
	}
}

// onlyChanceChanges checks that the plan holds only objects that Helm, too, renders differently from
// last time, when its lookups were as given.
func onlyChanceChanges(t *testing.T, e *testenv.Env, args []string, lookups string) (empty bool) {
	diff := func(flags ...string) testenv.Result { return e.Try(slices.Concat([]string{"diff"}, args, flags)...) }
	result := diff("--output=json")
	if result.Code == 0 {
		return true
	}
	var plan struct {
		Objects []struct{ Kind, Name, Action string }
		Notices []string
	}
	if err := json.Unmarshal([]byte(result.Exits(1).Stdout), &plan); err != nil {
		t.Fatal(err)
	}
	random := unsteadyObjects(e, args, lookups)
	if len(random) == 0 {
		t.Fatalf("the chart draws nothing at random, and yet:\n%s", diff())
	}
	for _, o := range plan.Objects {
		name := o.Kind + "/" + o.Name
		switch {
		case o.Action == "unchanged":
		case !random[name]:
			t.Errorf("the plan has %s:\n%s", name, diff("--only", name))
		case o.Kind == "Secret" && !slices.ContainsFunc(plan.Notices, func(notice string) bool { return strings.Contains(notice, name) }):
			t.Errorf("no notice says that %s gets a new random value: %q", name, plan.Notices)
		}
	}
	return false
}

// unsteadyObjects returns KIND/NAME of the objects that differ between two of Helm's renders, the second against
// the cluster.
func unsteadyObjects(e *testenv.Env, args []string, lookups string) map[string]bool {
	render := func(lookups string) []string {
		return strings.Split(e.Helm(append([]string{"template", "--skip-tests", lookups}, args...)...), "\n---\n")
	}
	random, first := map[string]bool{}, render(lookups)
	for _, document := range render("--dry-run=server") {
		var object unstructured.Unstructured
		if !slices.Contains(first, document) && yaml.Unmarshal([]byte(document), &object) == nil {
			random[fmt.Sprint(object.GetKind(), "/", object.GetName())] = true
		}
	}
	return random
}
