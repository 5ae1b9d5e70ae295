package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-release/test/testenv"
)

// before returns an Env in which edit runs once, just before the first write whose path ends in suffix.
func before(e *testenv.Env, suffix string, edit func()) *testenv.Env {
	var once sync.Once
	return e.Proxy(func(r testenv.Request) testenv.Fault {
		if r.IsWrite() && strings.HasSuffix(r.Path, suffix) {
			once.Do(edit)
		}
		return testenv.Fault{}
	}).Env
}

func TestWhatWasConfirmedIsWhatRuns(t *testing.T) {
	hotfix := func(at, answers string, code int, want string, more ...string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aConfigMap("a", "1"))...)
			edited := before(e, at, func() { e.Patch("configmap/a", "data: {key: hotfix}") })
			args := deploying(e, "", append(more, aConfigMap("a", "2"))...)
			if answers != "" {
				edited, args = edited.WithStdin(answers), append(args, "--confirm")
			}
			edited.Try(args...).Exits(code).Says("has changed since the plan was made")
			e.Expect("configmap/a", "{.data.key}", want)
		}
	}
	migration := aJob("migrate", "m:1", asHook("pre-upgrade"))
	scenarios{
		"an edit during a hook is refused":   hotfix("/jobs", "y\nn\n", 1, "hotfix", migration),
		"or approved":                        hotfix("/jobs", "y\ny\n", 0, "2", migration),
		"an edit before the write":           hotfix("/configmaps/a", "y\nn\n", 1, "hotfix"),
		"without --confirm it is only shown": hotfix("/configmaps/a", "", 0, "2"),
		"a change of no field asks nothing": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aConfigMap("a", "1"))...)
			before(e, "/configmaps/a", func() { e.Patch("configmap/a", "metadata: {labels: {seen: 'yes'}}") }).
				WithStdin("y\n").Run(deploying(e, "--confirm", aConfigMap("a", "2"))...).Omits("has changed since")
		},
	}.run(t)
}

func TestTheCheckRefusesOnlyWhatWouldFail(t *testing.T) {
	const budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: b}, spec: {maxUnavailable: 1, selector: {}}}"
	needsBudget := func(e *testenv.Env, message string) {
		e.Validate("deployments", func(*unstructured.Unstructured) error {
			all, err := e.Client.PolicyV1().PodDisruptionBudgets(e.Namespace).List(context.Background(), metav1.ListOptions{})
			if err == nil && len(all.Items) == 0 {
				return errors.New(message)
			}
			return err
		})
	}
	service := func(port int) string {
		return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: %d}]}}", port)
	}
	scenarios{
		"a policy names a kind that comes first": func(t *testing.T, e *testenv.Env) {
			needsBudget(e, "There is no corresponding PodDisruptionBudget found")
			safetyWritesNothing(t, e, 1, deploying(e, "", aDeployment("web", "web:1", 1))...)
			e.Run(deploying(e, "", budget, aDeployment("web", "web:1", 1))...)
		},
		"a policy names nothing": func(t *testing.T, e *testenv.Env) {
			needsBudget(e, "rule 7 is broken")
			safetyWritesNothing(t, e, 1, deploying(e, "", budget, aDeployment("web", "web:1", 1))...).Says("--skip-preflight")
			e.Run(deploying(e, "--skip-preflight", budget, aDeployment("web", "web:1", 1))...)
		},
		"a rival deploys between the read and the check": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", service(1))...)
			rival := sync.OnceFunc(func() { e.Run(deploying(e, "", service(2))...) })
			e.Proxy(func(r testenv.Request) testenv.Fault {
				if r.Query.Has("dryRun") {
					rival()
				}
				return testenv.Fault{}
			}).Run(deploying(e, "", service(3))...)
			e.Expect("service/web", "{.spec.ports[*].port}", "3")
		},
		"--force-replace with a bound claim": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait", aClaim("data", "1Gi"), aConfigMap("a", "1"))...)
			e.Run(deploying(e, "--force-replace", aClaim("data", "1Gi"), aConfigMap("a", "2"))...)
		},
	}.run(t)
}

