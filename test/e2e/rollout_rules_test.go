package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func withoutProbes(image string) string {
	return aDeployment("web", image, 2, inApp(image, "readinessProbe: null"))
}

func TestRolloutSettles(t *testing.T) {
	const settling = "Waiting until a new pod has stayed up"
	scenarios{
		"a crash after the start, with no probes": func(t *testing.T, e *testenv.Env) {
			failsAndIsUndone(aDeployment("web", "web:1", 2), withoutProbes("web:2-crashes-after-3s"), "keeps crashing", "fatal: cannot go on")(t, e)
		},
		"it says why it waits": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", withoutProbes("web:1"))...).Says(settling+" for 10s", "no readiness or startup probe")
		},
		"the flag": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--settle 0", withoutProbes("web:1"))...).Omits(settling)
			e.Run(deploying(e, "", aDeployment("web", "web:2", 1))...).Omits(settling)
			e.Run(deploying(e, "--settle 1h --timeout 15s", aDeployment("web", "web:3", 1))...).Says(settling + " for 1h0m0s.")
			e.Run("restart", "app", "--settle", "1h", "--timeout", "15s").Says(settling)
			e.Fail(deploying(e, "--settle -1s", withoutProbes("web:1"))...).Says("--settle", "negative")
		},
		"a startup probe outlasts the progress deadline": func(_ *testing.T, e *testenv.Env) {
			const image = "web:ready-after-20s"
			e.Run(deploying(e, "", aDeployment("web", image, 1, "spec: {progressDeadlineSeconds: 12}",
				inApp(image, "startupProbe: {tcpSocket: {port: 80}, failureThreshold: 90}")))...)
		},
		"a broken image is named while a post- hook runs": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aDeployment("web", "web:1", 1))...)
			e.Fail(deploying(e, "", aDeployment("web", badImage, 1), aJob("smoke", "job:job-takes-600s", asHook("post-upgrade")))...).
				Says("upgrade failed: Deployment/web", "cannot be pulled", "rolled back")
		},
		"status names an out-of-memory loop": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait=false", aDeployment("web", "web:out-of-memory-crashes-2-times", 1))...)
			e.Await("pod", "{.items[*].status.containerStatuses[0].restartCount} {..containerStatuses[0].ready}", "2 true")
			e.Await("deployment/web", "{.status.availableReplicas}", "1")
			e.Run("status", "app").Says("out of memory")
			e.Run("status", "deployment/web").Says("out of memory")
		},
	}.run(t)
}

const outageNotice = "waiting for it to come back"

// cutOff makes the API server fail in the given way, until the proxy gets another fault.
func cutOff(p *testenv.Proxy, fault testenv.Fault) {
	p.Inject(func(testenv.Request) testenv.Fault { return fault })
	p.DropWatches()
}

