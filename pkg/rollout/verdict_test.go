package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

func statefulSets(names ...string) *scenario {
	var targets []Target
	for _, name := range names {
		targets = append(targets, blocking(workloadObject(statefulSet, name)))
	}
	return newScenario(Options{}, targets...)
}

func TestPullVerdicts(t *testing.T) {
	t.Run("an image that does not exist", func(t *testing.T) {
		sc := statefulSets("web")
		sc.failsToPull("web:2: not found", 9)
		if f := sc.expect(t, ImagePull, 15, 30); !strings.HasSuffix(f.Cause, "web:2: not found") {
			t.Errorf("the cause is %q", f.Cause)
		}
	})
	t.Run("the image's name is no hint of a flaky registry", func(t *testing.T) {
		sc := statefulSets("web")
		for at, reason := range []string{"ErrImagePull", "ImagePullBackOff", "ErrImagePull"} {
			sc.at(float64(at), podObject("web", 0, "", `status: {containerStatuses: [{name: app, image: timeout-service, `+waitingFor(reason, "timeout-service: not found")+`}]}`))
		}
		sc.expect(t, ImagePull, 30, 30)
	})
	t.Run("a registry that stays away", func(t *testing.T) {
		sc := statefulSets("web")
		sc.failsToPull("dial tcp: i/o timeout", 9)
		sc.expect(t, ImagePull, 45, 60)
	})
	t.Run("a slow pull after a timeout", func(t *testing.T) {
		sc := statefulSets("web")
		sc.failsToPull("429 Too Many Requests", 2)
		sc.recovers(200, "web", 0)
		sc.expect(t, "", 200, 200)
	})
	t.Run("another pod has pulled it", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 1, running))
		sc.failsToPull("not found", 1)
		sc.recovers(100, "web", 0)
		sc.expect(t, "", 100, 100)
	})
	t.Run("an old pod cannot pull", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 1, waitingFor("InvalidImageName", ""), "metadata: {labels: {controller-revision-hash: old}}"))
		sc.recovers(100, "web", 0)
		sc.expect(t, "", 100, 100)
	})
}

func TestCrashVerdicts(t *testing.T) {
	t.Run("a crash loop", func(t *testing.T) {
		sc := statefulSets("web")
		sc.crashes("web", 9, 1)
		sc.expect(t, CrashLoop, 30, 40)
	})
	t.Run("three crashes", func(t *testing.T) {
		sc := statefulSets("web")
		at := sc.crashes("web", 3, 1)
		sc.recovers(at, "web", 3)
		sc.expect(t, "", at+2, at+3)
	})
	t.Run("a status that never moves on", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, waitingFor("CrashLoopBackOff", "")))
		sc.expect(t, CrashLoop, 45, 45)
	})
	t.Run("ready for a moment between crashes", func(t *testing.T) {
		sc := statefulSets("web")
		sc.crashes("web", 9, 1)
		sc.recovers(2, "web", 1)
		sc.expect(t, CrashLoop, 30, 40)
	})
	t.Run("a long back-off after its database has started", func(t *testing.T) {
		sc := statefulSets("web", "db")
		at := sc.crashes("web", 6, 1)
		sc.at(0, podObject("db", 0, running))
		sc.recovers(170, "db", 0)
		sc.recovers(at, "web", 6)
		sc.expect(t, "", at, at+3)
	})
	t.Run("one more crash after its database has started", func(t *testing.T) {
		sc := statefulSets("web", "db")
		sc.crashes("web", 9, 1)
		sc.recovers(100, "db", 0)
		sc.expect(t, CrashLoop, 155, 165)
	})
	t.Run("its database lacks a Secret", func(t *testing.T) {
		sc := statefulSets("web", "db")
		sc.crashes("web", 9, 1)
		sc.at(0, podObject("db", 0, waitingFor("CreateContainerConfigError", `secret "login" not found`)))
		if f := sc.expect(t, MissingConfig, 30, 45); f.Ref.Name != "db" {
			t.Errorf("%s was blamed", f.Ref)
		}
	})
	t.Run("two that crash do not excuse each other", func(t *testing.T) {
		sc := statefulSets("a", "b")
		sc.crashes("a", 9, 1)
		sc.crashes("b", 9, 2)
		sc.expect(t, CrashLoop, 30, 45)
	})
	t.Run("a peer is still being created", func(t *testing.T) {
		sc := statefulSets("web")
		at := sc.crashes("web", 5, 1)
		sc.at(0, podObject("web", 1, creating))
		sc.at(90, podObject("web", 1, running))
		sc.recovers(at, "web", 5)
		sc.expect(t, "", at, at+3)
	})
	t.Run("an unhealthy workload that is not waited for excuses nothing", func(t *testing.T) {
		sc := newScenario(Options{}, blocking(workloadObject(statefulSet, "web")), Target{Object: workloadObject(statefulSet, "other")})
		sc.crashes("web", 9, 1)
		sc.expect(t, CrashLoop, 30, 40)
	})
	t.Run("a workload that was ready crashes while another starts", func(t *testing.T) {
		sc := statefulSets("web", "slow")
		sc.recovers(0, "web", 0)
		sc.at(5, podObject("web", 0, waitingFor("CrashLoopBackOff", "")), workloadObject(statefulSet, "web"))
		sc.recovers(20, "slow", 0)
		sc.expect(t, CrashLoop, 60, 70)
	})
}