func TestNothingThatRunsIsDeletedInVain(t *testing.T) {
	failsToCreate := func(flags string, prepare func(*testenv.Env)) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			prepare(e)
			e.Proxy(func(r testenv.Request) testenv.Fault {
				if r.IsWrite() && strings.Contains(string(r.Body), `"key":"new"`) {
					return testenv.Fault{Status: http.StatusBadRequest}
				}
				return testenv.Fault{}
			}).Fail(deploying(e, "--recreate=cm/a "+flags, aConfigMap("a", "new"))...)
			e.Expect("configmap/a", "{.data.key}", "old")
		}
	}
	scenarios{
		"a failed recreate of an adopted object": failsToCreate("--take-ownership", func(e *testenv.Env) { e.Create(aConfigMap("a", "old")) }),
		"a failed recreate with no undo":         failsToCreate("--rollback-on-failure=false", func(e *testenv.Env) { e.Run(deploying(e, "", aConfigMap("a", "old"))...) }),
		"a recreate onto a port in use": func(t *testing.T, e *testenv.Env) {
			service := func(name string, ports ...string) string {
				return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {type: NodePort, ports: [{name: a, port: 1, nodePort: %s}, {name: b, port: 2, nodePort: %s}]}}", name, ports[0], ports[1])
			}
			e.Create(service("third", "0", "0"))
			e.Run(deploying(e, "", service("web", "0", "0"))...)
			own, taken := e.Field("service/web", "{.spec.ports[0].nodePort}"), e.Field("service/third", "{.spec.ports[0].nodePort}")
			safetyWritesNothing(t, e, 1, deploying(e, "--recreate=svc/web", service("web", own, taken))...).Says("already allocated")
		},
		"pods that would never fit the quota": func(_ *testing.T, e *testenv.Env) {
			e.Create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: q}, spec: {hard: {requests.cpu: 10}}}")
			e.Await("resourcequota/q", `{.status.used.requests\.cpu}`, "0")
			e.Run(deploying(e, "", aDeployment("old", "", 1, inApp("web:1", "resources: {requests: {cpu: 100m}}")))...)
			uid := e.Field("deployment/old", uidPath)
			e.Fail(deploying(e, "", aDeployment("new", "", 1, inApp("web:1", "resources: {requests: {cpu: 50}}")))...).Says("exceeded quota")
			e.Expect("deployment/old", uidPath, uid)
		},
		"--cleanup-on-fail after the old revision has gone": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aDeployment("old", "web:1", 1), aConfigMap("stuck", ""))...)
			e.Proxy(func(r testenv.Request) testenv.Fault {
				if r.IsWrite() && strings.HasSuffix(r.Path, "/stuck") && !strings.Contains(string(r.Body), "dryRun") {
					return testenv.Fault{Status: http.StatusBadRequest}
				}
				return testenv.Fault{}
			}).Fail(deploying(e, "--cleanup-on-fail", aDeployment("new", "web:1", 1))...).Says("is serving")
			e.Get("deployment/new")
		},
	}.run(t)
}