func TestRolloutOutlastsAnOutage(t *testing.T) {
	// begin starts an upgrade that waits until its ConfigMap "absent" is made.
	begin := func(e *testenv.Env, flags string) (*testenv.Proxy, *testenv.Process) {
		e.Run(deploying(e, "", aDeployment("web", "web:1", 1))...)
		p := e.Proxy(nil)
		upgrade := p.Start(deploying(e, flags+" --events plain", aDeployment("web", "", 1, inApp("web:2", mountAtV), inPod(mountsConfig)))...)
		upgrade.Await("1 starting")
		return p, upgrade
	}
	goesOn := func(t *testing.T, p *testenv.Proxy, upgrade *testenv.Process) {
		p.Inject(nil)
		if output := upgrade.Wait().Exits(0).Output(); strings.Count(output, outageNotice) != 1 {
			t.Errorf("the outage is not said once:\n%s", output)
		}
		expectStatuses(p.Env, "superseded deployed")
	}
	inTheWait := func(fault testenv.Fault) func(*testing.T, *testenv.Env) {
		return func(t *testing.T, e *testenv.Env) {
			p, upgrade := begin(e, "")
			cutOff(p, fault)
			upgrade.Await(outageNotice)
			e.Create(aConfigMap("absent", ""))
			e.Await("deployment/web", "{.status.replicas} {.status.updatedReplicas}", "1 1")
			goesOn(t, p, upgrade)
		}
	}
	atWrite := func(method, path string) func(*testing.T, *testenv.Env) {
		return func(t *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aDeployment("web", "web:1", 1), aConfigMap("dropped", ""))...)
			p, fault := e.Proxy(nil), testenv.Fault{Status: http.StatusInternalServerError}
			p.Inject(func(r testenv.Request) testenv.Fault {
				if !r.IsWrite() || r.Method != method || !strings.Contains(r.Path, path) {
					return testenv.Fault{}
				}
				cutOff(p, fault)
				return fault
			})
			upgrade := p.Start(deploying(e, "", aDeployment("web", "web:2", 1))...)
			upgrade.Await(outageNotice)
			goesOn(t, p, upgrade)
		}
	}
	scenarios{
		"500s":               inTheWait(testenv.Fault{Status: http.StatusInternalServerError}),
		"503s":               inTheWait(testenv.Fault{Status: http.StatusServiceUnavailable}),
		"no replies":         inTheWait(testenv.Fault{Drop: true}),
		"at the apply":       atWrite(http.MethodPatch, "/deployments/"),
		"at the pruning":     atWrite(http.MethodDelete, "/configmaps/"),
		"at the last record": atWrite(http.MethodPut, ".app.v2"),
		"a hook ends and goes meanwhile": func(t *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aConfigMap("a", "1"))...)
			p := e.Proxy(nil)
			upgrade := p.Start(deploying(e, "", aConfigMap("a", "2"),
				aJob("before", "", inApp("job:1", mountAtV), inPod(mountsConfig), asHook("pre-upgrade"), "spec: {ttlSecondsAfterFinished: 0}"))...)
			upgrade.Await(`"absent" not found`)
			cutOff(p, testenv.Fault{Drop: true})
			upgrade.Await(outageNotice)
			e.Create(aConfigMap("absent", ""))
			e.Eventually("the Job to go", func() bool { return e.Find("job/before") == nil })
			goesOn(t, p, upgrade)
		},
		"the server stays away": func(_ *testing.T, e *testenv.Env) {
			p, upgrade := begin(e, "--timeout 15s --rollback-on-failure")
			cutOff(p, testenv.Fault{Status: http.StatusServiceUnavailable})
			upgrade.Wait().Exits(1).Says("the outcome is unknown", "Nothing was undone")
			e.Expect("deployment/web", imagePath, "web:2")
		},
		"only reads stay away": func(_ *testing.T, e *testenv.Env) {
			p, upgrade := begin(e, "--timeout 15s --rollback-on-failure")
			p.Inject(func(r testenv.Request) testenv.Fault {
				if r.Method == http.MethodGet {
					return testenv.Fault{Status: http.StatusInternalServerError}
				}
				return testenv.Fault{}
			})
			p.DropWatches()
			upgrade.Wait().Exits(1).Says("the outcome is unknown")
			e.Expect("deployment/web", imagePath, "web:2")
			expectStatuses(e, "deployed failed")
		},
		"someone takes the lock meanwhile": func(_ *testing.T, e *testenv.Env) {
			p, upgrade := begin(e, "")
			cutOff(p, testenv.Fault{Drop: true})
			e.Run(deploying(e, "", aDeployment("web", "web:3", 1))...)
			p.Inject(nil)
			upgrade.Wait().Exits(1).Says("taken over")
			e.Expect("deployment/web", imagePath, "web:3")
			expectStatuses(e, "superseded failed deployed")
		},
		"watches never work": func(_ *testing.T, e *testenv.Env) {
			p := e.Proxy(func(r testenv.Request) testenv.Fault { return testenv.Fault{Drop: r.IsWatch()} })
			p.Run(deploying(e, "", aDeployment("web", "web:ready-after-2s", 2))...).Says("2 of 2 updated")
		},
		"no right to list many workloads": func(_ *testing.T, e *testenv.Env) {
			user := e.AsRole(testenv.Allow("*", "secrets"), testenv.Allow("get,create,patch", "deployments"))
			var documents []string
			for i := range 6 {
				documents = append(documents, aDeployment(fmt.Sprint("web-", i), "web:ready-after-1s", 1))
			}
			user.Run(deploying(e, "", documents...)...).Says("Deployment/web-5")
		},
	}.run(t)
}

