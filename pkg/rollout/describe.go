package rollout

import (
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/words"
)

const (
	unseen      = "Waiting for the controller to see the change."
	unconfirmed = "Waiting for the controller to confirm it."
)

// describe says how far a workload has come, and what its controller is waiting for.
func describe(w *workload, b Budget, c *podCounts) (State, string) {
	warming := len(slices.DeleteFunc(slices.Clone(c.fresh), func(p *pod) bool { return !p.ready })) > c.New
	if !w.observed() {
		if c.newSet != nil && c.Starting+c.Terminating > 0 { // a controller acts before it writes its status
			return Waiting, waitingSentence(b, c.Pods, warming)
		}
		return Waiting, unseen
	}
	if complete(w) {
		return Ready, completeSentence(w)
	}
	if state, sentence := describeHeld(w, b, c); state != Waiting {
		return state, sentence
	}
	if w.kind == statefulSet {
		if sentence := statefulSentence(w, b, c); sentence != "" {
			return Waiting, sentence
		}
	}
	// A node has room for its new pod only once the old one is gone.
	if w.kind == daemonSet && b.MaxSurge.Pods == 0 && c.Terminating > 0 && c.Starting == 0 {
		return Waiting, "Waiting for an old pod to stop, so that its node can start a new one."
	}
	return Waiting, waitingSentence(b, c.Pods, warming)
}

// complete is the rule of kubectl rollout status, which also lets a StatefulSet have surplus or unavailable pods.
func complete(w *workload) bool {
	n := w.replicas()
	return w.updated() >= n && w.available() >= n && (w.kind == daemonSet || w.total() <= n)
}

func completeSentence(w *workload) string {
	switch n := w.replicas(); {
	case n == 0 && w.kind == daemonSet:
		return "No node is selected to run it."
	case n == 0:
		return "Scaled to zero."
	default:
		return fmt.Sprintf("%d of %d updated and available.", n, n)
	}
}

// describeHeld recognises a rollout that has gone as far as it can, although not every pod is new and available.
func describeHeld(w *workload, b Budget, c *podCounts) (State, string) {
	held := func(updated int, by string) (State, string) {
		return Held, fmt.Sprintf("%d of %d updated, held by %s.", updated, b.Replicas, by)
	}
	atRest := c.Starting == 0 && c.Terminating == 0 && c.Total() == b.Replicas-c.absentNodes()
	switch {
	case b.Paused:
		return held(w.updated(), "a pause: continue with 'kubectl rollout resume'")
	case !atRest:
	case c.absentNodes() > 0 && c.old() == 0:
		return Ready, fmt.Sprintf("%d of %d updated and available; %s.", c.New, b.Replicas, absentNodesText(c))
	case c.old() == 0:
	case b.Strategy == OnDelete:
		return held(c.New, "OnDelete: a pod is replaced when you delete it")
	case c.blockedNodes > 0 && c.OldUnready == 0 && c.blockedNodes >= max(b.MaxUnavailable.Pods, b.MaxSurge.Pods):
		if len(c.brokenNodes) > 0 {
			return held(c.New, "maxUnavailable or maxSurge, which is used up: "+absentNodesText(c))
		}
		return held(c.New, counted(c.blockedNodes, "node that is down and uses", "nodes that are down and use")+" up maxUnavailable or maxSurge")
	case b.Partition > 0 && c.New >= b.reach(b.Replicas) && !slices.ContainsFunc(c.stale, w.replaces):
		return held(c.New, fmt.Sprint("partition ", b.Partition))
	}
	return Waiting, ""
}

func absentNodesText(c *podCounts) string {
	var parts []string
	if c.downNodes > 0 {
		parts = append(parts, counted(c.downNodes, "node is", "nodes are")+" down")
	}
	switch len(c.brokenNodes) {
	case 0:
	case 1:
		parts = append(parts, "node "+c.brokenNodes[0]+" cannot run its pod, as before this deploy")
	default:
		parts = append(parts, "nodes "+words.Some(c.brokenNodes)+" cannot run their pods, as before this deploy")
	}
	return strings.Join(parts, ", and ")
}

// replaces reports whether a StatefulSet's partition lets it replace p.
func (w *workload) replaces(p *pod) bool {
	return p.ordinal()-w.spec.Ordinals.Start >= w.spec.UpdateStrategy.RollingUpdate.Partition
}

// statefulSentence names the pod that blocks a StatefulSet, if there is one.
func statefulSentence(w *workload, b Budget, c *podCounts) string {
	unready := func(p *pod) bool { return !p.ready }
	if p := firstPod(c.leaving, nil); p != nil {
		return fmt.Sprintf("Waiting for %s to stop.", p.name)
	}
	if p := firstPod(c.fresh, unready); p != nil && c.old() > 0 && b.Strategy == RollingUpdate {
		return fmt.Sprintf("Holding: the next old pod can stop once %s is available.", p.name)
	} else if p != nil {
		return fmt.Sprintf("Waiting for %s to become available.", p.name)
	}
	if p := firstPod(c.stale, unready); p != nil && c.Starting == 0 {
		return fmt.Sprintf("Holding: the controller waits for %s, an old pod that is not ready.", p.name)
	}
	if w.total() > b.Replicas {
		return "Stopping the pods above the new replica count."
	}
	return ""
}

// waitingSentence explains a rollout from its counts alone. warming says that a new pod is ready, but not yet available.
func waitingSentence(b Budget, p Pods, warming bool) string {
	old, missing := p.Old+p.OldUnready, b.Replicas-p.New-p.Starting
	rolling := old > 0 && b.Strategy == RollingUpdate
	switch {
	case b.Strategy == Recreate && p.New+p.Starting == 0 && old+p.Terminating > 0:
		return "Holding: every old pod must be gone before a new one starts."
	case rolling && b.mayStart(p) > 0:
		return "Starting new pods: the ceiling (maxSurge) allows more."
	case rolling && b.mayStop(p) > 0 && p.OldUnready > 0:
		return "Stopping old pods that are not available anyway."
	case rolling && b.mayStop(p) > 0:
		return "Stopping old pods: the floor (maxUnavailable) allows it."
	case p.Starting > 0 && b.MinReadySeconds > 0 && warming:
		return fmt.Sprintf("Holding: a new pod is available once it has been ready for %ds.", b.MinReadySeconds)
	case p.Starting > 0 && rolling:
		return "Holding: an old pod can stop once a new one is available."
	case p.Starting > 0:
		return fmt.Sprintf("Waiting for %s to become available.", counted(p.Starting, "new pod", "new pods"))
	case missing > 0 && old == 0:
		return fmt.Sprintf("Waiting for %s to be created.", counted(missing, "pod", "pods"))
	case old > 0:
		return "Waiting for old pods to stop."
	case missing < 0:
		return "Stopping the pods above the new replica count."
	case p.Terminating > 0:
		return "The last old pods are stopping."
	}
	return unconfirmed
}

// firstPod returns the pod whose name sorts first among those that match, so that the choice is stable.
func firstPod(pods []*pod, match func(*pod) bool) *pod {
	var first *pod
	for _, p := range pods {
		if (first == nil || p.name < first.name) && (match == nil || match(p)) {
			first = p
		}
	}
	return first
}

func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
