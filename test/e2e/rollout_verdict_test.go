package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"example.com/kubectl-release/test/testenv"
)

// failsAndIsUndone upgrades a workload named web from web:1 to a bad manifest, and expects the cause and the undo.
func failsAndIsUndone(good, bad string, causes ...string) func(*testing.T, *testenv.Env) {
	return func(_ *testing.T, e *testenv.Env) {
		e.Run(deploying(e, "", good, aConfigMap("settings", "old"))...)
		e.Fail(deploying(e, "", bad, aConfigMap("settings", "new"))...).Says(causes...).Says("rolled back to revision 1").Omits("\x1b", "\a", "\u202e")
		_, kind, _ := strings.Cut(good, "\nkind: ")
		kind, _, _ = strings.Cut(kind, "\n")
		e.Expect(kind+"/web", imagePath, "web:1")
		e.Expect("configmap/settings", "{.data.key}", "old")
		e.Kubectl("rollout", "status", kind+"/web", "--timeout=1s")
		expectStatuses(e, "superseded failed deployed")
	}
}

func withQuota(e *testenv.Env, pods int) {
	e.Create(fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: %d}}}", pods))
	e.Await("resourcequota/few", "{.status.hard.pods}", fmt.Sprint(pods))
}

func refuseImage(e *testenv.Env, image string) {
	e.Validate("pods", func(pod *unstructured.Unstructured) error {
		if strings.Contains(fmt.Sprint(pod.Object["spec"]), image) {
			return errors.New("unsigned image")
		}
		return nil
	})
}

const (
	mountsConfig = "volumes: [{name: v, configMap: {name: absent}}]"
	mountAtV     = "volumeMounts: [{name: v, mountPath: /v}]"
)

