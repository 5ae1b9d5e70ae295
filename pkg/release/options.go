package release

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/redact"
)

// Wait says what an operation waits for.
type Wait = plan.Wait

// The ways to wait.
const (
	WaitForNewPods = plan.WaitForNewPods // workloads whose pods it replaces or adds, and those that a failed revision touched
	WaitForAll     = plan.WaitForAll     // every object, and deletions too
	WaitForHooks   = plan.WaitForHooks   // nothing but hooks
)

// Undo says what follows a failed install or upgrade.
type Undo int

// The ways to handle a failure.
const (
	UndoIfSafe Undo = iota // go back to the last good revision, unless that could do harm
	UndoAlways             // go back in any case, and remove a failed first install
	UndoNever
)

// DryRun says whether an operation stops at its plan.
type DryRun int

// The kinds of dry run.
const (
	NoDryRun     DryRun = iota
	DryRunClient        // no lookup in templates, and no check of the plan by the server
	DryRunServer
)

// Options are the choices that the operations share. The zero value is the safe default.
type Options struct {
	plan.Options
	// KeepMode sets ServerSide if this plugin last applied the release on the server.
	KeepMode    bool
	DryRun      DryRun
	NoHooks     bool
	Wait        Wait
	WaitForJobs bool
	// Timeout is a hard limit on each wait. With none, a rollout fails only when it stops making progress.
	Timeout time.Duration
	// Settle is how long a workload's first new pod must stay up. With nil, that is 10 s if it has no readiness or
	// startup probe, and nothing otherwise.
	Settle *time.Duration
	Undo   Undo
	// Logs sends the logs of hooks and new pods as events.
	Logs bool
	// CleanupOnFail deletes the objects that a failed operation created, also when it is not undone.
	CleanupOnFail bool
	// ForceUnlock clears a revision that Helm left pending.
	ForceUnlock bool
	Description string
	// MaxHistory is the number of revisions to keep; 0 keeps all.
	MaxHistory int
	// Confirm, if set, sees the checked plan before the first write. If the plan changes during the run, it sees
	// that change too, marked as Replanned. An error stops the operation.
	Confirm func(*Plan) error
}

// Mode says which releases a Spec may be deployed to.
type Mode int

// The modes. A release that has never succeeded counts as new, and also as one that exists.
const (
	InstallOrUpgrade Mode = iota
	InstallOnly
	InstallOrReplace // InstallOnly, which also takes the name of an uninstalled release whose history was kept
	UpgradeOnly
)

// Reuse says what an upgrade takes from the values of the revision before it.
type Reuse int

// The ways to reuse values, as in Helm.
const (
	ReuseIfNoneGiven Reuse = iota
	ReuseNothing
	ReuseUserValues // the user's earlier values, beneath the new ones
	ReuseAllValues  // those, and the earlier chart's defaults too
)

// Spec is the wanted state of a release.
type Spec struct {
	Options
	Mode   Mode
	Chart  *chart.Chart
	Values map[string]any
	// Origins, if set, says where each of Values was set.
	Origins func() values.Origins
	Reuse   Reuse
	// Render holds the choices about rendering. Its Release, Capabilities and Lookup are filled in from the cluster.
	Render chart.RenderOptions
	// Assumed is for a preview of a cluster that is not ready yet. Templates see its version, if it has one, in place
	// of the cluster's, and its APIs beside the cluster's.
	Assumed chart.Capabilities
	// Labels go on the record, over those of the revision before. The value "null" removes one.
	Labels map[string]string
	// Regenerate names the Secrets, as Secret/NAME, whose generated values are generated again. All others keep theirs.
	Regenerate []string
	// Secrets, if set, is told of the secrets that Offline finds. A Release uses its own.
	Secrets *redact.Redactor

	// Approved, if set, is a sealed Fingerprint of an earlier plan. The deploy continues only while it does what that
	// plan says.
	Approved *Fingerprint

	Fingerprint     bool // give the plan one
	SkipSchema      bool
	SkipCRDs        bool
	CreateNamespace bool
	AllowEmpty      bool // let an upgrade that renders nothing delete everything
	ForceRevision   bool // record a revision, and run hooks, even if nothing changes
}

// UninstallOptions are the choices about an uninstall.
type UninstallOptions struct {
	Options
	KeepHistory bool
	// KeepObjects deletes the release's history, and leaves its objects. No hook runs.
	KeepObjects bool
	Cascade     metav1.DeletionPropagation
}
