package release

import (
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/redact"
)

// Operation is what a plan is for.
type Operation string

// The operations. Each runs a plan through the same steps.
const (
	Install   Operation = "install"
	Upgrade   Operation = "upgrade"
	Rollback  Operation = "rollback"
	Repair    Operation = "repair"
	Uninstall Operation = "uninstall"
	Restart   Operation = "restart"
	Test      Operation = "test"
)

func (o Operation) goal() plan.Goal {
	switch o {
	case Rollback:
		return plan.ToRollBack
	case Repair:
		return plan.ToRepair
	case Uninstall:
		return plan.ToUninstall
	}
	return plan.ToDeploy
}

func (o Operation) verb() string {
	if o == Rollback {
		return "roll back"
	}
	return string(o)
}

// Plan is what an operation will do. Its Redact method masks the release's secrets in any text.
type Plan struct {
	*plan.Plan
	Operation Operation
	Name      string
	Namespace string
	// Revision is the one that the operation records; for a repair or an uninstall, the one that it works on.
	Revision int
	// Hooks are those that will run, the pre- hooks first, each group in order.
	Hooks []chart.Hook
	// Reasons say what is new beside the objects, such as "values changed". They hold no values.
	Reasons []string
	// Causes says what in the values or the chart is behind each change. It is nil where the fields' own causes explain
	// everything, as for plain manifests, and empty for a deploy that nobody reviews.
	Causes *cause.Report `json:"-"`
	// Replanned marks a plan that holds only what has changed since the operation began.
	Replanned bool

	// Secrets knows what must not be shown of the plan's values.
	Secrets *redact.Redactor `json:"-"`
	// Fingerprint is set if the Spec asks for one, or has an approved one.
	Fingerprint *Fingerprint `json:"-"`

	compareHooks func(withTests bool) []*plan.Change
}

// Unchanged reports whether there is nothing to write, and no reason for a new revision.
func (p *Plan) Unchanged() bool { return p.Empty() && len(p.Reasons) == 0 }

// Err returns what blocks the plan, or nil. It is a *plan.Error, with the values of Secrets masked in its text.
func (p *Plan) Err() error {
	if err := p.Plan.Err(); err != nil {
		return p.redactError(err)
	}
	return nil
}

func (r *Release) emptyPlan(operation Operation, record *history.Record) *Plan {
	return &Plan{Plan: &plan.Plan{}, Operation: operation, Name: r.name, Namespace: r.namespace, Revision: record.Version, Secrets: r.Secrets}
}