func TestRolloutFailsEarly(t *testing.T) {
	web, set, daemon := aDeployment("web", "web:1", 2), aStatefulSet("web", "web:1", 2), aDaemonSet("web", "web:1")
	refused := func(good string) func(*testing.T, *testenv.Env) {
		return func(t *testing.T, e *testenv.Env) {
			refuseImage(e, "web:2")
			failsAndIsUndone(good, patched(good, inApp("web:2", "")), "pods cannot be created", "unsigned image")(t, e)
		}
	}
	single := aDeployment("web", "web:1", 1, "spec: {strategy: {rollingUpdate: {maxUnavailable: 1}}}")
	scenarios{
		"image that does not exist": failsAndIsUndone(web, aDeployment("web", "web:2-never-pulls", 2), "image web:2-never-pulls cannot be pulled", "not found", "Events"),
		"invalid image name":        failsAndIsUndone(web, aDeployment("web", "Web:2", 2), "invalid reference format"),
		"one crashing replica, maxUnavailable 1": failsAndIsUndone(single, patched(single, inApp("web:2-crashes-logs-escapes", "")),
			"keeps crashing", "exit code 1", "fatal: cannot go on", `\x1b[2J`),
		"out of memory under Recreate": failsAndIsUndone(patched(web, "spec: {strategy: {type: Recreate}}"),
			aDeployment("web", "web:2-out-of-memory", 2, "spec: {strategy: {type: Recreate}}"), "exit code 137 (OOMKilled)"),
		"crashing init container":      failsAndIsUndone(web, patched(web, inPod("initContainers: [{name: setup, image: 'setup:crashes'}]")), "container setup keeps crashing"),
		"ready between crashes":        failsAndIsUndone(web, aDeployment("web", "web:2-crashes-after-500ms", 2, "spec: {minReadySeconds: 2}"), "keeps crashing"),
		"StatefulSet with a bad image": failsAndIsUndone(set, aStatefulSet("web", "web:2-never-pulls", 2), "cannot be pulled", "web-1"),
		"parallel StatefulSet that crashes": failsAndIsUndone(patched(set, "spec: {podManagementPolicy: Parallel}"),
			aStatefulSet("web", "web:2-crashes", 2, "spec: {podManagementPolicy: Parallel}"), "keeps crashing"),
		"DaemonSet that crashes":      failsAndIsUndone(daemon, aDaemonSet("web", "web:2-crashes"), "keeps crashing"),
		"missing Secret in env":       failsAndIsUndone(web, patched(web, inApp("web:2", "envFrom: [{secretRef: {name: absent}}]")), `secret "absent" not found`),
		"missing ConfigMap in volume": failsAndIsUndone(web, patched(web, inApp("web:2", mountAtV), inPod(mountsConfig)), `configmap "absent" not found`),
		"missing ServiceAccount":      failsAndIsUndone(web, patched(web, inPod("serviceAccountName: absent")), `serviceaccount "absent" not found`),
		"progress deadline": failsAndIsUndone(web, aDeployment("web", "web:2-never-ready", 2, "spec: {progressDeadlineSeconds: 12}"),
			"progress deadline of 12s", "running but not ready"),
		"admission, Deployment":  refused(web),
		"admission, StatefulSet": refused(set),
		"admission, DaemonSet":   refused(daemon),
		"quota": func(t *testing.T, e *testenv.Env) {
			withQuota(e, 2)
			failsAndIsUndone(web, aDeployment("web", "web:2", 2), "exceeded quota: few")(t, e)
		},
		"quota on ReplicaSets": func(t *testing.T, e *testenv.Env) {
			e.Create("{apiVersion: v1, kind: ResourceQuota, metadata: {name: sets}, spec: {hard: {count/replicasets.apps: 1}}}")
			e.Await("resourcequota/sets", "{.status.hard.*}", "1")
			failsAndIsUndone(web, aDeployment("web", "web:2", 2), "exceeded quota: sets")(t, e)
		},
		"OnDelete StatefulSet whose pod was replaced by hand": func(_ *testing.T, e *testenv.Env) {
			onDelete := "spec: {updateStrategy: {type: OnDelete}}"
			e.Run(deploying(e, "", patched(set, onDelete))...)
			e.Run(deploying(e, "", aStatefulSet("web", badImage, 2, onDelete))...)
			e.Delete("pod/web-1")
			e.Await("pod/web-1", "{.spec.containers[0].image}", badImage)
			e.Run("rollback", "app").Says("2 of 2 updated and available")
		},
		"without events and logs": func(_ *testing.T, e *testenv.Env) {
			user := e.AsRole(testenv.Allow("*", "secrets,configmaps,deployments,replicasets,pods"))
			user.Run(deploying(e, "", web)...)
			user.Fail(deploying(e, "", aDeployment("web", "web:2-crashes", 2))...).
				Says("keeps crashing", "logs: not allowed (get pods/log)", "events: not allowed", "rolled back")
		},
		"missing volume without events": func(_ *testing.T, e *testenv.Env) {
			user := e.AsRole(testenv.Allow("*", "secrets,configmaps,deployments,replicasets,pods"))
			user.Fail(deploying(e, "", patched(web, inApp("web:2", mountAtV), inPod(mountsConfig)))...).Says(`configmap "absent" not found`)
		},
		"the cause, not its victim": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "", aDeployment("app", "app:crashes", 1), aStatefulSet("db", "db:never-pulls", 1))...).Says("install failed: StatefulSet/db: image")
		},
		"two that crash": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "", aDeployment("a", "a:crashes", 1), aDeployment("b", "b:crashes", 1))...).Says("keeps crashing")
		},
		"a key that the tail of the log cuts in two": func(_ *testing.T, e *testenv.Env) {
			var key string
			for i := range 40 {
				key += fmt.Sprintf("private-key-material-%d\n", i)
			}
			e.Fail(deploying(e, "--wait-for-jobs", fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: tls}, stringData: {key: %q}}", key),
				aJob("dumps", "job:job-fails", fmt.Sprintf("spec: {template: {metadata: {annotations: {sandbox/log: %q}}}}", key)))...).
				Says("│ ***").Omits("private-key-material")
		},
		"a Secret in the log": func(_ *testing.T, e *testenv.Env) {
			e.Fail(deploying(e, "", "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2hunter2}}",
				aDeployment("web", "web:crashes", 1, "spec: {template: {metadata: {annotations: {sandbox/log: 'using hunter2hunter2'}}}}"))...).
				Says("using ***").Omits("hunter2")
			for _, what := range []string{"app", "deployment/web"} {
				e.Fail("status", what, "--watch", "--timeout", "1s").Says("using ***").Omits("hunter2")
			}
		},
	}.run(t)
}