func TestAnUndoDestroysNothing(t *testing.T) {
	web, bad := aDeployment("web", "web:1", 1), aDeployment("web", badImage, 1)
	scenarios{
		"a database that may still start": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aDatabase("db:16"))...)
			e.Fail(deploying(e, "--timeout=3s", aDatabase("db:17-starts-after-600s"))...).Says("may still start", "kubectl release rollback app 1")
			e.Expect("statefulset/db", imagePath, "db:17-starts-after-600s")
		},
		"one that starts during a rollback hook": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aDatabase("db:16"), aJob("back", "m:1", asHook("pre-rollback")))...)
			before(e, "/jobs", func() {
				e.Patch("statefulset/db", inApp("db:17", ""))
				e.Delete("pod/db-0")
				e.Await("pod/db-0", "{.spec.containers[0].image} {.status.phase}", "db:17 Running")
			}).Fail(deploying(e, "", aDatabase(badImage))...).Says("The undo was stopped", "has run on a PersistentVolumeClaim")
			e.Expect("statefulset/db", imagePath, "db:17")
		},
		"an older claim under a retention policy": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", web, aDatabase("db:1"))...)
			e.Run(deploying(e, "", web)...)
			e.Fail(deploying(e, "", bad, patched(aDatabase("db:1"), "spec: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}"))...).
				Says("rolled back", "Kept: StatefulSet/db", "data-db-0")
			e.Get("statefulset/db")
		},
		"Jobs": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", web, aJob("first", "m:1", "spec: {ttlSecondsAfterFinished: 0}"))...)
			e.Eventually("the Job expires", func() bool { return e.Find("job/first") == nil })
			e.Fail(deploying(e, "", bad, aJob("second", "m:job-takes-600s"), aJob("migrate", "m:1", asHook("pre-upgrade")))...).
				Says("rolled back", "Not restored: Job/first", "Kept: Job/second", "Job/migrate had run", "was not reversed")
			e.Expect("jobs", "{.items[*].metadata.name}", "migrate second")
		},
		"a new custom resource with a finalizer": func(_ *testing.T, e *testenv.Env) {
			w := newSafetyWidgets(e)
			e.Run(deploying(e, "", web, w.definition("v1", "size"))...)
			e.Fail(deploying(e, "", bad, w.definition("v1", "size"), w.object("w, finalizers: [example.com/backup]", ""))...).Says("Kept: Widget/w")
			e.Expect(w.kind+"/w", "{.metadata.deletionTimestamp}", "")
			e.Patch(w.kind+"/w", "metadata: {finalizers: null}")
		},
	}.run(t)
}

func TestACRDUpdateLosesNoStoredData(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	w := newSafetyWidgets(e)
	text, number := w.definition("v1", "size"), strings.Replace(w.definition("v1", "size"), "size: {type: string}", "size: {type: integer}", 1)
	chart := func(folder, crd string) string {
		return e.Chart(testenv.Files{folder + "/w.yaml": crd, "templates/a.yaml": safetyConfig("a", "1")})
	}
	const sizeType = "{.spec.versions[0]..size.type}"
	e.Run("install", "app", chart("crds", text))
	e.Create(w.object("theirs", "size: 10Gi"))
	e.Run("upgrade", "app", chart("crds", number)).Says("spec.size becomes of type integer", "Widget/theirs", "--force-crds")
	safetyWritesNothing(t, e, 1, "upgrade", "app", chart("templates", number)).Says("Widget/theirs", "--force-crds")
	e.Expect(w.crd, sizeType, "string")
	e.Patch(w.kind+"/theirs", "spec: {size: null}")
	e.Run("upgrade", "app", chart("crds", number))
	e.Expect(w.crd, sizeType, "integer")

	// A rival adds a field between the plan and the write, so the update is held back and must be tried again later.
	next := chart("crds", strings.Replace(number, "size:", "shape: {type: string}, size:", 1))
	const color = "/spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/color"
	before(e, "/widgets."+w.group, func() { e.Patch(w.crd, `[{op: add, path: `+color+`, value: {type: string}}]`) }).
		Run("upgrade", "app", next).Says("Kept CustomResourceDefinition/", "would lose field spec.color")
	e.Run("upgrade", "app", next).Says("would lose field spec.color")
}

func TestALateRenewalIsNoSignOfLife(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run(deploying(e, "", aDeployment("web", "web:1", 1))...)
	var renewing atomic.Bool
	land := make(chan struct{})
	holder := e.Proxy(func(r testenv.Request) testenv.Fault {
		if r.IsWrite() && r.Method == http.MethodPatch && strings.Contains(r.Path, "/secrets/") {
			renewing.Store(true)
			<-land
		}
		return testenv.Fault{}
	}).Start(deploying(e, "", aDeployment("web", "web:never-ready", 1))...)
	e.Eventually("a renewal is on its way", renewing.Load)
	holder.Signal(syscall.SIGSTOP)
	rival := e.Start(deploying(e, "", aDeployment("web", "web:3", 1))...)
	rival.Await("whether it renews the lock")
	close(land)
	rival.Wait().Exits(0).Says("Took over the lock on app")
}