func TestMountVerdicts(t *testing.T) {
	const mounts = "spec: {volumes: [{name: v, configMap: {name: settings, items: [{key: a}], optional: %v}}], containers: [{name: app, volumeMounts: [{name: v}]}]}"
	settings := func(key string) *kube.Object {
		return object("{apiVersion: v1, kind: ConfigMap, metadata: {name: settings, namespace: ns}, data: {" + key + ": x}}")
	}
	t.Run("a missing key", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, creating, fmt.Sprintf(mounts, false)), settings("b"))
		if f := sc.expect(t, MissingConfig, 30, 30); !strings.Contains(f.Cause, `has no key "a"`) {
			t.Errorf("the cause is %q", f.Cause)
		}
	})
	t.Run("an optional one", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, creating, fmt.Sprintf(mounts, true)), settings("b"))
		sc.recovers(100, "web", 0)
		sc.expect(t, "", 100, 100)
	})
	t.Run("the Event outlives its cause", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, creating, fmt.Sprintf(mounts, false)), settings("b"),
			object(`{kind: Event, reason: FailedMount, message: 'configmap "settings" not found', involvedObject: {uid: web-0}}`))
		sc.at(20, settings("a"))
		sc.recovers(200, "web", 0)
		sc.expect(t, "", 200, 200)
	})
}

func TestRefusalVerdicts(t *testing.T) {
	const overQuota = `pods "web-x" is forbidden: exceeded quota: few, requested: limits.cpu=500m,pods=1, used: pods=4, limited: pods=4`
	refused := func(message string) *scenario {
		sc := newScenario(Options{}, blocking(workloadObject(deployment, "web", "spec: {progressDeadlineSeconds: 600}")))
		sc.at(0, workloadObject("ReplicaSet", "web-new", "metadata: {ownerReferences: [{uid: web, controller: true}]}",
			fmt.Sprintf("status: {replicas: 0, conditions: [{type: ReplicaFailure, status: 'True', reason: FailedCreate, message: %q}]}", message)))
		return sc
	}
	quota := func(used int) *kube.Object {
		return object(fmt.Sprintf("{apiVersion: v1, kind: ResourceQuota, metadata: {name: few, namespace: ns}, spec: {hard: {pods: '4'}}, status: {used: {pods: '%d'}}}", used))
	}
	done := workloadObject(deployment, "web", allAvailable)
	t.Run("a full quota", func(t *testing.T) {
		sc := refused(overQuota)
		sc.at(1, quota(4))
		sc.expect(t, Refused, 15, 15)
	})
	t.Run("a quota with room again, and a controller that is slow to retry", func(t *testing.T) {
		sc := refused(overQuota)
		sc.at(1, quota(4))
		sc.at(10, quota(3))
		sc.at(300, done)
		sc.expect(t, "", 300, 300)
	})
	t.Run("a webhook that is on its way", func(t *testing.T) {
		sc := refused(`Internal error occurred: failed calling webhook "mesh"`)
		sc.at(100, done)
		sc.expect(t, "", 100, 100)
	})
}

