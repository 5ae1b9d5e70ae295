package rollout

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

func TestBudgets(t *testing.T) {
	for _, c := range []struct {
		kind, spec     string
		ceiling, floor int
	}{
		{deployment, "replicas: 8", 10, 6},
		{deployment, "replicas: 1", 2, 1},
		{deployment, "replicas: 0", 0, 0},
		{deployment, "replicas: 2, strategy: {rollingUpdate: {maxSurge: 50%, maxUnavailable: 1}}", 3, 1},
		{deployment, "replicas: 3, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}", 3, 2},
		{deployment, "replicas: 2, strategy: {rollingUpdate: {maxUnavailable: 7}}", 3, 0},
		{deployment, "replicas: 4, strategy: {type: Recreate}", 4, 0},
		{statefulSet, "replicas: 5", 5, 4},
		{statefulSet, "replicas: 5, updateStrategy: {rollingUpdate: {maxUnavailable: 50%}}", 5, 3},
		{statefulSet, "replicas: 5, updateStrategy: {rollingUpdate: {maxUnavailable: 1%}}", 5, 4},
		{daemonSet, "", 5, 4},
		{daemonSet, "updateStrategy: {rollingUpdate: {maxUnavailable: 50%}}", 5, 2},
		{daemonSet, "updateStrategy: {rollingUpdate: {maxUnavailable: 0, maxSurge: 21%}}", 7, 5},
		{daemonSet, "updateStrategy: {type: OnDelete}", 5, 0},
	} {
		b := Report(workloadObject(c.kind, "web", "{status: {desiredNumberScheduled: 5}, spec: {"+c.spec+"}}")).Budget
		if b.Ceiling != c.ceiling || b.Floor != c.floor {
			t.Errorf("%s with %s: got %d and %d, want %d and %d", c.kind, c.spec, b.Ceiling, b.Floor, c.ceiling, c.floor)
		}
	}
}

func TestReplaces(t *testing.T) {
	const image = "template: {spec: {containers: [{name: app, image: other}]}}"
	partition := func(n int) string { return fmt.Sprintf("updateStrategy: {rollingUpdate: {partition: %d}}", n) }
	for _, c := range []struct {
		kind, before, after string
		want                Effect
	}{
		{deployment, "", "minReadySeconds: 5", Effect{}},
		{deployment, "", "replicas: 1", Effect{Removed: 3}},
		{deployment, "", "replicas: 6", Effect{Added: 2, Starts: true}},
		{deployment, "", "replicas: 3, " + image, Effect{Template: true, Replaced: 3, Removed: 1, Starts: true}},
		{deployment, "", "paused: true, " + image, Effect{Template: true, Starts: true}},
		{deployment, "paused: true", "", Effect{Replaced: 3, Starts: true}},
		{statefulSet, "", partition(3) + ", " + image, Effect{Template: true, Replaced: 1, Starts: true}},
		{statefulSet, partition(3), partition(1), Effect{Replaced: 2, Starts: true}},
	} {
		with := func(spec string) []string { return []string{"spec: {replicas: 4}", "spec: {" + spec + "}"} }
		got, _ := Replaces(workloadObject(c.kind, "web", with(c.before)...), workloadObject(c.kind, "web", with(c.after)...))
		if got.Budget = (Budget{}); got != c.want {
			t.Errorf("%q to %q: got %+v, want %+v", c.before, c.after, got, c.want)
		}
	}
}

func TestReport(t *testing.T) {
	const gadget = "{apiVersion: example.com/v1, kind: Gadget, metadata: {generation: 2}, status: {%s}}"
	for manifest, want := range map[string]State{
		"{apiVersion: v1, kind: ConfigMap}":                                                         Ready,
		"{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy}":                                   Ready,
		"{apiVersion: v1, kind: PersistentVolumeClaim, status: {phase: Pending}}":                   Waiting,
		"{apiVersion: v1, kind: Pod, status: {phase: Failed}}":                                      Failed,
		"{apiVersion: batch/v1, kind: Job, status: {active: 1, startTime: '2030-01-01T00:00:00Z'}}": Waiting,
		"{apiVersion: batch/v1, kind: Job, spec: {suspend: true}}":                                  Held,
		"{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition}":                     Waiting,
		fmt.Sprintf(gadget, ""):                       Held,
		fmt.Sprintf(gadget, "phase: Running"):         Ready,
		fmt.Sprintf(gadget, "observedGeneration: -1"): Waiting,
		fmt.Sprintf(gadget, "conditions: [{type: Ready, status: 'True', observedGeneration: 1}]"):    Waiting,
		fmt.Sprintf(gadget, "conditions: [{type: Stalled, status: 'True', observedGeneration: 1}]"):  Waiting,
		fmt.Sprintf(gadget, "conditions: [{type: Stalled, status: 'True'}]"):                         Failed,
		fmt.Sprintf(gadget, "conditions: [{type: Available, status: 'False'}]"):                      Waiting,
		fmt.Sprintf(gadget, "observedGeneration: 5d8f, conditions: [{type: Ready, status: 'True'}]"): Ready,
		fmt.Sprintf(gadget, "conditions: [running]"):                                                 Held,
	} {
		if got := Report(object(manifest)); got.State != want || !strings.HasSuffix(got.Message, ".") {
			t.Errorf("%s: got %s (%s), want %s", manifest, got.State, got.Message, want)
		}
	}
}