func TestExplicitWait(t *testing.T) {
	readiness := func(success string) string {
		return fmt.Sprintf(`metadata: {annotations: {helm.sh/readiness-success: '%s', helm.sh/readiness-failure: '["{.level} < 0"]'}}`, success)
	}
	scenarios{
		"a first-use claim that no pod mounts": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait", aClaim("spare", "1Gi", "spec: {storageClassName: on-first-use}"))...).Says("No pod mounts it yet")
		},
		"a first-use claim that a pod mounts": func(_ *testing.T, e *testenv.Env) {
			web := aDeployment("web", "web:1", 1, inPod("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]"))
			e.Run(deploying(e, "--wait", web, aClaim("data", "1Gi", "spec: {storageClassName: on-first-use}"))...).Omits("No pod mounts")
		},
		"another object of the kind has a status": func(_ *testing.T, e *testenv.Env) {
			gadget, ref := gadgets(e, "status: {}")
			e.Create(patched(gadget, "metadata: {name: one-more}"))
			e.Patch(ref+"-more", "status: {phase: Ready}", "status")
			e.Fail(deploying(e, "--wait --timeout 7s", gadget)...).Says("timed out after 7s: it has no status")
		},
		"an Argo Rollout that is degraded": func(_ *testing.T, e *testenv.Env) {
			gadget, ref := gadgets(e, "status: {}")
			e.Run(deploying(e, "", gadget)...)
			e.Patch(ref, "status: {observedGeneration: '1', phase: Healthy, conditions: [{type: Available, status: 'True'}]}", "status")
			p := e.Start(deploying(e, "--wait", patched(gadget, "spec: {size: 2}"))...)
			p.Await("generation 2")
			e.Patch(ref, "status: {observedGeneration: '2', phase: Degraded, message: the analysis has failed}", "status")
			p.Wait().Exits(1).Says("its phase is Degraded: the analysis has failed")
		},
		"a status that cannot be read": func(_ *testing.T, e *testenv.Env) {
			gadget, ref := gadgets(e, "status: {}")
			e.Run(deploying(e, "", gadget)...)
			e.Patch(ref, "status: {phase: Brewing}", "status")
			e.Run(deploying(e, "--wait", gadget, aConfigMap("a", ""))...).Says("does not say whether it is ready")
			e.Fail(deploying(e, "--wait --timeout 2s", patched(gadget, "spec: {size: 2}"))...).Says("the outcome is unknown", "Brewing")
			e.Expect(ref, "{.spec.size}", "2")
		},
		"readiness annotations": func(_ *testing.T, e *testenv.Env) {
			gadget, ref := gadgets(e, "status: {}")
			p := e.Start(deploying(e, "--wait", patched(gadget, readiness(`["{.level} >= 3"]`)))...)
			p.Await("Waiting until {.level} >= 3")
			e.Patch(ref, "status: {level: 3}", "status")
			p.Wait().Exits(0)
			p = e.Start(deploying(e, "--wait", patched(gadget, readiness(`["{.level} >= 4"]`)))...)
			p.Await("Waiting until {.level} >= 4")
			e.Patch(ref, "status: {level: -1}", "status")
			p.Wait().Exits(1).Says("failure condition: {.level} < 0")
		},
		"a bad expression": func(t *testing.T, e *testenv.Env) {
			p := e.Proxy(nil)
			p.Fail(deploying(e, "--create-namespace", aConfigMap("a", ""), aJob("b", "job:1", readiness(`["{.level} = 3"]`)))...).Says("Job/b", "helm.sh/readiness-success", "==")
			if writes := p.Writes(); len(writes) > 0 {
				t.Errorf("it wrote: %v", writes)
			}
			e.Run(deploying(e, "", aConfigMap("a", "", `metadata: {annotations: {helm.sh/readiness-failure: "[]"}}`))...).Says("both are needed")
		},
		"many objects that nothing answers take one line": func(t *testing.T, e *testenv.Env) {
			gadget, _ := gadgets(e, "status: {}")
			var documents []string
			for i := range 50 {
				documents = append(documents, patched(gadget, fmt.Sprintf("metadata: {name: g%d}", i)))
			}
			for _, args := range [][]string{deploying(e, "", documents...), deploying(e, "--wait", documents...), {"status", "app"}} {
				if output := e.Run(args...).Says("50 objects that no controller").Output(); strings.Count(output, "answered") != 1 {
					t.Errorf("%s says more than once that nothing has answered:\n%s", args[0], output)
				}
			}
		},
	}.run(t)
}

func TestRolloutPassesOverANodeThatWasFull(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	e.Create("{apiVersion: v1, kind: Service, metadata: {name: port}, spec: {type: NodePort, ports: [{port: 80}]}}")
	ports := fmt.Sprintf("ports: [{containerPort: 80, hostPort: %s}]", e.Field("service/port", "{..nodePort}")) // no other test has this one
	e.Create(aPod("squatter", "", fmt.Sprintf("spec: {nodeName: node-2, restartPolicy: Always, containers: [{name: app, image: a, %s}]}", ports)))
	e.Await("pod/squatter", "{.status.phase}", "Running")
	agent := func(image string) string {
		return aDaemonSet("agent", image, inApp(image, ports), "spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}")
	}
	e.Run(deploying(e, "--wait=false", agent("agent:1"))...)
	e.Await("daemonset/agent", "{.status.numberAvailable}", "2")
	e.Run(deploying(e, "", agent("agent:2"))...).Says("2 of 3 updated and available; node node-2 cannot run its pod")
}
