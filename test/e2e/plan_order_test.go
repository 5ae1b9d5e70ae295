package e2e

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-release/test/testenv"
)

func TestOrderedDeploys(t *testing.T) {
	needsDB := "metadata: {annotations: {config.kubernetes.io/depends-on: 'apps/namespaces/{{ .Release.Namespace }}/StatefulSet/db'}}"
	wave := func(number string) string {
		return "metadata: {annotations: {argocd.argoproj.io/sync-wave: '" + number + "'}}"
	}
	scenarios{
		"an object waits for what it names": func(t *testing.T, e *testenv.Env) {
			documents := []string{aDeployment("web", "web:1", 1, needsDB), aStatefulSet("db", "db:ready-after-2s", 1)}
			e.Try("diff", "app", chartWith(e, documents...)).Says("stage 1: apply StatefulSet/db, and wait for StatefulSet/db", "stage 2: apply Deployment/web")
			before(e, "/deployments", func() { e.Expect("statefulset/db", "{.status.readyReplicas}", "1") }).Run(deploying(e, "--wait=false", documents...)...)
			before(e, "/statefulsets/db", func() { safetyExpectExists(t, e, false, "deployment/web") }).Run("uninstall", "app")
		},
		"a failure in a later wave undoes the earlier": func(t *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--ordered", aConfigMap("first", "1", wave("-1")), aDeployment("web", "web:1", 1), aConfigMap("last", "1", wave("1")))...)
			proxy := e.Proxy(nil)
			proxy.Fail(deploying(e, "--ordered", aConfigMap("first", "2", wave("-1")), aDeployment("web", badImage, 1), aConfigMap("last", "2", wave("1")))...).Says("rolled back")
			e.Expect("configmap/first", "{.data.key}", "1")
			for _, r := range proxy.Writes() {
				if strings.HasSuffix(r.Path, "/last") {
					t.Errorf("the last wave was written: %s", r)
				}
			}
			// The record remembers the flag.
			before(e, "/deployments/web", func() { safetyExpectExists(t, e, false, "configmap/last") }).Run("uninstall", "app")
		},
		"an unknown name": func(t *testing.T, e *testenv.Env) {
			safetyWritesNothing(t, e, 1, deploying(e, "", aDeployment("web", "web:1", 1, needsDB))...).Says("not an object of this release")
		},
	}.run(t)
}

func TestVolumesGrow(t *testing.T) {
	database := func(size string) string { return strings.Replace(safetyDatabase("db", size), "  replicas: 1\n", "", 1) }
	const sizes, podUIDs = "{.items[*].spec.resources.requests.storage}", "{.items[*].metadata.uid}"
	install := func(e *testenv.Env) (pods string) {
		e.Run(deploying(e, "", database("1Gi"))...)
		e.Patch("statefulset/db", "spec: {replicas: 2}")
		e.Await("statefulset/db", "{.status.readyReplicas}", "2")
		return e.Field("pods", podUIDs)
	}
	stoppedAt := func(method, suffix string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			pods := install(e)
			// The write keeps failing and nothing is undone, which leaves what a kill there would.
			e.Proxy(func(r testenv.Request) testenv.Fault {
				if r.IsWrite() && r.Method == method && strings.HasSuffix(r.Path, suffix) && !strings.Contains(string(r.Body), "dryRun") {
					return testenv.Fault{Status: http.StatusBadRequest}
				}
				return testenv.Fault{}
			}).Fail(deploying(e, "--rollback-on-failure=false", database("2Gi"))...)
			e.Run(deploying(e, "", database("2Gi"))...)
			e.Expect("persistentvolumeclaims", sizes, "2Gi 2Gi")
			e.Expect("statefulset/db", "{.spec.replicas} {.spec..storage}", "2 2Gi")
			e.Expect("pods", podUIDs, pods)
		}
	}
	scenarios{
		"and stay so": func(t *testing.T, e *testenv.Env) {
			pods := install(e)
			e.Run(deploying(e, "", database("2Gi"))...).Says("PersistentVolumeClaim/data-db-1")
			safetyWritesNothing(t, e, 0, deploying(e, "", database("2Gi"))...)
			safetyWritesNothing(t, e, 1, deploying(e, "", database("1Gi"))...).Says("cannot shrink")
			e.Run("rollback", "app", "1").Says("stay at 2Gi")
			e.Run("drift", "app")
			e.Fail(deploying(e, "", database("3Gi"), aDeployment("web", badImage, 1))...).Says("rolled back", "stay at 3Gi")
			e.Expect("persistentvolumeclaims", sizes, "3Gi 3Gi")
			e.Expect("pods", `{.items[?(@.metadata.labels.app=="db")].metadata.uid}`, pods)
		},
		"not in a class that cannot expand": func(t *testing.T, e *testenv.Env) {
			install(e)
			e.Validate("persistentvolumeclaims", func(*unstructured.Unstructured) error {
				return errors.New("the storageclass that provisions the pvc must support resize")
			})
			safetyWritesNothing(t, e, 1, deploying(e, "", database("2Gi"))...).Says("allowVolumeExpansion")
		},
		"stopped among the claims":  stoppedAt(http.MethodPatch, "/data-db-1"),
		"stopped before the create": stoppedAt(http.MethodPost, "/statefulsets"),
	}.run(t)
}

func TestPodsRestartWhenTheirConfigurationChanges(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	documents := func(value string, more ...string) []string {
		return append(more, aConfigMap("settings", value), safetyReader("reader", "web:1", "settings"), aDeployment("other", "web:1", 1))
	}
	generations := func() string { return e.Field("deployments", "{.items[*].metadata.generation}") }
	e.Run(deploying(e, "", documents("1")...)...)
	e.Run(deploying(e, "--restart-on-change", documents("2")...)...).Says("restarts the pods that read ConfigMap/settings").Omits("will not restart")
	if got := generations(); got != "1 2" {
		t.Errorf("the generations are %s", got)
	}
	safetyWritesNothing(t, e, 0, deploying(e, "--restart-on-change", documents("2")...)...)
	safetyWritesNothing(t, e, 0, deploying(e, "", documents("2")...)...)
	e.Run("drift", "app").Omits("restarted-by")

	template := e.Field("deployment/reader", "{.spec.template}")
	e.Fail(deploying(e, "--restart-on-change", documents("3", aDeployment("broken", badImage, 1))...)...).Says("rolled back")
	e.Expect("deployment/reader", "{.spec.template}", template)
}
