package rollout

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// podCounts is a workload's pods at one moment.
type podCounts struct {
	Pods
	from, to string
	// fresh holds the active pods of the new revision, the only ones that are judged; stale holds the other
	// active ones, and leaving those that terminate. They are empty where pods cannot be read.
	fresh, stale, leaving []*pod
	newSet                *workload // a Deployment's
	// downNodes counts the nodes that are down although a DaemonSet should run there, and brokenNodes names those
	// that could not run its pod before the deploy either. blockedNodes counts those of both kinds that use up its
	// maxUnavailable or maxSurge. Their pods are in no other field.
	downNodes, blockedNodes int
	brokenNodes             []string
}

// countPods counts a workload's pods from the best source that can be read.
func (t *tracker) countPods(e examiner) podCounts {
	switch w, g := t.workload, t.group; {
	case w.kind == deployment && g.setState == loaded:
		return countSets(w, g)
	case w.kind == statefulSet && g.podState == loaded:
		return countStateful(w, g, t.newTemplate, e.now)
	case w.kind == daemonSet && g.podState == loaded:
		return countDaemons(w, g, e.downNodes, t.brokenNodes, e.now)
	}
	return countStatus(t.workload, t.newTemplate)
}

// absentNodes is how many of a DaemonSet's nodes are not waited for.
func (c *podCounts) absentNodes() int { return c.downNodes + len(c.brokenNodes) }

// countStatus has only the totals in the workload's status, which do not say whether the unavailable pods are old or
// new. It assumes that they are new. newTemplate says that the template has changed since the controller last observed
// it.
func countStatus(w *workload, newTemplate bool) podCounts {
	var c podCounts
	updated := min(w.updated(), w.total())
	if w.observed() || !newTemplate {
		c.to = cmp.Or(w.revision(), shortHash(w.status.UpdateRevision))
	} else {
		updated = 0
	}
	c.Old = min(w.total()-updated, w.available())
	c.OldUnready = w.total() - updated - c.Old
	c.New = min(w.available()-c.Old, updated)
	c.Starting = updated - c.New
	return c
}

// countSets counts a Deployment's pods as its controller does, by ReplicaSet. These come in one ordered stream,
// so every total was true at some moment. A pod that its ReplicaSet has been told to drop counts as terminating.
func countSets(w *workload, g *podGroup) podCounts {
	c := podCounts{newSet: newSetOf(w, g)}
	from, highest := 0, 0
	for _, set := range g.sets.byOwner[w.uid] {
		active := 0
		for _, p := range g.pods.byOwner[set.uid] {
			if c.sort(p, set == c.newSet) {
				active++
			}
		}
		total := min(max(set.total(), active), set.replicas())
		available := min(set.available(), total)
		if set == c.newSet {
			c.New, c.Starting, c.to = available, total-available, set.revision()
			continue
		}
		c.Old, c.OldUnready, c.Terminating = c.Old+available, c.OldUnready+total-available, c.Terminating+active-min(active, total)
		n, _ := strconv.Atoi(set.revision())
		if highest = max(highest, n); total > 0 && n > from {
			from, c.from = n, set.revision()
		}
	}
	if n, _ := strconv.Atoi(c.to); n < highest {
		c.to = "" // an earlier ReplicaSet that is used again will soon get a new revision number
	}
	return c
}

// newSetOf finds the new ReplicaSet by its template, as the controller does. Under Recreate or a pause, the
// Deployment's revision number is still the old ReplicaSet's.
func newSetOf(w *workload, g *podGroup) *workload {
	var found *workload
	for _, set := range g.sets.byOwner[w.uid] {
		if sameTemplate(templateOf(set.object), templateOf(w.object)) && (found == nil || set.replicas() > found.replicas()) {
			found = set
		}
	}
	return found
}

func countStateful(w *workload, g *podGroup, newTemplate bool, now time.Time) podCounts {
	var c podCounts
	revision := w.status.UpdateRevision
	if !w.observed() && newTemplate {
		revision = ""
	}
	c.to = shortHash(revision)
	for _, p := range g.pods.byOwner[w.uid] {
		// Until its first status, the only pods that a StatefulSet has are those that it has just made.
		c.add(p, p.revision == revision || w.status.UpdateRevision == "" && !newTemplate, w, now)
	}
	return c
}

// countDaemons finds the new revision's hash on a pod that was made from it, which avoids reading the history.
func countDaemons(w *workload, g *podGroup, down, broken map[string]bool, now time.Time) podCounts {
	var c podCounts
	pods := g.pods.byOwner[w.uid]
	for _, p := range pods {
		if w.madeDaemonPod(p) {
			c.to = p.revision
			break
		}
	}
	allUpdated := c.to == "" && w.observed() && w.updated() >= w.replicas() // for example after a rollback to a revision that all pods still run
	blocked := map[string]bool{}
	for _, p := range pods {
		if len(down) > 0 && down[p.daemonNode()] {
			blocked[p.daemonNode()] = blocked[p.daemonNode()] || !p.active() || !p.ready
			continue
		}
		if len(broken) > 0 && broken[p.daemonNode()] {
			continue
		}
		c.add(p, allUpdated || p.revision == c.to, w, now)
	}
	for _, uses := range blocked {
		if uses {
			c.blockedNodes++
		}
	}
	// The controller itself leaves out the nodes whose taints say that they are down, and calls their pods misscheduled.
	c.downNodes = max(len(blocked)-w.status.NumberMisscheduled, 0)
	c.brokenNodes = slices.DeleteFunc(slices.Sorted(maps.Keys(broken)), func(node string) bool { return down[node] })
	c.blockedNodes = max(c.blockedNodes-w.status.NumberMisscheduled, 0) + len(c.brokenNodes)
	return c
}

// sort puts a pod on its list, and reports whether it is active.
func (c *podCounts) sort(p *pod, isNew bool) bool {
	switch {
	case p.ended():
	case p.terminating:
		c.leaving = append(c.leaving, p)
		c.Terminating++
	case isNew:
		c.fresh = append(c.fresh, p)
	default:
		c.stale = append(c.stale, p)
	}
	return p.active()
}

func (c *podCounts) add(p *pod, isNew bool, w *workload, now time.Time) {
	if !c.sort(p, isNew) {
		return
	}
	switch available := p.available(w.spec.MinReadySeconds, now); {
	case isNew && available:
		c.New++
	case isNew:
		c.Starting++
	case available:
		c.Old++
	default:
		c.OldUnready++
	}
	if !isNew {
		c.from = max(c.from, shortHash(p.revision))
	}
}

func (c *podCounts) old() int { return c.Old + c.OldUnready }

// shortHash drops the name with which a StatefulSet begins its revisions.
func shortHash(revision string) string { return revision[strings.LastIndexByte(revision, '-')+1:] }
