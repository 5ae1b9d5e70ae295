package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/rollout"
	"example.com/kubectl-release/test/testenv"
)

// gadgets defines a kind of the test's own, and returns a manifest of it and its KIND/NAME.
func gadgets(e *testenv.Env, subresources string) (manifest, ref string) {
	group := e.Namespace + ".example.com"
	e.Create(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.%[1]s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true,
  subresources: {%[2]s}, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group, subresources))
	e.List("gadgets." + group)
	return fmt.Sprintf("{apiVersion: %s/v1, kind: Gadget, metadata: {name: one}, spec: {size: 1}}", group), "gadgets." + group + "/one"
}

const loadBalancer = "{apiVersion: v1, kind: Service, metadata: {name: front}, spec: {type: LoadBalancer, ports: [{port: 80}]}}"

func TestWaitFlags(t *testing.T) {
	unusedClaim := aClaim("spare", "1Gi", "spec: {storageClassName: on-first-use}")
	scenarios{
		"by default only pods block": func(_ *testing.T, e *testenv.Env) {
			gadget, _ := gadgets(e, "status: {}")
			e.Run(deploying(e, "", aDeployment("web", "web:1", 1), loadBalancer, unusedClaim, gadget, aJob("long", "job:job-takes-600s"))...).
				Says("Service/front (not waited for)", "PersistentVolumeClaim/spare (not waited for)", "Job/long (not waited for)", "Gadget/one (not waited for)")
		},
		"what got ready meanwhile is not reported": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aDatabase("db:ready-after-10s"), aClaim("data", "1Gi"), aJob("quick", "job:1"))...).Omits("not waited for")
		},
		"without the right to watch": func(_ *testing.T, e *testenv.Env) {
			user := e.AsRole(testenv.Allow("get,list,create,update,patch,delete", "*"))
			user.Run(deploying(e, "", aDeployment("web", "web:ready-after-1s", 2), aJob("before", "job:1", asHook("pre-install")))...).Says("2 of 2 updated")
			user.Fail(deploying(e, "", aDeployment("web", badImage, 2))...).Says("cannot be pulled", "rolled back")
		},
		"--wait=false": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait=false", aDeployment("web", "web:never-pulls", 1))...)
		},
		"--wait for a claim": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "--wait --timeout 1s", aClaim("data", "1Gi", "spec: {storageClassName: absent}"))...).Says("timed out after 1s: the PersistentVolumeClaim is not bound")
		},
		"--wait for a load balancer": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "--wait --timeout 3s", loadBalancer)...).Says("timed out after 3s: the load balancer has no address")
			p := e.Start(deploying(e, "--wait", loadBalancer)...)
			p.Await("no address yet")
			e.Patch("service/front", "status: {loadBalancer: {ingress: [{hostname: front.example.com}]}}", "status")
			p.Wait().Exits(0)
		},
		"--wait for a Pod": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "--wait", aPod("solo", "solo:crashes", "spec: {restartPolicy: Always}"))...).Says("Pod/solo", "keeps crashing")
		},
		"--wait does not wait for a Job": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait", aJob("long", "job:job-takes-600s"))...).Says("The Job is running")
		},
		"--wait-for-jobs with TTL 0": func(_ *testing.T, e *testenv.Env) {
			// The hook gives the Jobs time to end and go before the wait begins.
			documents := []string{aJob("after", "job:job-takes-2s", asHook("post-install"))}
			for i := range 6 {
				documents = append(documents, aJob(fmt.Sprint("quick-", i), "job:1", "spec: {ttlSecondsAfterFinished: 0}"))
			}
			e.Run(deploying(e, "--wait-for-jobs", documents...)...).Says("Job/quick-5: Complete")
		},
		"--wait-for-jobs with a failure": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "--wait-for-jobs", aDeployment("web", "web:never-ready", 1), aJob("wrong", "job:job-fails"))...).Says("Job/wrong", "fatal: cannot go on")
		},
		"--wait-for-jobs with a failure and TTL 0": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "--wait-for-jobs", aJob("wrong", "job:job-fails", "spec: {ttlSecondsAfterFinished: 0}"))...).Says("BackoffLimitExceeded")
		},
		"an unschedulable pod is waited for until the timeout": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "--timeout 20s", aDeployment("web", "web:1", 1, inPod("nodeSelector: {gpu: big}")))...).Says("timed out after 20s", "cannot be scheduled")
		},
		"a custom resource that nothing answers": func(_ *testing.T, e *testenv.Env) {
			gadget, _ := gadgets(e, "status: {}")
			e.Run(deploying(e, "--wait", gadget)...).Says("no controller has answered")
		},
		"a custom resource with no status": func(_ *testing.T, e *testenv.Env) {
			gadget, _ := gadgets(e, "")
			e.Run(deploying(e, "", gadget)...).Omits("answered")
		},
		"a custom resource's conditions and generation": func(_ *testing.T, e *testenv.Env) {
			gadget, ref := gadgets(e, "status: {}")
			answer := func(generation int, condition string) {
				e.Patch(ref, fmt.Sprintf("status: {observedGeneration: %d, conditions: [{%s}]}", generation, condition), "status")
			}
			e.Run(deploying(e, "", gadget)...)
			answer(1, "type: Ready, status: 'True'")
			p := e.Start(deploying(e, "--wait", patched(gadget, "spec: {size: 2}"))...)
			p.Await("no controller has answered generation 2")
			answer(2, "type: Ready, status: 'False', message: warming up")
			p.Await("warming up")
			answer(2, "type: Ready, status: 'True'")
			p.Wait().Exits(0)

			p = e.Start(deploying(e, "--wait", patched(gadget, "spec: {size: 3}"))...)
			p.Await("generation 3")
			answer(3, "type: Stalled, status: 'True', message: too large")
			p.Wait().Exits(1).Says("too large", "rolled back")
		},
	}.run(t)
}

