package plan

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// past is what the recorded revisions say about one object.
type past struct {
	located                   // its latest version
	versions []map[string]any // oldest first
	adopted  bool             // it was there before, and no good revision has had it since
	good     bool             // the last good revision has it
	began    time.Time        // of the first revision that has it; see Revision.Began
}

// wasFound reports whether live was there before the release, and no good revision has had it since.
func (p *past) wasFound(live *kube.Object) bool {
	return p.adopted || live.GetCreationTimestamp().Time.Before(p.began)
}

// placeApplied gathers each object's versions, and returns the objects in the order in which they first appear.
func (l locator) placeApplied(revisions []Revision) (map[kube.Ref]*past, []*past) {
	byRef := map[kube.Ref]*past{}
	var ordered []*past
	for _, revision := range revisions {
		latest := map[kube.Ref]bool{}
		for _, m := range revision.Objects {
			at := l.place(m, true)
			if nameProblem(at.ref) != "" {
				continue
			}
			p := byRef[at.ref]
			if p == nil {
				p = &past{good: !revision.Failed, began: revision.Began}
				byRef[at.ref], ordered = p, append(ordered, p)
			}
			p.adopted = p.adopted || !p.good && slices.Contains(revision.Adopted, at.ref)
			if latest[at.ref] { // rendered twice, and only the last was applied
				p.versions = p.versions[:len(p.versions)-1]
			}
			p.located, p.versions, latest[at.ref] = at, append(p.versions, at.Object.Object), true
		}
	}
	return byRef, ordered
}

// differsIn reports whether a failed revision that was not undone gave one of the object's top fields another value.
func (p *past) differsIn(fields ...string) bool {
	return !p.good || slices.ContainsFunc(p.versions[1:], func(version map[string]any) bool {
		return slices.ContainsFunc(fields, func(field string) bool { return !reflect.DeepEqual(version[field], p.versions[0][field]) })
	})
}

// templateEditedOutside reports whether anyone but us has written to a workload's pod template.
func templateEditedOutside(live *kube.Object) bool {
	return live != nil && rollout.IsWorkload(kube.RefOf(live)) &&
		slices.ContainsFunc(nested.Items(live.Object, "metadata", "managedFields"), func(entry map[string]any) bool {
			return entry["manager"] != kube.FieldManager && nested.Get[any](entry, "fieldsV1", "f:spec", "f:template") != nil
		})
}

// restoredVersions finds the older pod templates that live holds again, as it does after `kubectl rollout undo`.
// We may delete the fields that they restored, although the last good revision does not have it.
func restoredVersions(in merge.Input, older *past) []map[string]any {
	if older == nil {
		return nil
	}
	var versions []map[string]any
	for _, old := range older.versions {
		version := nested.With(in.Applied[0], nested.Get[any](old, "spec", "template"), "spec", "template")
		result, err := merge.Merge(merge.Input{Applied: []map[string]any{version}, Live: in.Live, Desired: version})
		if err == nil && !slices.ContainsFunc(result.Fields, changesTemplate) {
			versions = append(versions, version)
		}
	}
	return versions
}

func changesTemplate(f merge.Field) bool {
	return changesValue(f) && strings.HasPrefix(f.Path, "spec.template")
}

// Expected returns what a plan that follows these revisions will probably need, so that it can be read early.
func Expected(kinds Kinds, namespace string, revisions []Revision) *Needs {
	places := newLocator(kinds, namespace)
	_, objects := places.placeApplied(revisions)
	needs := &Needs{}
	var placed []located
	for _, at := range objects {
		if at.served {
			placed = append(placed, at.located)
			needs.Objects = append(needs.Objects, Address{Resource: at.resource, Ref: at.ref, Recorded: true})
		}
	}
	for _, revision := range revisions {
		for _, m := range revision.Hooks {
			if at := places.place(m, true); at.served && nameProblem(at.ref) == "" {
				needs.Objects = append(needs.Objects, Address{Resource: at.resource, Ref: at.ref})
			}
		}
	}
	needs.Lists = scalerQueries(kinds, placed)
	return needs
}