func TestDeadlines(t *testing.T) {
	t.Run("an unschedulable pod is waited for", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, "", "status: {conditions: [{type: PodScheduled, status: 'False', message: 'Insufficient cpu.'}]}"))
		if f := sc.expect(t, NoProgress, 300, 300); !strings.HasSuffix(f.Cause, "cannot be scheduled: Insufficient cpu") {
			t.Errorf("the cause is %q", f.Cause)
		}
	})
	slow := func(opts Options) *scenario {
		sc := newScenario(opts, blocking(workloadObject(statefulSet, "web", "spec: {replicas: 5}")))
		for i := range 5 {
			sc.at(float64(240*i), podObject("web", i, running, podIsReady))
		}
		sc.at(960, workloadObject(statefulSet, "web", "{spec: {replicas: 5}, status: {updatedReplicas: 5, availableReplicas: 5}}"))
		return sc
	}
	t.Run("a slow rollout that moves", func(t *testing.T) { slow(Options{}).expect(t, "", 960, 960) })
	t.Run("a timeout is a hard limit", func(t *testing.T) { slow(Options{Timeout: 10 * time.Minute}).expect(t, TimedOut, 600, 600) })
	t.Run("a long timeout replaces the five minutes", func(t *testing.T) {
		sc := newScenario(Options{Timeout: 20 * time.Minute}, blocking(workloadObject(statefulSet, "web")))
		sc.recovers(900, "web", 0)
		sc.expect(t, "", 900, 900)
	})
	t.Run("flapping is no progress", func(t *testing.T) {
		sc := statefulSets("web")
		for at := 0.0; at < 900; at += 20 {
			sc.at(at, podObject("web", 0, running, podIsReady))
			sc.at(at+10, podObject("web", 0, running))
		}
		sc.expect(t, NoProgress, 300, 300)
	})
	t.Run("a pod uses its long grace period", func(t *testing.T) {
		sc := statefulSets("web")
		sc.at(0, podObject("web", 0, running, "metadata: {deletionTimestamp: '2030-01-01T00:10:00Z'}"))
		sc.recovers(610, "web", 0)
		sc.expect(t, "", 610, 610)
	})
	t.Run("a Deployment's own deadline", func(t *testing.T) {
		newScenario(Options{}, blocking(workloadObject(deployment, "web", "spec: {progressDeadlineSeconds: 900}"))).expect(t, NoProgress, 900, 915)
	})
}

func TestOvertaken(t *testing.T) {
	with := func(generation int, spec string) *kube.Object {
		return object(fmt.Sprintf("{metadata: {generation: %d}, spec: {template: {spec: %s}}}", generation, spec))
	}
	target := Target{
		Before:  with(1, "{containers: [{name: app, image: a, cpu: '1', args: [x], pull: Always, legacy: 1}], tolerations: [{key: k}]}"),
		Desired: with(0, "{containers: [{name: app, image: a, cpu: 1000m, args: [x]}], tolerations: [{key: k}]}"),
		Object:  with(2, "{containers: [{name: app, image: a, cpu: '1', args: [x], pull: Always}], tolerations: [{key: k}]}"),
	}
	for spec, want := range map[string]string{
		"{containers: [{name: mesh}, {name: app, image: a, cpu: '1', args: [x], pull: Never}], tolerations: [{key: j}, {key: k}]}": "",
		"{containers: [{name: app, image: b, cpu: '1', args: [x]}], tolerations: [{key: k}]}":                                      "containers[app].image",
		"{containers: [{name: app, image: a, cpu: '1', args: [x, z]}], tolerations: [{key: k}]}":                                   "containers[app].args",
		"{containers: [{name: other}], tolerations: [{key: k}]}":                                                                   "spec.containers",
		"{containers: [{name: app, image: a, cpu: '1', args: [x]}]}":                                                               "spec.tolerations",
		"{containers: [{name: app, image: a, cpu: '1', args: [x], pull: Always, legacy: 1}], tolerations: [{key: k}]}":             "restored the earlier pod template",
	} {
		if got := howSuperseded(target, with(3, spec)); !strings.HasSuffix(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q, want %q", spec, got, want)
		}
	}
}