func TestStatusOfWorkloads(t *testing.T) {
	scenarios{
		"of any workload": func(t *testing.T, e *testenv.Env) {
			e.Create(aDeployment("web", "web:ready-after-1s", 8), aStatefulSet("db", "db:1", 1), aDaemonSet("agent", "agent:1"))
			for _, ref := range []string{"deploy/web", "sts/db", "DaemonSet/agent"} {
				e.Run("status", ref, "--watch").Says("updated and available")
			}
			e.Run("status", "deployments.apps/web").Says("ceiling 10 = 8 + maxSurge 2 (25%)", "6 = 8 − maxUnavailable 2 (25%)")
			var got rollout.Progress
			if err := json.Unmarshal([]byte(e.Run("status", "deployment/web", "-o", "json").Stdout), &got); err != nil || got.State != rollout.Ready || got.Pods != (rollout.Pods{New: 8}) {
				t.Errorf("got %+v, %v", got, err)
			}
		},
		"of a failing one": func(_ *testing.T, e *testenv.Env) {
			e.Create(aDeployment("web", badImage, 1))
			e.Fail("status", "deployment/web", "--watch").Says("cannot be pulled")
			e.Run("status", "deployment/web").Says("cannot be pulled")
		},
		"of a Job": func(_ *testing.T, e *testenv.Env) {
			e.Create(aJob("once", "job:job-takes-1s"))
			e.Run("status", "job/once", "--watch").Says("Complete")
		},
		"with the right to read the workload alone": func(_ *testing.T, e *testenv.Env) {
			e.Create(aDeployment("web", "web:ready-after-3s", 2))
			e.AsRole(testenv.Allow("get,list,watch", "deployments")).Run("status", "deployment/web", "--watch").Says("2 of 2 updated and available")
		},
		"of a release while it is deployed": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aDeployment("web", "web:1", 1))...)
			p := e.Start(deploying(e, "", aDeployment("web", "web:2-ready-after-2s", 1), aJob("before", "job:job-takes-2s", asHook("pre-upgrade")))...)
			p.Await("… pre-upgrade hook")
			e.Run("status", "app", "--watch").Says("STATUS: deployed", "REVISION: 2", "ROLLOUTS:")
			p.Wait().Exits(0)
			e.Delete("deployment/web")
			e.Fail("status", "app", "--watch").Says("Deployment/web: missing")
		},
		"interrupted": func(_ *testing.T, e *testenv.Env) {
			e.Create(aDeployment("web", "web:never-ready", 1))
			p := e.Start("status", "deployment/web", "-w", "--events", "plain")
			p.Await("1 starting")
			p.Signal(os.Interrupt)
			p.Wait().Exits(130)
		},
		"bad input": func(_ *testing.T, e *testenv.Env) {
			e.Fail("status", "deployment/absent").Says("is not in namespace")
			e.Fail("status", "nonsense/web").Says(`no kind "nonsense"`)
			e.Fail("status", "deployment/").Says("is not KIND/NAME")
			e.Fail("status", "deployment/web", "--timeout", "1s").Says("Add --watch")
			e.Fail("status", "deployment/web", "--revision", "1").Says("is for a release")
		},
	}.run(t)
}