func TestRolloutSparesTheHealthy(t *testing.T) {
	succeeds := func(documents ...string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", aDeployment("web", "web:1", 2))...)
			e.Run(deploying(e, "", documents...)...)
			expectStatuses(e, "superseded deployed")
		}
	}
	// mended runs a deploy that is held up until mend has run.
	mended := func(manifest, problem string, mend func(*testenv.Env)) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			p := e.Start(deploying(e, "", manifest)...)
			p.Await(problem)
			mend(e)
			p.Wait().Exits(0)
		}
	}
	scenarios{
		"a pull fails once":                 succeeds(aDeployment("web", "web:2-pull-fails-once", 2)),
		"two crashes":                       succeeds(aDeployment("web", "web:2-crashes-2-times", 1)),
		"crashes while its database starts": succeeds(aDeployment("web", "web:2-crashes-5-times", 1), aStatefulSet("db", "db:ready-after-28s", 1)),
		"crashes while a migration runs":    succeeds(aDeployment("web", "web:2-crashes-5-times", 1), aJob("migrate", "migrate:job-takes-28s")),
		"a slow start":                      succeeds(aDeployment("web", "web:2-starts-after-17s-ready-after-15s", 1)),
		"old pods crash": func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "--wait=false", aDeployment("web", "web:1-crashes", 2))...)
			e.Run(deploying(e, "", aDeployment("web", "web:2-ready-after-12s", 1))...)
		},
		"others' pods crash under the same labels": func(_ *testing.T, e *testenv.Env) {
			e.Create(aPod("stray", "stray:crashes", "{metadata: {labels: {app: web}}, spec: {restartPolicy: Always}}"))
			e.Run(deploying(e, "", aDeployment("web", "web:ready-after-12s", 1))...).Omits("crashing")
		},
		"a quota with no room for the surge": func(_ *testing.T, e *testenv.Env) {
			withQuota(e, 2)
			limits := "spec: {strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 2}}}"
			e.Run(deploying(e, "", aDeployment("web", "web:1-stops-after-1s", 2, limits))...)
			e.Run(deploying(e, "", aDeployment("web", "web:2", 2, limits))...).Says("2 of 2 updated")
		},
		"a ConfigMap comes late": mended(aDeployment("web", "web:1", 1, inApp("web:1", mountAtV), inPod(mountsConfig)), `"absent" not found`,
			func(e *testenv.Env) { e.Create(aConfigMap("absent", "")) }),
		"a mount that has been mended is not judged": mended(aDeployment("web", "", 1, inApp("web:starts-after-33s", mountAtV), inPod(mountsConfig)), `"absent" not found`,
			func(e *testenv.Env) { e.Create(aConfigMap("absent", "")) }),
		"unschedulable for a while": mended(aDeployment("web", "web:1", 1, inPod("volumes: [{name: v, persistentVolumeClaim: {claimName: late}}]")), "cannot be scheduled",
			func(e *testenv.Env) { e.Create(aClaim("late", "1Gi")) }),
		"a deadline passed by the failed revision before": func(_ *testing.T, e *testenv.Env) {
			web := aDeployment("web", "", 1, inApp("web:ready-after-3s", "envFrom: [{configMapRef: {name: late}}]"), "spec: {progressDeadlineSeconds: 2}")
			e.Fail(deploying(e, "", web)...).Says("progress deadline")
			e.Await("deployment/web", `{.status.conditions[?(@.type=="Progressing")].reason}`, "ProgressDeadlineExceeded")
			e.Run(deploying(e, "", web, aConfigMap("late", ""))...).Says("1 of 1 updated")
		},
		"an untouched workload is unhealthy": func(_ *testing.T, e *testenv.Env) {
			broken := aDeployment("broken", "broken:crashes", 1)
			e.Run(deploying(e, "--wait=false", broken, aDeployment("web", "web:1", 1))...)
			e.Await("deployment/broken", "{.status.replicas}", "1")
			e.Run(deploying(e, "", broken, aDeployment("web", "web:2", 1))...).Says("Deployment/broken (not waited for)")
			e.Fail(deploying(e, "--wait", broken, aDeployment("web", "web:3", 1))...).Says("did not change Deployment/broken")
			e.Expect("deployment/web", imagePath, "web:3")
		},
	}.run(t)
}

