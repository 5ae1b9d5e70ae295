package rollout

import (
	"cmp"

	"k8s.io/apimachinery/pkg/util/intstr"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"

	"example.com/kubectl-release/pkg/kube"
)

// Strategy is how a controller replaces pods.
type Strategy string

// The strategies of Deployments, StatefulSets and DaemonSets.
const (
	RollingUpdate Strategy = "RollingUpdate"
	Recreate      Strategy = "Recreate" // every old pod stops before a new one starts
	OnDelete      Strategy = "OnDelete" // a pod is replaced only when someone deletes it
)

// Limit is maxSurge or maxUnavailable.
type Limit struct {
	Written string `json:"written,omitempty"` // as in the spec or its default: "25%", "1"; empty if it does not apply
	Pods    int    `json:"pods"`              // as the controller resolves it
}

// Budget holds the limits within which a controller replaces pods.
type Budget struct {
	Strategy       Strategy `json:"strategy"`
	Replicas       int      `json:"replicas"` // for a DaemonSet, the nodes that should run it; 0 before it exists
	MaxSurge       Limit    `json:"maxSurge"`
	MaxUnavailable Limit    `json:"maxUnavailable"`
	Ceiling        int      `json:"ceiling"` // replicas + maxSurge: the most pods, not counting terminating ones
	Floor          int      `json:"floor"`   // replicas - maxUnavailable: the controller keeps this many pods available

	Partition       int  `json:"partition,omitempty"` // a StatefulSet's pods below this ordinal keep their revision
	Paused          bool `json:"paused,omitempty"`
	MinReadySeconds int  `json:"minReadySeconds,omitempty"`
}

// Effect is what a change to a workload does to its pods.
type Effect struct {
	Budget   Budget `json:"budget"`
	Template bool   `json:"template"` // the pod template changes
	Replaced int    `json:"replaced"` // pods that the controller will replace; fewer than all when it is held
	Added    int    `json:"added"`
	Removed  int    `json:"removed"`
	// Starts is true if the change may start pods or changes their template, and so is worth waiting for.
	Starts bool `json:"starts"`
}

// Replaces says what changing a workload from before (nil: it is created) to after does to its pods.
func Replaces(before, after *kube.Object) (effect Effect, isWorkload bool) {
	if after == nil || !IsWorkload(kube.RefOf(after)) {
		return Effect{}, false
	}
	next := parseWorkload(after)
	if before == nil {
		b := next.budget()
		return Effect{Budget: b, Added: b.Replicas, Starts: b.Replicas > 0 || next.kind == daemonSet}, true
	}
	last := parseWorkload(before)
	next.status = last.status // the status holds a DaemonSet's size
	was, b := last.budget(), next.budget()
	effect = Effect{
		Budget:   b,
		Template: !sameTemplate(templateOf(before), templateOf(after)),
		Added:    max(b.Replicas-was.Replicas, 0),
		Removed:  max(was.Replicas-b.Replicas, 0),
	}
	kept := min(was.Replicas, b.Replicas)
	if effect.Template {
		effect.Replaced = b.reach(kept)
	} else if b.reach(kept) > was.reach(kept) { // resuming, or lowering a partition, lets a held rollout continue
		effect.Replaced = max(b.reach(kept)-last.updated(), 0)
	}
	effect.Starts = effect.Template || effect.Added > 0 || effect.Replaced > 0
	return effect, true
}

// reach is how many of the given number of pods the controller replaces by itself.
func (b Budget) reach(pods int) int {
	if b.Paused || b.Strategy == OnDelete {
		return 0
	}
	return max(pods-b.Partition, 0)
}

// mayStart is how many new pods fit under the ceiling (replicas + maxSurge).
func (b Budget) mayStart(p Pods) int {
	return max(min(b.Ceiling-p.Total(), b.Replicas-p.New-p.Starting), 0)
}

// mayStop is how many old pods a Deployment's controller stops, the unready ones first.
func (b Budget) mayStop(p Pods) int {
	return max(min(p.Total()-p.Starting-b.Floor, p.Old+p.OldUnready), 0)
}

// budget resolves the limits with the rounding and the defaults of the workload's own controller.
func (w *workload) budget() Budget {
	strategy := w.spec.UpdateStrategy
	if w.kind == deployment {
		strategy = w.spec.Strategy
	}
	b := Budget{
		Strategy: cmp.Or(strategy.Type, RollingUpdate), Replicas: w.replicas(),
		Paused: w.spec.Paused, MinReadySeconds: w.spec.MinReadySeconds,
	}
	b.Ceiling = b.Replicas
	if b.Strategy != RollingUpdate {
		return b
	}
	limits := strategy.RollingUpdate
	switch w.kind {
	case deployment:
		quarter := new(intstr.FromString("25%"))
		surge, unavailable := cmp.Or(limits.MaxSurge, quarter), cmp.Or(limits.MaxUnavailable, quarter)
		up, down, _ := deploymentutil.ResolveFenceposts(surge, unavailable, int32(b.Replicas)) // the server refuses a malformed limit
		b.MaxSurge, b.MaxUnavailable = Limit{surge.String(), int(up)}, Limit{unavailable.String(), int(down)}
	case daemonSet:
		b.MaxSurge, b.MaxUnavailable = resolve(limits.MaxSurge, 0, b.Replicas, true), resolve(limits.MaxUnavailable, 1, b.Replicas, true)
		if b.MaxSurge.Pods == 0 {
			b.MaxUnavailable.Pods = max(b.MaxUnavailable.Pods, 1)
		}
	case statefulSet:
		b.MaxUnavailable = resolve(limits.MaxUnavailable, 1, b.Replicas, false)
		b.MaxUnavailable.Pods = max(b.MaxUnavailable.Pods, 1)
		b.Partition = limits.Partition
	}
	b.MaxUnavailable.Pods = min(b.MaxUnavailable.Pods, b.Replicas)
	b.Ceiling, b.Floor = b.Replicas+b.MaxSurge.Pods, b.Replicas-b.MaxUnavailable.Pods
	return b
}

func resolve(written *intstr.IntOrString, fallback int32, of int, roundUp bool) Limit {
	written = cmp.Or(written, new(intstr.FromInt32(fallback)))
	pods, _ := intstr.GetScaledValueFromIntOrPercent(written, of, roundUp) // the server refuses a malformed limit
	return Limit{written.String(), pods}
}
