// Package apply turns rendered objects into a plan, checks the plan against the API server, and carries it out.
//
// A plan is computed by a pure function from three versions of each object: what we applied before, what the
// cluster holds, and what is wanted now. Reader.Observe gathers the second, Compute makes the plan, Preflight
// dry-runs it and an Executor runs it. The merge of one object is in the sub-package merge.
package apply

import (
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// Action is what a plan does with one object.
type Action string

// The actions of a plan.
const (
	Create    Action = "create"
	Update    Action = "update"
	Recreate  Action = "recreate" // delete, then create
	Delete    Action = "delete"
	Unchanged Action = "unchanged"
	Keep      Action = "keep" // would be deleted or changed, but is left as it is for the change's Reason
)

// Change is the plan for one object.
type Change struct {
	Ref      kube.Ref
	Resource kube.Resource
	Source   string // the template or file that it came from
	Action   Action
	Reason   string   // why it is deleted, kept or adopted; holds no values
	Notes    []string // consequences that the fields do not show; they hold no values
	Problem  string   // why the change cannot be, or could not be, made; holds no Secret's values
	Lasting  string   // what a return to an earlier revision cannot restore
	Done     bool     // an Executor has carried it out

	// Adopted marks an object that exists although no revision of this release made it.
	Adopted bool
	// Expired marks a Job that ran and was removed by its TTL. Making it again is no reason for a new revision.
	Expired bool
	// FromCRDs marks a definition from a chart's crds/ folder, which is applied first and never deleted.
	FromCRDs bool

	Live      *kube.Object // nil if it does not exist
	Desired   *kube.Object // as rendered; nil if the release no longer has it
	Predicted *kube.Object // what it will be: the server's dry run if there was one, or else our merge
	Result    *kube.Object // as the server stored it, once an Executor has written it

	// Fields gives each changed field its cause. With Options.KeptFields it lists those that stay, too.
	Fields []merge.Field
	// Input and Merge are the three-way merge behind the change; Merge is nil if Desired is.
	Input merge.Input
	Merge *merge.Result

	body        *kube.Object // what a create or a replace sends
	cause       error        // the kind of error behind Problem
	replace     bool         // send body with a PUT
	leaving     *kube.Object // the object under this name that is deleted, but not gone yet
	deleteFirst bool         // a dropped object that --recreate removes before its successor is made
	unchecked   bool         // needs an earlier step, so the dry run proved nothing
	hook        bool         // only its shape is checked
}

// Writes reports whether carrying out the change sends anything to the cluster.
func (c *Change) Writes() bool { return c.Action != Unchanged && c.Action != Keep }

// Current returns the latest known state of the object.
func (c *Change) Current() *kube.Object {
	if c.Result != nil {
		return c.Result
	}
	return c.Live
}

// Plan is what it takes to bring a release's objects to the wanted state.
type Plan struct {
	// Changes holds every object, changed or not: crds/ first, then the others in the order in which they are
	// applied, then those that the release drops.
	Changes []*Change
	// Notices say what the user should know beyond the changes. They hold no values.
	Notices []string

	request       Request
	hooks         []*Change // only ever dry-run
	redactor      func() *strings.Replacer
	made          []kube.Ref // by the plan and by the steps before it
	newNamespaces map[string]bool
}

// Empty reports whether the cluster already is as the plan wants it.
func (p *Plan) Empty() bool {
	return !slices.ContainsFunc(p.Changes, func(c *Change) bool { return c.Writes() && !c.Expired })
}

// Count returns the number of changes with the given action.
func (p *Plan) Count(action Action) int {
	return len(p.Filter(func(c *Change) bool { return c.Action == action }))
}

// Filter returns the changes that keep accepts, in order.
func (p *Plan) Filter(keep func(*Change) bool) []*Change {
	var changes []*Change
	for _, c := range p.Changes {
		if keep(c) {
			changes = append(changes, c)
		}
	}
	return changes
}

func (p *Plan) has(match func(*Change) bool) bool { return slices.ContainsFunc(p.Changes, match) }
