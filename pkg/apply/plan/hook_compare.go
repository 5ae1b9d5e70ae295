package plan

import (
	"cmp"
	"slices"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
)

// CompareHooks returns how the hooks of one revision differ from those of another. A hook's object is often gone
// from the cluster, so the recorded hook takes the place of the live one. The changes are for showing.
func CompareHooks(kinds Kinds, namespace string, from, to []Manifest) []*Change {
	places := newLocator(kinds, namespace)
	before, after := places.placeHooks(from), places.placeHooks(to)
	earlier, paired := pairHooks(before, after)
	var changes []*Change
	for i, at := range after {
		c := Change{Ref: at.ref, Resource: at.resource, Source: at.Source, Live: earlier[i], Desired: at.Object}
		c.Hook = &Hook{Manifest: at.Manifest, Event: eventsOf(at)}
		changes = append(changes, c.compared())
	}
	for i, at := range before {
		if !paired[i] {
			c := Change{Ref: at.ref, Resource: at.resource, Source: at.Source, Live: at.Object}
			c.Hook = &Hook{Manifest: at.Manifest, Event: eventsOf(at)}
			changes = append(changes, c.deleted("dropped from the chart"))
		}
	}
	return slices.DeleteFunc(changes, func(c *Change) bool {
		// Tests often have random names.
		renamedTest := c.Hook.Event == chart.TestHook && len(c.Fields) == 1 && c.Fields[0].Path == "metadata.name"
		return !c.Writes() || renamedTest
	})
}

func eventsOf(at located) string { return kube.Annotation(at.Object, chart.HookAnnotation) }

// placeHooks names a hook with a generateName PREFIX*.
func (l locator) placeHooks(hooks []Manifest) []located {
	placed := make([]located, len(hooks))
	for i, m := range hooks {
		placed[i] = l.place(m, true)
		placed[i].ref.Name = cmp.Or(placed[i].ref.Name, nested.Get[string](m.Object.Object, "metadata", "generateName")+"*")
	}
	return placed
}

// pairHooks returns the earlier version of each hook in after, or nil, and says which of before it has used. Hooks of
// different events may share a name, and a name may hold the revision, so a name alone does not identify a hook.
func pairHooks(before, after []located) (earlier []*kube.Object, paired []bool) {
	type identity struct {
		ref            kube.Ref
		events, source string
	}
	earlier, paired = make([]*kube.Object, len(after)), make([]bool, len(before))
	for _, identify := range []func(located) identity{
		func(at located) identity { return identity{ref: at.ref, events: eventsOf(at)} },
		func(at located) identity { return identity{ref: at.ref} },
		func(at located) identity { return identity{kube.Ref{Kind: at.ref.Kind}, eventsOf(at), at.Source} },
	} {
		free := map[identity][]int{}
		for i, at := range before {
			if !paired[i] {
				free[identify(at)] = append(free[identify(at)], i)
			}
		}
		for i, at := range after {
			candidates := free[identify(at)]
			if earlier[i] == nil && len(candidates) > 0 {
				earlier[i], paired[candidates[0]] = before[candidates[0]].Object, true
				free[identify(at)] = candidates[1:]
			}
		}
	}
	return earlier, paired
}
