package rollout

import (
	"fmt"
	"testing"
	"time"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/kube"
)

// object reads YAML, and merges each later text into the first.
func object(texts ...string) *kube.Object {
	data := []byte("{}")
	for _, text := range texts {
		patch, err := yaml.YAMLToJSON([]byte(text))
		if err == nil {
			data, err = jsonpatch.MergePatch(data, patch)
		}
		if err != nil {
			panic(fmt.Sprint(err, " in ", text))
		}
	}
	obj := &kube.Object{}
	if err := kjson.Unmarshal(data, &obj.Object); err != nil {
		panic(err)
	}
	return obj
}

// workloadObject has one replica, whose pod its controller has made.
func workloadObject(kind, name string, patches ...string) *kube.Object {
	return object(append([]string{fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: %[2]s, uid: %[2]s, namespace: ns, generation: 1},
  spec: {replicas: 1, selector: {matchLabels: {app: %[2]s}}, template: {spec: {containers: [{name: app, image: "web:2", readinessProbe: {}}]}}},
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, updateRevision: new}}`, kind, name)}, patches...)...)
}

// podObject is a pod of the new revision of a StatefulSet, with one container in the given state.
func podObject(owner string, ordinal int, container string, patches ...string) *kube.Object {
	return object(append([]string{fmt.Sprintf(`{apiVersion: v1, kind: Pod, spec: {nodeName: node},
  metadata: {name: %[1]s-%[2]d, uid: %[1]s-%[2]d, namespace: ns, labels: {controller-revision-hash: new}, ownerReferences: [{uid: %[1]s, controller: true}]},
  status: {phase: Running, containerStatuses: [{name: app, image: "web:2", %[3]s}]}}`, owner, ordinal, container)}, patches...)...)
}

const (
	running      = "state: {running: {}}"
	creating     = "state: {waiting: {reason: ContainerCreating}}"
	podIsReady   = "status: {conditions: [{type: Ready, status: 'True'}]}"
	allAvailable = "status: {availableReplicas: 1}"
)

func waitingFor(reason, message string) string {
	return fmt.Sprintf("state: {waiting: {reason: %s, message: %q}}", reason, message)
}

// scenario plays changes to an evaluator on a clock of its own.
type scenario struct {
	*evaluator
	changes []timedChange
	events  []Event
}

type timedChange struct {
	at    time.Duration
	apply func(now time.Time)
}

var scenarioStart = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func newScenario(opts Options, targets ...Target) *scenario {
	return newScenarioAt(scenarioStart, opts, targets...)
}

func newScenarioAt(start time.Time, opts Options, targets ...Target) *scenario {
	sc := &scenario{}
	sc.evaluator = newEvaluator(targets, opts, func(e Event) { sc.events = append(sc.events, e) }, start)
	sc.start()
	shared := &podGroup{podState: loaded, setState: loaded}
	for _, t := range sc.trackers {
		t.group = shared
	}
	return sc
}

func blocking(obj *kube.Object) Target { return Target{Object: obj, Blocking: true} }

// at shows the evaluator objects after some seconds.
func (sc *scenario) at(seconds float64, objects ...*kube.Object) {
	sc.do(seconds, func(now time.Time) {
		for _, obj := range objects {
			sc.deliver(obj, false, now)
		}
	})
}

func (sc *scenario) do(seconds float64, apply func(now time.Time)) {
	sc.changes = append(sc.changes, timedChange{time.Duration(seconds * float64(time.Second)), apply})
}

// deliver passes a change on as the watch for its kind would.
func (sc *scenario) deliver(obj *kube.Object, deleted bool, now time.Time) {
	u := kube.Update{Changed: []*kube.Object{obj}}
	if deleted {
		u = kube.Update{Deleted: u.Changed}
	}
	g, ignore := sc.trackers[0].group, func(types.UID) {}
	switch obj.GetKind() {
	case "Pod":
		g.updatePods(u, now, ignore)
	case "ReplicaSet":
		g.updateSets(u, ignore)
	case "Event":
		if obj.Object["type"] != "Normal" {
			sc.updateEvents(u)
		}
		sc.updatePulls(u, now)
	case "Node":
		sc.updateNodes(u)
	case "ConfigMap":
		sc.updateConfig(kube.RefOf(obj), u)
	case "ResourceQuota":
		sc.updateQuota(kube.RefOf(obj), u)
	}
	for _, t := range sc.trackers {
		if t.ref == kube.RefOf(obj) {
			take(map[string]*tracker{t.ref.Name: t}, u, false, now, func(*tracker) {})
		}
	}
}

// expect runs the scenario, and checks how it ends and within which seconds. No reason means success.
func (sc *scenario) expect(t *testing.T, reason Reason, earliest, last float64) Failure {
	t.Helper()
	const step = 500 * time.Millisecond
	for elapsed := time.Duration(0); elapsed < time.Hour; elapsed += step {
		now := scenarioStart.Add(elapsed)
		for _, change := range sc.changes {
			if change.at <= elapsed && change.at > elapsed-step {
				change.apply(now)
			}
		}
		failure := &Failure{}
		if failed := sc.evaluate(sc.open, now); failed != nil {
			failure = failed.failure
		} else if sc.waiting() {
			continue
		}
		if failure.Reason != reason || elapsed.Seconds() < earliest || elapsed.Seconds() > last {
			t.Errorf("ended after %s with %q %s; want %q after %v to %v seconds", elapsed, failure.Reason, failure.Cause, reason, earliest, last)
		}
		return *failure
	}
	t.Fatal("the wait never ended")
	return Failure{}
}

// crashes plays a kubelet's back-off, and returns when the run after the last crash begins.
func (sc *scenario) crashes(owner string, times int, runs float64) float64 {
	at, pause := 0.0, 0.0
	for n := range times {
		last := fmt.Sprintf("restartCount: %d, lastState: {terminated: {exitCode: 1}}, ", n)
		if n == 0 {
			sc.at(at, podObject(owner, 0, running))
		} else {
			sc.at(at, podObject(owner, 0, last+running))
		}
		sc.at(at+runs, podObject(owner, 0, last+waitingFor("CrashLoopBackOff", fmt.Sprintf("back-off %vs restarting failed container", pause))))
		at, pause = at+runs+pause+0.5, min(max(2*pause, 10), 300)
	}
	return at
}

// recovers makes a workload's one pod ready.
func (sc *scenario) recovers(at float64, name string, restarts int) {
	container := running
	if restarts > 0 {
		container += fmt.Sprintf(", restartCount: %d, lastState: {terminated: {exitCode: 1}}", restarts)
	}
	sc.at(at, podObject(name, 0, container, podIsReady), workloadObject(statefulSet, name, allAvailable))
}

// failsToPull plays the tries of the kubelet of web.
func (sc *scenario) failsToPull(cause string, times int) {
	for n, at := 0, 0.0; n < times; n, at = n+1, 2*at+12 {
		sc.at(at, podObject("web", 0, waitingFor("ErrImagePull", cause)))
		sc.at(at+1, podObject("web", 0, waitingFor("ImagePullBackOff", "Back-off pulling image")))
	}
}
