package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"example.com/kubectl-release/pkg/lastapplied"
	"example.com/kubectl-release/test/testenv"
)

// badImage fails sooner than any other.
const badImage = "Web:2"

const activeSet = "{.items[?(@.spec.replicas>0)].metadata.uid}"

func TestUndo(t *testing.T) {
	web, bad := aDeployment("web", "web:1", 2), aDeployment("web", badImage, 2)
	scenarios{
		"returns to the old ReplicaSet": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", web)...)
			set := e.Field("replicaset", activeSet)
			e.Fail(deploying(e, "", bad)...)
			e.Expect("replicaset", activeSet, set)
			e.Run("rollback", "app").Says("undone already") // as in `upgrade || rollback`
			expectStatuses(e, "superseded failed deployed")
		},
		"rollback passes over failed revisions": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aStatefulSet("web", "web:1", 2))...)
			for _, image := range []string{"Web:2", "Web:3"} {
				e.Fail(deploying(e, "--rollback-on-failure=false", aStatefulSet("web", image, 2))...).Says("kubectl release rollback app 1")
				e.Expect("pod/web-1", "{.spec.containers[0].image}", image)
			}
			e.Run("rollback", "app")
			e.Expect("pod", "{.items[*].spec.containers[0].image}", "web:1 web:1")
			e.Expect("statefulset/web", "{.status.readyReplicas}", "2")
		},
		"a StatefulSet whose first install failed": func(_ *testing.T, e *testenv.Env) {
			explicit := "spec: {updateStrategy: {type: RollingUpdate}}"
			e.Fail(deploying(e, "", aStatefulSet("web", badImage, 2, explicit))...).Says("kubectl release uninstall app")
			e.Run(deploying(e, "", aStatefulSet("web", "web:1", 2, explicit))...)
			e.Expect("statefulset/web", "{.status.readyReplicas}", "2")
		},
		"the same failed upgrade again is no success": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", web)...)
			e.Fail(deploying(e, "--rollback-on-failure=false", bad)...)
			e.Fail(deploying(e, "", bad)...).Says("rolled back to revision 1")
		},
		"a grown claim stays": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait", web, aClaim("data", "1Gi"))...)
			e.Fail(deploying(e, "", bad, aClaim("data", "2Gi"))...).Says("Not restored: PersistentVolumeClaim/data", "2Gi")
			e.Expect("deployment/web", imagePath, "web:1")
			e.Expect("persistentvolumeclaim/data", "{.spec.resources.requests.storage}", "2Gi")
		},
		"has a deadline of its own": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", web)...)
			e.Fail(deploying(e, "--timeout 10s", aDeployment("web", "web:2-never-ready", 2))...).Says("timed out after 10s", "rolled back to revision 1")
			e.Expect("deployment/web", "{.status.replicas} {.status.availableReplicas}", "2 2")
		},
		"that fails says so": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait=false", aDeployment("web", "Web:1", 1))...)
			e.Fail(deploying(e, "", bad)...).Says("The undo failed too")
		},
		"of a renamed workload leaves the old one": func(t *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", web)...)
			uid := e.Field("deployment/web", "{.metadata.uid}")
			e.Fail(deploying(e, "", aDeployment("renamed", badImage, 2))...).Says("rolled back")
			if e.Expect("deployment/web", "{.metadata.uid}", uid); e.Exists("deployment/renamed") {
				t.Error("the failed revision's Deployment is still there")
			}
		},
		"of a scale-up that a quota stops": func(_ *testing.T, e *testenv.Env) {
			withQuota(e, 3)
			e.Run(deploying(e, "", web)...)
			e.Fail(deploying(e, "", aDeployment("web", "web:1", 5))...).Says("exceeded quota", "rolled back")
			e.Expect("deployment/web", "{.spec.replicas}", "2")
		},
		"of a StatefulSet behind a partition": func(_ *testing.T, e *testenv.Env) {
			canary := "spec: {updateStrategy: {rollingUpdate: {partition: 2}}}"
			e.Run(deploying(e, "", aStatefulSet("web", "web:1", 3, canary))...)
			e.Fail(deploying(e, "", aStatefulSet("web", badImage, 4, canary))...).Says("rolled back")
			e.Expect("statefulset/web", "{.status.replicas} {.status.readyReplicas}", "3 3")
		},
		"by mending what a StatefulSet lacked": func(_ *testing.T, e *testenv.Env) {
			set := aStatefulSet("web", "", 2, inApp("web:2", "envFrom: [{configMapRef: {name: late}}]"))
			e.Run(deploying(e, "", aStatefulSet("web", "web:1", 2))...)
			e.Fail(deploying(e, "--timeout 5s --rollback-on-failure=false", set)...)
			e.Run(deploying(e, "", set, aConfigMap("late", ""))...)
			e.Expect("statefulset/web", "{.status.updatedReplicas} {.status.readyReplicas}", "2 2")
		},
		"runs the rollback hooks": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", web, aConfigMap("undone", "", asHook("post-rollback")))...)
			e.Fail(deploying(e, "", bad)...)
			e.Get("configmap/undone")
		},
	}.run(t)
}