func TestSimulationKeepsItsLimits(t *testing.T) {
	limit := rapid.Custom(func(t *rapid.T) string {
		return fmt.Sprint(rapid.IntRange(0, 100).Draw(t, "n"), rapid.SampledFrom([]string{"", "%"}).Draw(t, "unit"))
	})
	rapid.Check(t, func(t *rapid.T) {
		s := Simulation{rapid.IntRange(1, 300).Draw(t, "replicas"), limit.Draw(t, "surge"), limit.Draw(t, "unavailable"), rapid.Bool().Draw(t, "fail")}
		events, err := Simulate(s)
		if bothZero := s.MaxSurge[0] == '0' && s.MaxUnavailable[0] == '0'; bothZero != (err != nil) {
			t.Fatalf("got %v", err)
		} else if bothZero {
			return
		}
		for _, e := range events {
			if e.Pods.Total() > e.Budget.Ceiling || e.Pods.Available() < e.Budget.Floor || e.Message == unconfirmed {
				t.Fatalf("%+v", e)
			}
		}
		if last := events[len(events)-1]; last.State != Ready || last.Pods != (Pods{New: s.Replicas}) {
			t.Fatalf("ended with %+v", last)
		}
	})
}

func TestSimulateRefuses(t *testing.T) {
	for _, s := range []Simulation{{}, {Replicas: maxSimulated + 1}, {Replicas: 1, MaxSurge: "-1"}, {Replicas: 1, MaxSurge: "1.5"}, {Replicas: 1, MaxUnavailable: "101%"}} {
		if _, err := Simulate(s); err == nil {
			t.Errorf("%+v was accepted", s)
		}
	}
}

func TestLongTimelineKeepsItsExtremes(t *testing.T) {
	var timeline Timeline
	for i := range 10000 {
		pods := Pods{New: 50 + i%7}
		if special, ok := map[int]Pods{1234: {New: 99}, 4321: {New: 1}}[i]; ok {
			pods = special
		}
		timeline.record(time.Duration(i)*time.Millisecond, pods)
	}
	for _, at := range []time.Duration{0, 1234, 4321, 9999} {
		if !slices.ContainsFunc(timeline.Steps, func(s Step) bool { return s.At == at*time.Millisecond }) {
			t.Errorf("step %d is gone", at)
		}
	}
	if len(timeline.Steps) > maxSteps || timeline.Peak != 99 || timeline.Low != 1 {
		t.Errorf("%d steps, peak %d, low %d", len(timeline.Steps), timeline.Peak, timeline.Low)
	}
}

func FuzzQuotaRefusal(f *testing.F) {
	f.Add("exceeded quota: few, requested: limits.cpu=500m,pods=1, used: pods=4, limited: pods=4")
	f.Fuzz(func(t *testing.T, message string) {
		if d, ok := parseQuotaRefusal(message); ok && !strings.Contains(message, "exceeded quota: "+d.quota) {
			t.Errorf("read the quota %q", d.quota)
		}
	})
}

func BenchmarkSimulate(b *testing.B) {
	for _, replicas := range []int{8, 1000} {
		b.Run(fmt.Sprint(replicas), func(b *testing.B) {
			for b.Loop() {
				_, _ = Simulate(Simulation{Replicas: replicas, MaxSurge: "1", MaxUnavailable: "0"})
			}
		})
	}
}

func BenchmarkReplaces(b *testing.B) {
	before, after := workloadObject(deployment, "web"), workloadObject(deployment, "web", "spec: {replicas: 3}")
	for b.Loop() {
		Replaces(before, after)
	}
}

// BenchmarkJudge is the work of Watch after one change.
func BenchmarkJudge(b *testing.B) {
	for _, replicas := range []int{3, 1000, 10000} {
		b.Run(fmt.Sprint(replicas), func(b *testing.B) {
			sc := newScenario(Options{}, blocking(workloadObject(statefulSet, "web", fmt.Sprintf("spec: {replicas: %d}", replicas))))
			for i := range replicas {
				sc.at(0, podObject("web", i, running))
				sc.changes[i].apply(scenarioStart)
			}
			for b.Loop() {
				sc.evaluate(sc.open, scenarioStart)
			}
		})
	}
}
