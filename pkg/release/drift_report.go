package release

import (
	"context"
	"slices"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// DriftOptions say what counts as drift. To repair just that, give them to Repair as Options.Outside.
type DriftOptions = plan.OutsideEdits

// DriftState says how an object differs from its recorded revision.
type DriftState string

// The states of an object. One that is as recorded has none.
const (
	DriftEdited   DriftState = "edited"
	DriftDeleted  DriftState = "deleted"
	DriftLeftOver DriftState = "left over" // made by a revision that did not succeed
	DriftExtended DriftState = "extended"  // it differs only in fields that a repair keeps
	DriftExempt   DriftState = "exempt"    // it has Flux's exemption, and was not compared
)

// IsDrift reports whether a repair would change an object in this state.
func (s DriftState) IsDrift() bool {
	return s == DriftEdited || s == DriftDeleted || s == DriftLeftOver
}

// DriftReport is how a release's objects differ from its last good revision.
type DriftReport struct {
	plan.Owner
	// Err says why the release could not be checked. The fields below are then not set.
	Err error
	// Plan is the repair that would put all drift back.
	Plan *Plan
	// Objects holds each object that was checked.
	Objects []ObjectDrift
}

// ObjectDrift is how one object differs.
type ObjectDrift struct {
	kube.Ref
	State   DriftState
	Problem string // why a repair would be refused
	// Fields lists what a repair would put back and, with the action Keep, what someone has added that it would not.
	// Their values are not masked.
	Fields []merge.Field
	// AddedByHand counts the fields that would be drift with RemoveAdded. Ignored counts those that differ, and are
	// left to someone else.
	AddedByHand, Ignored int
}

// Drifted reports whether a repair would put something back.
func (r *DriftReport) Drifted() bool {
	return slices.ContainsFunc(r.Objects, func(o ObjectDrift) bool { return o.State.IsDrift() })
}

// Drift checks the named release or, with no name, each that is installed. One of many that cannot be checked does not
// stop the others: its report has the error.
func (in *Inspector) Drift(ctx context.Context, name string, opts DriftOptions) ([]*DriftReport, error) {
	if name != "" {
		report := in.checkDrift(ctx, in.owner(name), opts)
		if report.Err != nil {
			return nil, report.Err
		}
		return []*DriftReport{report}, nil
	}
	histories, err := in.store.Index(ctx)
	if err != nil {
		return nil, err
	}
	return eachInstalled(histories, func(h *history.History) *DriftReport { return in.checkDrift(ctx, ownerOf(h), opts) }), nil
}

func (in *Inspector) checkDrift(ctx context.Context, owner plan.Owner, opts DriftOptions) *DriftReport {
	r, err := Open(ctx, in.client, in.store.In(owner.Namespace), owner.Name, nil)
	if err != nil {
		return &DriftReport{Owner: owner, Err: err}
	}
	r.Secrets, r.CommandFlags = in.Secrets, in.CommandFlags
	p, err := r.drift(ctx, opts)
	if err != nil {
		return &DriftReport{Owner: owner, Err: err}
	}
	report := &DriftReport{Owner: owner, Plan: p}
	for _, c := range p.Changes {
		report.Objects = append(report.Objects, driftOf(c))
	}
	if !opts.RemoveAdded && slices.ContainsFunc(report.Objects, ObjectDrift.keepsFieldOfKubectl) {
		if err := r.countAddedByHand(ctx, report.Objects, opts); err != nil {
			return &DriftReport{Owner: owner, Err: err}
		}
	}
	return report
}

func (o ObjectDrift) keepsFieldOfKubectl() bool {
	return slices.ContainsFunc(o.Fields, func(f merge.Field) bool { return f.Action == merge.Keep && f.SetWithKubectl() })
}

// countAddedByHand plans a strict repair too. The server records a default under the client whose write caused it, so
// only a dry run can distinguish what a person has added from a default that the server would set again.
func (r *Release) countAddedByHand(ctx context.Context, objects []ObjectDrift, opts DriftOptions) error {
	opts.RemoveAdded = true
	strict, err := r.drift(ctx, opts)
	if err != nil {
		return err
	}
	counts := map[kube.Ref]int{}
	for _, c := range strict.Changes {
		for _, f := range c.Fields {
			if f.Rule == merge.RuleAddedByHand {
				counts[c.Ref]++
			}
		}
	}
	for i := range objects {
		objects[i].AddedByHand = counts[objects[i].Ref]
	}
	return nil
}

// driftOf derives the drift of one object by reversing its repair.
func driftOf(c *plan.Change) ObjectDrift {
	o := ObjectDrift{Ref: c.Ref, Problem: c.Problem}
	edited := c.Problem != ""
	for _, f := range c.Fields {
		if f.Rule == merge.RuleIgnored {
			o.Ignored++
			continue
		}
		added := f.Manager != "" && f.Desired == nil && !f.Routine() && !f.MarksRestart()
		if f.Action != merge.Keep || added {
			o.Fields = append(o.Fields, f)
		}
		edited = edited || f.Action != merge.Keep
	}
	switch {
	case c.Action == plan.Keep && c.ExemptFromDrift():
		o.State = DriftExempt
	case c.Expired:
	case c.Action == plan.Create:
		o.State = DriftDeleted
	case c.Action == plan.Delete:
		o.State = DriftLeftOver
	case edited:
		o.State = DriftEdited
	case len(o.Fields) > 0:
		o.State = DriftExtended
	}
	return o
}
