package release

import (
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
)

// HookChanges returns how the hooks of the plan's revision differ from those of the revision before, whether they
// run now or not. Each change has its Hook set.
func (p *Plan) HookChanges(withTests bool) []*plan.Change {
	if p.compareHooks == nil || p.Unchanged() {
		return nil
	}
	return p.compareHooks(withTests)
}

// hookComparer delays the work until a plan is shown in full. before may be nil.
func (r *Release) hookComparer(kinds plan.Kinds, before, after *history.Record) func(withTests bool) []*plan.Change {
	manifests := func(record *history.Record, withTests bool) (all []plan.Manifest) {
		if record == nil {
			return nil
		}
		hooks := record.Hooks
		if !withTests {
			hooks = withoutTests(hooks)
		}
		for _, hook := range hooks {
			objects, _ := r.decoder.decode(hookDocument(hook)) // one that cannot be read is refused when it is to run
			all = append(all, objects...)
		}
		return all
	}
	return func(withTests bool) []*plan.Change {
		return plan.CompareHooks(kinds, r.namespace, manifests(before, withTests), manifests(after, withTests))
	}
}