func TestRolloutThatIsHeld(t *testing.T) {
	held := func(before, patch, line string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			e.Run(deploying(e, "", before)...)
			e.Run(deploying(e, "", patched(before, inApp("web:2", ""), patch))...).Says(line)
			e.Run("status", "app", "--watch").Says(line)
			e.Run("rollback", "app").Says("3 of 3 updated and available")
		}
	}
	set := aStatefulSet("web", "web:1", 3)
	scenarios{
		"partition":                held(set, "spec: {updateStrategy: {rollingUpdate: {partition: 2}}}", "1 of 3 updated, held by partition 2"),
		"partition beyond the end": held(set, "spec: {updateStrategy: {rollingUpdate: {partition: 5}}}", "0 of 3 updated, held by partition 5"),
		"OnDelete StatefulSet":     held(set, "spec: {updateStrategy: {type: OnDelete}}", "0 of 3 updated, held by OnDelete"),
		"OnDelete DaemonSet":       held(aDaemonSet("web", "web:1"), "spec: {updateStrategy: {type: OnDelete}}", "0 of 3 updated, held by OnDelete"),
		"paused":                   held(aDeployment("web", "web:1", 3), "spec: {paused: true}", "0 of 3 updated, held by a pause"),
		"lowering a partition goes on": func(_ *testing.T, e *testenv.Env) {
			at := func(partition int) []string {
				return deploying(e, "", aStatefulSet("web", "web:2-ready-after-500ms", 3, fmt.Sprintf("spec: {updateStrategy: {rollingUpdate: {partition: %d}}}", partition)))
			}
			e.Run(deploying(e, "", set)...)
			e.Run(at(2)...)
			e.Run(at(1)...).Says("2 of 3 updated, held by partition 1")
			e.Run(at(0)...)
			e.Expect("statefulset/web", "{.status.updatedReplicas} {.status.readyReplicas}", "3 3")
		},
	}.run(t)
}

func TestRolloutIgnoresNodesThatAreDown(t *testing.T) {
	t.Parallel()
	e := testenv.Isolated(t)
	e.Create("{apiVersion: v1, kind: Node, metadata: {name: down}}")
	e.Patch("node/down", "spec: {taints: null}")
	e.Run(deploying(e, "", aDaemonSet("web", "web:1"))...).Says("3 of 4 updated and available; 1 node is down")
	e.Run(deploying(e, "", aDaemonSet("web", "web:2"))...).Says("held by 1 node that is down and uses up maxUnavailable or maxSurge")
	e.Run(deploying(e, "", aDaemonSet("web", "web:3", "spec: {updateStrategy: {rollingUpdate: {maxUnavailable: 2}}}"))...).Says("3 of 4 updated and available")
}

func TestRolloutBySomeoneElse(t *testing.T) {
	meanwhile := func(e *testenv.Env, image string, act func()) testenv.Result {
		e.Run(deploying(e, "", aDeployment("web", "web:1", 2))...)
		p := e.Start(deploying(e, "--events plain", aDeployment("web", "", 2, inApp(image, "resources: {requests: {cpu: 1000m}}")))...)
		p.Await("Holding")
		act()
		return p.Wait()
	}
	superseded := func(act func(*testenv.Env), cause string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			meanwhile(e, "web:2-never-ready", func() { act(e) }).Exits(1).Says("superseded", cause, "not undone")
			expectStatuses(e, "deployed failed")
		}
	}
	followed := func(patch, end string) func(*testing.T, *testenv.Env) {
		return func(_ *testing.T, e *testenv.Env) {
			meanwhile(e, "web:2-ready-after-3s", func() { e.Patch("deployment/web", patch) }).Exits(0).Says(end)
		}
	}
	scenarios{
		"a restart":        followed("spec: {template: {metadata: {annotations: {kubectl.kubernetes.io/restartedAt: now}}}}", "pod template 1 → 3"),
		"an added sidecar": followed(inPod("containers: [{name: mesh, image: 'mesh:1'}]"), "2 of 2 updated"),
		"a scale-up":       followed("spec: {replicas: 5}", "5 of 5 updated"),
		"another image":    superseded(func(e *testenv.Env) { e.Patch("deployment/web", inApp("web:3", "")) }, "containers[app].image"),
		"an undo":          superseded(func(e *testenv.Env) { e.Kubectl("rollout", "undo", "deployment/web") }, "earlier pod template"),
		"a deletion":       superseded(func(e *testenv.Env) { e.Delete("deployment/web") }, "deleted"),
	}.run(t)
}
