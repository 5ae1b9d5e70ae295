package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/podutils"

	"example.com/kubectl-release/pkg/rollout"
	"example.com/kubectl-release/test/testenv"
)

// extremes watches a namespace from now on, and returns a function that gives the most pods and the fewest
// available ones since. It shares no code with the plugin. For a Deployment it sums the ReplicaSets, which are what
// the controller bounds.
func extremes(t *testing.T, e *testenv.Env, kind string, replicas int) func() (peak, low int) {
	ctx, stop := context.WithCancel(t.Context())
	open := e.Client.CoreV1().Pods(e.Namespace).Watch
	if kind == "Deployment" {
		open = e.Client.AppsV1().ReplicaSets(e.Namespace).Watch
	}
	// The watch begins with what exists, and all is at rest, so the counts are whole once they reach the replicas.
	stream, err := open(ctx, metav1.ListOptions{})
	if err != nil {
		t.Fatal(err)
	}
	result := make(chan [2]int)
	go func() {
		counts, peak, low, whole := map[string][2]int{}, 0, 1<<30, false
		for event := range stream.ResultChan() {
			switch obj := event.Object.(type) {
			case *appsv1.ReplicaSet:
				counts[obj.Name] = [2]int{int(*obj.Spec.Replicas), int(min(*obj.Spec.Replicas, obj.Status.AvailableReplicas))}
			case *corev1.Pod:
				if delete(counts, obj.Name); obj.DeletionTimestamp == nil && podutils.IsPodReady(obj) {
					counts[obj.Name] = [2]int{1, 1}
				} else if obj.DeletionTimestamp == nil {
					counts[obj.Name] = [2]int{1, 0}
				}
			}
			total, available := 0, 0
			for _, count := range counts {
				total, available = total+count[0], available+count[1]
			}
			if whole = whole || available == replicas; whole {
				peak, low = max(peak, total), min(low, available)
			}
		}
		result <- [2]int{peak, low}
	}()
	return func() (int, int) {
		stop()
		got := <-result
		return got[0], got[1]
	}
}

// keepsItsLimits holds a rollout's new pods unready until the controller has used all of its budget, and then lets
// it finish. The controller must reach the limits that we compute, and never pass them.
func keepsItsLimits(kind, manifest string, simulation *rollout.Simulation) func(*testing.T, *testenv.Env) {
	return func(t *testing.T, e *testenv.Env) {
		e.Run(deploying(e, "", manifest)...)
		measured := extremes(t, e, kind, len(e.List("pod")))
		p := e.Start(deploying(e, "--events json", patched(manifest, inApp("web:2", ""), inPod("volumes: [{name: v, persistentVolumeClaim: {claimName: gate}}]")))...)
		var budget rollout.Budget
		var held rollout.Pods
		e.Eventually("the controller to use its whole budget", func() bool {
			events := rolloutEvents(p.Output())
			if len(events) == 0 {
				return false
			}
			budget, held = events[len(events)-1].Budget, events[len(events)-1].Pods
			return held.Available() == budget.Floor && held.Starting == min(budget.Replicas, budget.Ceiling-budget.Floor)
		})
		e.Create(aClaim("gate", "1Gi", "spec: {accessModes: [ReadWriteMany]}"))
		events := rolloutEvents(p.Wait().Exits(0).Stdout)
		peak, low := measured()
		// No more new pods than replicas are ever started, so a large surge is not used up.
		if peak != min(budget.Ceiling, 2*budget.Replicas) || low != budget.Floor {
			t.Errorf("the controller kept %d and %d, and we computed %+v", peak, low, budget)
		}
		if timeline := events[len(events)-1].Timeline; timeline.Peak > peak || timeline.Peak < held.Total() || timeline.Low != low {
			t.Errorf("the controller kept %d and %d, and the timeline says %d and %d", peak, low, timeline.Peak, timeline.Low)
		}
		if simulation == nil {
			return
		}
		steps, err := rollout.Simulate(*simulation)
		if err != nil {
			t.Fatal(err)
		}
		if last := steps[len(steps)-1]; last.Budget != budget || last.Timeline.Peak != peak || last.Timeline.Low != low {
			t.Errorf("the controller kept %d and %d, and the simulation says %d and %d", peak, low, last.Timeline.Peak, last.Timeline.Low)
		}
	}
}

func deploymentGrid(seed uint64, size int) scenarios {
	random := rand.New(rand.NewPCG(seed, 0))
	limits := []string{"0", "1", "2", "3", "1%", "10%", "25%", "34%", "50%", "100%"}
	grid := scenarios{}
	for s := (rollout.Simulation{Replicas: 2, MaxSurge: "50%", MaxUnavailable: "1"}); len(grid) < size; {
		if s.MaxSurge != "0" || s.MaxUnavailable != "0" {
			strategy := fmt.Sprintf("spec: {strategy: {rollingUpdate: {maxSurge: %s, maxUnavailable: %s}}}", s.MaxSurge, s.MaxUnavailable)
			grid[fmt.Sprint(s.Replicas, " ", s.MaxSurge, " ", s.MaxUnavailable)] = keepsItsLimits("Deployment", aDeployment("web", "web:1", s.Replicas, strategy), new(s))
		}
		s = rollout.Simulation{Replicas: 1 + random.IntN(9), MaxSurge: limits[random.IntN(len(limits))], MaxUnavailable: limits[random.IntN(len(limits))]}
	}
	return grid
}

func TestLimitsAreTheControllers(t *testing.T) {
	grid := deploymentGrid(1, 8)
	daemons := func(limits string) func(*testing.T, *testenv.Env) {
		return keepsItsLimits("DaemonSet", aDaemonSet("web", "web:1", "spec: {updateStrategy: {rollingUpdate: {"+limits+"}}}"), nil)
	}
	grid["both round to 0"] = keepsItsLimits("Deployment", aDeployment("web", "web:1", 3, "spec: {strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}}"), nil)
	grid["judged in bursts"] = keepsItsLimits("Deployment", aDeployment("web", "web:1", 30), nil)
	grid["Recreate"] = keepsItsLimits("Deployment", aDeployment("web", "web:1", 3, "spec: {strategy: {type: Recreate}}"), nil)
	grid["StatefulSet"] = keepsItsLimits("StatefulSet", aStatefulSet("web", "web:1", 3), nil)
	grid["DaemonSet"] = daemons("")
	grid["DaemonSet rounds up"] = daemons("maxUnavailable: 34%")
	grid["DaemonSet surges"] = daemons("maxUnavailable: 0, maxSurge: 10%")
	grid.run(t)
}

func TestLimitsAreTheControllersOnALargeGrid(t *testing.T) {
	testenv.Long(t)
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed+2), deploymentGrid(seed+2, 12).run)
	}
}