func TestUndoThatCouldDoHarm(t *testing.T) {
	const command = "kubectl release rollback app 1"
	recreated := func(image string) string { return aDeployment("web", image, 1, "spec: {strategy: {type: Recreate}}") }
	migration := aJob("migrate", "migrate:1", asHook("pre-upgrade"))
	upgrade := func(e *testenv.Env, flags, good string, bad ...string) testenv.Result {
		e.Run(deploying(e, "", good)...)
		return e.Fail(deploying(e, flags, bad...)...)
	}
	scenarios{
		"a database has run on its claim": func(_ *testing.T, e *testenv.Env) {
			upgrade(e, "", aDatabase("db:1"), aDatabase("db:2-crashes")).Says("keeps crashing", "PersistentVolumeClaim", command)
			e.Expect("statefulset/db", imagePath, "db:2-crashes")
			e.Run("rollback", "app", "1")
			e.Expect("statefulset/db", "{.status.readyReplicas}", "1")
		},
		"a database is fine, and another workload fails": func(_ *testing.T, e *testenv.Env) {
			upgrade(e, "", aDatabase("db:1"), aDatabase("db:2"), aDeployment("web", "web:crashes", 1)).Says("PersistentVolumeClaim", command)
		},
		"a database is downgraded on request": func(_ *testing.T, e *testenv.Env) {
			upgrade(e, "--rollback-on-failure", aDatabase("db:1"), aDatabase("db:2-crashes")).Says("rolled back")
		},
		"a database that never started is undone": func(_ *testing.T, e *testenv.Env) {
			upgrade(e, "", aDatabase("db:1"), aDatabase(badImage)).Says("rolled back")
		},
		"a migration has run and the old pods are gone": func(_ *testing.T, e *testenv.Env) {
			upgrade(e, "", recreated("web:1"), recreated("web:2-crashes"), migration).Says("keeps crashing", "may have migrated", command)
			e.Expect("deployment/web", imagePath, "web:2-crashes")
		},
		"a migration has run and old pods still serve": func(_ *testing.T, e *testenv.Env) {
			upgrade(e, "", aDeployment("web", "web:1", 2), aDeployment("web", badImage, 2), migration).Says("rolled back")
		},
		"a Deployment has run on a claim": func(_ *testing.T, e *testenv.Env) {
			on := func(image, mount string) string {
				return patched(recreated(image), inApp(image, "volumeMounts: [{name: v, mountPath: /v"+mount+"}]"), inPod("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"))
			}
			e.Run(deploying(e, "", on("web:1", ""), aClaim("data", "1Gi"))...)
			e.Fail(deploying(e, "", on("web:2-crashes", ", readOnly: true"), aClaim("data", "1Gi"))...).Says("rolled back")
			e.Fail(deploying(e, "", on("web:2-crashes", ""), aClaim("data", "1Gi"))...).Says("PersistentVolumeClaim", "kubectl release rollback app 3")
		},
		"a first install stays": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "", aDeployment("web", badImage, 1))...).Says("kubectl release uninstall app")
			e.Get("deployment/web")
		},
	}.run(t)
}

// expectMatchingAnnotation checks that applying a workload's own last-applied annotation would change nothing.
func expectMatchingAnnotation(t *testing.T, e *testenv.Env, ref string) {
	t.Helper()
	applied := lastapplied.Text(e.Get(ref).Object)
	if !strings.Contains(applied, `"image":"web:1"`) || strings.Contains(applied, "extra") {
		t.Errorf("the annotation is stale: %s", applied)
	}
	template := e.Field(ref, "{.spec.template}")
	e.Kubectl("apply", "-f", e.Manifest(applied))
	e.Expect(ref, "{.spec.template}", template)
}

