package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// resolveRecreate finds the one object that each --recreate names. It accepts kubectl's spellings of a kind.
func (p *planner) resolveRecreate() error {
	p.recreate = map[kube.Ref]bool{}
	if p.undo != nil {
		p.recreate = p.undo.recreated()
	}
	if len(p.Recreate) == 0 {
		return nil
	}
	objects := slices.Clone(p.desired)
	for _, at := range p.dropped {
		objects = append(objects, at.located)
	}
	for _, pattern := range p.Recreate {
		parts := strings.Split(pattern, "/")
		if len(parts) != 2 && len(parts) != 3 {
			return fmt.Errorf("--recreate %s: name the object as KIND/NAME or NAMESPACE/KIND.GROUP/NAME", pattern)
		}
		var selected []kube.Ref
		for _, at := range objects {
			if at.ref.Name == parts[len(parts)-1] && p.isKind(parts[len(parts)-2], at.resource) && (len(parts) == 2 || parts[0] == at.ref.Namespace) {
				selected = append(selected, at.ref)
			}
		}
		switch {
		case len(selected) == 1:
			p.recreate[selected[0]] = true
		case len(selected) > 1:
			var names []string
			for _, ref := range selected {
				names = append(names, fullName(ref))
			}
			return fmt.Errorf("--recreate %s: the release has several such objects; name one of %s", pattern, words.Some(names))
		case p.previous == nil:
			return fmt.Errorf("--recreate %s: the release has no such object", pattern)
		}
	}
	return nil
}

// isKind reports whether a user's KIND or KIND.GROUP means res.
func (p *planner) isKind(typed string, res kube.Resource) bool {
	name, group, qualified := strings.Cut(strings.ToLower(typed), ".")
	if qualified && group != res.Group {
		return false
	}
	short, _ := p.seen.Kinds.Find(name + "." + res.Group)
	return name == strings.ToLower(res.Kind) || name == res.Plural || short.Kind == res.Kind
}

func fullName(ref kube.Ref) string {
	kind := strings.TrimSuffix(ref.Kind+"."+ref.Group, ".")
	return strings.TrimPrefix(ref.Namespace+"/"+kind+"/"+ref.Name, "/")
}

// recreateFlag returns the shortest --recreate that names ref and no other of the changes.
func recreateFlag(ref kube.Ref, changes []*Change) string {
	if slices.ContainsFunc(changes, func(c *Change) bool { return c.Ref != ref && c.Ref.String() == ref.String() }) {
		return "--recreate " + fullName(ref)
	}
	return "--recreate " + ref.String()
}

// recreates reports whether the live object is still to be deleted. Its successor is not.
func (p *planner) recreates(ref kube.Ref, live *kube.Object) bool {
	first, tried := p.tried[changeID{ref: ref}]
	return p.recreate[ref] && live != nil && (!tried || first.Before != nil && first.Before.GetUID() == live.GetUID())
}

// allowForRecreate gives a change the live object that its steps will start from.
func (p *planner) allowForRecreate(c Change, at located) Change {
	// A recreate that is half done continues in the same way.
	if first := p.tried[c.id]; first.Step.Verb == VerbDelete && first.Outcome == Done && c.Live == nil {
		c.Live = first.Before
	}
	// The objects in a recreated Namespace or CRD are deleted with it.
	for holder := range p.recreate {
		if _, begun := p.tried[changeID{ref: holder}]; p.DeleteData && !begun && holds(holder, at.ref, at.resource) {
			c.Live = nil
		}
	}
	return c
}

// checkRecreate refuses a deletion that would lose data or never end, since it cannot be undone.
func (p *planner) checkRecreate(c Change) *Change {
	mayBeFreed := !p.journal.Reached(PhasePreHooks) && slices.ContainsFunc(p.Hooks, func(h Hook) bool { return h.isPre() && kube.RefOf(h.Object).RunsOnce() }) ||
		slices.ContainsFunc(p.dropped, func(at *past) bool { return p.recreate[at.ref] })
	switch {
	case isStatefulSet(c.Ref):
		return p.findOrphans(c)
	case !holdsData(c.Ref):
	case !p.DeleteData:
		return c.refused("recreating it would delete its data; add --delete-data if you want that")
	case c.Ref == p.namespaceRef():
		return c.refused("it holds the release's records; uninstall the release and install it again")
	case mayBeFreed:
	case isVolume(c.Ref) && nested.Get[string](c.Live.Object, "status", "phase") == "Bound":
		return c.refused("it cannot be deleted while it is bound; delete its PersistentVolumeClaim first")
	case isClaim(c.Ref):
		pods := p.list(Query{Resource: kube.Pods, Namespace: c.Ref.Namespace})
		if pods.Err != nil && !apierrors.IsForbidden(pods.Err) {
			return c.refused("it is not known whether a pod uses it: " + pods.Err.Error())
		}
		for _, pod := range pods.Items {
			if usesClaim(pod, c.Ref) && pod.GetDeletionTimestamp() == nil && isScheduled(pod) {
				return c.refused(fmt.Sprintf("it cannot be deleted while %s uses it; first scale that pod's workload to 0, or delete the pod", kube.RefOf(pod)))
			}
		}
	}
	return &c
}

// findOrphans lists the pods that need the labels of a StatefulSet's new selector.
func (p *planner) findOrphans(c Change) *Change {
	selectorOf := func(set *kube.Object) map[string]any {
		return nested.Get[map[string]any](set.Object, "spec", "selector", "matchLabels")
	}
	if maps.EqualFunc(selectorOf(c.Live), selectorOf(c.Predicted), func(a, b any) bool { return fmt.Sprint(a) == fmt.Sprint(b) }) {
		return &c
	}
	pods := p.podsOf(c.Live)
	if pods.Err != nil {
		return c.refused("its pods need the labels of the new selector, but cannot be listed: " + pods.Err.Error())
	}
	c.orphans = filter(pods.Items, func(pod *kube.Object) bool {
		controller := metav1.GetControllerOf(pod)
		return pod.GetGenerateName() == c.Ref.Name+"-" && (controller == nil || controller.UID == c.Live.GetUID())
	})
	return &c
}