func TestRestart(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	documents := []string{aDeployment("web", "web:1", 2), aStatefulSet("db", "db:1", 1), aDaemonSet("agent", "agent:1")}
	e.Run(deploying(e, "", documents...)...)
	restart := func(args ...string) (replaced string) {
		before := e.Field("pod", "{.items[*].metadata.uid}")
		e.Run(append([]string{"restart", "app"}, args...)...)
		for _, pod := range e.List("pod") {
			if !strings.Contains(before, string(pod.GetUID())) {
				replaced += pod.GetLabels()["app"] + " "
			}
		}
		return replaced
	}
	if got := restart(); got != "agent agent agent db web web " {
		t.Errorf("replaced %q", got)
	}
	for range 2 { // also twice in one second
		if got := restart("sts/db"); got != "db " {
			t.Errorf("replaced %q", got)
		}
	}
	generations := e.Field("deployment/web", "{.metadata.generation}")
	e.Run("drift", "app")
	e.Run(deploying(e, "", documents...)...)
	expectStatuses(e, "deployed")
	e.Expect("deployment/web", "{.metadata.generation}", generations)

	e.Fail("restart", "app", "deployment/other").Says("no workload", "deployment/web")
	e.Fail("restart", "deployment/web").Says("Name the release first")
	e.Patch("deployment/web", "spec: {paused: true}")
	generations = e.Field("statefulset/db", "{.metadata.generation}")
	e.Fail("restart", "app").Says("nothing was restarted", "paused")
	e.Expect("statefulset/db", "{.metadata.generation}", generations)
}

func TestWatchingTakesFewRequests(t *testing.T) {
	t.Parallel()
	p := testenv.New(t).Proxy(nil)
	var documents []string
	for i := range 12 {
		documents = append(documents, aDeployment(fmt.Sprint("web-", i), "web:ready-after-1s", 1))
	}
	p.Run(deploying(p.Env, "", documents...)...)
	watches, podReads := 0, 0
	for _, r := range p.Requests() {
		if strings.HasSuffix(r.Path, "/events") {
			continue // read only if a loaded machine makes the rollout stall
		}
		if r.IsWatch() {
			watches++
		}
		if strings.Contains(r.Path, "/pods") {
			if podReads++; r.Query.Get("labelSelector") == "" {
				t.Errorf("%s reads every pod of the namespace", r)
			}
		}
	}
	if watches != 3 || podReads != 2 {
		t.Errorf("%d watches and %d requests for pods, want 3 and 2", watches, podReads)
	}
}