func TestUndoOfAdoptedWorkloads(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: %s}}"
	broken := inPod("containers: [{name: app, image: '" + badImage + "'}, {name: extra, image: 'extra:1'}]")
	adopts := func(ref, running, flags string, upgrade bool) func(*testing.T, *testenv.Env) {
		return func(t *testing.T, e *testenv.Env) {
			e.Kubectl("apply", "-f", e.Manifest(running, fmt.Sprintf(secret, "before")))
			e.Run("status", ref, "--watch")
			if upgrade {
				e.Run(deploying(e, "", aConfigMap("settings", ""))...)
			}
			uid, set := e.Field(ref, "{.metadata.uid}"), e.Field("replicaset", activeSet)
			e.Fail(deploying(e, "--take-ownership "+flags, aConfigMap("settings", ""), patched(running, broken), fmt.Sprintf(secret, "after"))...)
			e.Expect(ref, "{.metadata.uid} {.spec.template.spec.containers[*].image}", uid+" web:1")
			e.Expect("replicaset", activeSet, set)
			e.Get("secret/login")
			e.Kubectl("rollout", "status", ref, "--timeout=1s")
			expectMatchingAnnotation(t, e, ref)
		}
	}
	firstRevision := func(ref, running string) func(*testing.T, *testenv.Env) {
		return func(t *testing.T, e *testenv.Env) {
			e.Create(running)
			e.Run("status", ref, "--watch")
			e.Run(deploying(e, "--take-ownership", patched(running, inPod("containers: [{name: app, image: 'web:2'}, {name: extra, image: 'extra:1'}]")))...)
			e.Run("rollback", "app").Says("earlier pod template")
			e.Expect(ref, `{.spec.template.spec.containers[*].image} {.metadata.annotations.meta\.helm\.sh/release-name}`, "web:1 app")
			expectMatchingAnnotation(t, e, ref)
		}
	}
	web := aDeployment("web", "web:1", 2)
	scenarios{
		"in an install":             adopts("deployment/web", web, "", false),
		"in an atomic install":      adopts("deployment/web", web, "--atomic", false),
		"in an upgrade":             adopts("deployment/web", web, "", true),
		"StatefulSet":               adopts("statefulset/web", aStatefulSet("web", "web:1", 2), "", false),
		"DaemonSet":                 adopts("daemonset/web", aDaemonSet("web", "web:1"), "", true),
		"rollback of a Deployment":  firstRevision("deployment/web", web),
		"rollback of a StatefulSet": firstRevision("statefulset/web", aStatefulSet("web", "web:1", 2)),
		"rollback of a DaemonSet":   firstRevision("daemonset/web", aDaemonSet("web", "web:1")),
		"rollback with no past": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", web)...)
			e.Fail("rollback", "app").Says("no earlier revision")
			expectStatuses(e, "deployed")
		},
	}.run(t)
}

func TestInterruptedDeploy(t *testing.T) {
	interrupted := func(signal os.Signal, at string, documents ...string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aDeployment("web", "web:1", 1))...)
			p := e.Start(deploying(e, "", documents...)...)
			p.Await(at)
			p.Signal(signal)
			p.Wait().Exits(130).Says("interrupted")
			expectStatuses(e, "deployed failed")
			e.Run(deploying(e, "", aDeployment("web", "web:3", 1))...).Omits("whether it renews the lock")
		}
	}
	slow := aDeployment("web", "web:2-never-ready", 1)
	scenarios{
		"Ctrl-C in a rollout":  interrupted(os.Interrupt, "Holding", slow),
		"SIGTERM in a rollout": interrupted(syscall.SIGTERM, "Holding", slow),
		"SIGTERM in a hook":    interrupted(syscall.SIGTERM, "… pre-upgrade hook", slow, aJob("migrate", "migrate:job-takes-600s", asHook("pre-upgrade"))),
		"Ctrl-C in an undo": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait=false", aDeployment("web", "web:1-never-ready", 1))...)
			p := e.Start(deploying(e, "", aDeployment("web", badImage, 1))...)
			p.Await("Plan: rollback")
			p.Signal(os.Interrupt)
			p.Wait().Exits(130)
			expectStatuses(e, "deployed failed failed")
		},
	}.run(t)
}

func TestCredentialsExpireDuringARollout(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Run(deploying(e, "", aDeployment("web", "web:1", 1))...)
	// The server takes any token that has not been replaced; the proxy refuses the first from a moment on.
	first, second := e.AsRole(testenv.Allow("*", "*")).Config.BearerToken, e.AsRole(testenv.Allow("*", "*")).Config.BearerToken
	credential := func(token string) {
		data, _ := json.Marshal(map[string]any{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential",
			"status": map[string]any{"token": token, "expirationTimestamp": time.Now().Add(time.Hour).Format(time.RFC3339)}})
		e.File("credential.json", string(data))
	}
	credential(first)
	proxy := e.Proxy(nil)
	config, err := clientcmd.LoadFromFile(proxy.Kubeconfig)
	if err != nil {
		t.Fatal(err)
	}
	for name := range config.AuthInfos {
		config.AuthInfos[name] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{APIVersion: "client.authentication.k8s.io/v1",
			Command: "/bin/cat", Args: []string{e.Dir + "/credential.json"}, InteractiveMode: clientcmdapi.NeverExecInteractiveMode}}
	}
	if err := clientcmd.WriteToFile(*config, proxy.Kubeconfig); err != nil {
		t.Fatal(err)
	}

	p := proxy.Start(deploying(e, "--events plain", aDeployment("web", "web:2-ready-after-6s", 1))...)
	p.Await("Holding")
	credential(second)
	proxy.Inject(func(r testenv.Request) testenv.Fault {
		if r.Header.Get("Authorization") == "Bearer "+first {
			return testenv.Fault{Status: 401}
		}
		return testenv.Fault{}
	})
	proxy.DropWatches()
	p.Wait().Exits(0)
	expectStatuses(e, "superseded deployed")
}
