package release

import (
	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/chart"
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
)

func (o Operation) addsRevision() bool { return o != Repair && o != Uninstall }

func (o Operation) verb() string {
	if o == Rollback {
		return "roll back"
	}
	return string(o)
}

// Plan is what an operation will do. Its Redact method masks the release's Secret values in any text.
type Plan struct {
	*apply.Plan
	Operation Operation
	Name      string
	Namespace string
	// Revision is the one that the operation records; for a repair or an uninstall, the one that it works on.
	Revision int
	// Hooks are those that will run, the pre- hooks first, each group in order.
	Hooks []chart.Hook
	// Reasons say what is new beside the objects, such as "values changed". They hold no values.
	Reasons []string
}

// Unchanged reports whether there is nothing to write, and no reason for a new revision.
func (p *Plan) Unchanged() bool { return p.Empty() && len(p.Reasons) == 0 }
