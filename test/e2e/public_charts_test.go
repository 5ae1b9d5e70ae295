package e2e

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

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
			e := cluster.Sibling(t)
			deployTwice(t, e, usualArgs(e, c))
		})
	}
}

// usualArgs returns the release name, the chart, and the least values with which it installs.
func usualArgs(e *testenv.Env, c tools.PublicChart) []string {
	args := []string{"app", c.Path}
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
	return args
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
				if c.Name == "grafana-grafana" && filepath.Base(file) == "with-persistence.yaml" {
					// It looks up the volume that its PersistentVolumeClaim got after the first render.
					args = append(args, "--set", "persistence.lookupVolumeName=false")
				}
				deployTwice(t, e, args)
			})
		}
	}
}

// deployTwice checks that a second identical deploy writes nothing.
func deployTwice(t *testing.T, e *testenv.Env, args []string) {
	defer removeChart(e)
	e.Run(append([]string{"install"}, args...)...)
	writesNothing(t, e, args...)
}

// removeChart deletes what would be in the way of the next chart.
func removeChart(e *testenv.Env) {
	e.Run("uninstall", "app", "--ignore-not-found")
	e.Kubectl("delete", "customresourcedefinitions", "--all")
}

func TestPublicChartsKeepWhatHelmGenerated(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	charts := publicCharts(t)
	cluster := testenv.Isolated(t)
	for _, c := range charts {
		t.Run(c.Name, func(t *testing.T) {
			e := cluster.Sibling(t)
			args := usualArgs(e, c)
			defer removeChart(e)
			helm := e.Exec(testenv.Tool(t, "helm"), append([]string{"install"}, args...)...)
			if strings.Contains(helm.Stderr, "Too long") {
				t.Skip("the record is too large for Helm")
			}
			helm.Exits(0)
			before := secretsOf(e)
			e.Run(append([]string{"upgrade"}, args...)...)
			sameSecrets(t, e, before)
			writesNothing(t, e, args...)
		})
	}
}
