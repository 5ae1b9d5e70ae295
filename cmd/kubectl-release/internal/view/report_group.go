package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// section is one entry of a plan for people: an object, or many to which the same thing happens.
type section struct {
	objectReport
	refs []kube.Ref
}

// manyAlike is the number of similar objects from which they share one entry.
const manyAlike = 4

// sections keeps a large plan short. A label or an annotation that changes alike on many objects is said once,
// and so are many objects of one kind that have nothing to tell them apart. The riskiest entries come first.
func (r *Report) sections(whole bool) []section {
	shared, rest := splitSharedMetadata(slices.Concat(r.Objects, r.HookChanges))
	keys, alike := make([]string, len(rest)), map[string][]kube.Ref{}
	for i, o := range rest {
		rest[i] = o.withoutSchemas()
		o = rest[i]
		// New objects show their text only while there are few of them.
		if r.created() > fewCreated && !whole {
			rest[i].Manifest = nil
		}
		keys[i] = signature(o.Group, o.Kind, o.Namespace, o.Action, o.Consequence, o.Notes, o.Problem, o.Fields, o.Schema, rest[i].Manifest)
		alike[keys[i]] = append(alike[keys[i]], o.Ref)
	}
	var sections []section
	for i, o := range rest {
		switch refs := alike[keys[i]]; {
		case len(refs) < manyAlike || o.Action == plan.Recreate || o.Action == plan.Keep:
			sections = append(sections, section{o, []kube.Ref{o.Ref}})
		case refs[0] == o.Ref:
			if o.Rollout != nil && o.Consequence != "" {
				o.Consequence = "each: " + o.Consequence
			}
			sections = append(sections, section{o, refs})
		}
	}
	slices.SortStableFunc(sections, func(a, b section) int { return cmp.Compare(a.risk(), b.risk()) })
	return append(sections, shared...)
}

// risk ranks an entry. The lower it is, the sooner a reviewer should see it.
func (o objectReport) risk() int {
	var pods rollout.Effect
	if o.Rollout != nil {
		pods = *o.Rollout
	}
	isLoss := func(c plan.SchemaChange) bool { return c.Action == merge.Remove }
	return slices.Index([]bool{
		o.Problem != "",
		o.Action == plan.Delete && o.Hook == "",
		o.Action == plan.Recreate,
		pods.Replaced > 0 && pods.Budget.Floor == 0,
		pods.Replaced+pods.Removed > 0,
		o.Rollout != nil || o.Hook != "" && chart.RunsPods(o.Kind),
		o.Schema != nil && slices.ContainsFunc(o.Schema.Changes, isLoss),
		!o.isCRD(),
		true,
	}, true)
}

// created counts the new objects and hooks.
func (r *Report) created() int {
	count := r.Summary.Create
	for _, o := range r.HookChanges {
		if o.Action == plan.Create {
			count++
		}
	}
	return count
}

const fewCreated = 10

// splitSharedMetadata takes out the changes of metadata that many objects share, and the objects that have no other.
func splitSharedMetadata(objects []objectReport) (shared []section, rest []objectReport) {
	key := func(f fieldReport) string {
		if !f.changes() || !strings.HasPrefix(f.Path, "metadata.") {
			return ""
		}
		return signature(f)
	}
	objectsWith := map[string][]kube.Ref{}
	for _, o := range objects {
		for _, f := range o.Fields {
			if k := key(f); k != "" {
				objectsWith[k] = append(objectsWith[k], o.Ref)
			}
		}
	}
	for _, o := range objects {
		var own []fieldReport
		for _, f := range o.Fields {
			refs := objectsWith[key(f)]
			if len(refs) < manyAlike {
				own = append(own, f)
			} else if refs[0] == o.Ref {
				at := slices.IndexFunc(shared, func(s section) bool { return slices.Equal(s.refs, refs) })
				if at < 0 {
					at, shared = len(shared), append(shared, section{objectReport{Action: plan.Update}, refs})
				}
				shared[at].Fields = append(shared[at].Fields, f)
			}
		}
		onlyShared := len(own) < len(o.Fields) && !slices.ContainsFunc(own, fieldReport.changes)
		if o.Fields = own; !onlyShared || o.Action != plan.Update || o.Consequence+o.Problem != "" && o.Hook == "" || len(o.Notes) > 0 {
			rest = append(rest, o)
		}
	}
	return shared, rest
}

// signature is equal for values that print alike.
func signature(values ...any) string {
	data, _ := json.Marshal(values) // they came from JSON
	return string(data)
}

// heading names a section's objects. Among many, members says which they are.
func (s section) heading() (name, members string) {
	if len(s.refs) == 1 {
		return s.refs[0].String() + s.namespaceSuffix, ""
	}
	var names []string
	perKind := map[string]int{}
	for _, ref := range s.refs {
		names = append(names, ref.Name)
		perKind[ref.Kind]++
	}
	if len(perKind) == 1 {
		return countKind(len(s.refs), s.refs[0].Kind) + s.namespaceSuffix, strings.Join(names, ", ")
	}
	kinds := slices.SortedFunc(maps.Keys(perKind), func(a, b string) int { return cmp.Or(perKind[b]-perKind[a], cmp.Compare(a, b)) })
	for i, kind := range kinds {
		kinds[i] = countKind(perKind[kind], kind)
	}
	return plural(len(s.refs), "object"), strings.Join(kinds, ", ")
}

func countKind(n int, kind string) string {
	switch {
	case n > 1 && strings.HasSuffix(kind, "s"):
		return fmt.Sprintf("%d %ses", n, kind)
	case n > 1 && strings.HasSuffix(kind, "y") && !strings.HasSuffix(kind, "ay"):
		return fmt.Sprintf("%d %sies", n, strings.TrimSuffix(kind, "y"))
	}
	return plural(n, kind)
}
