package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/kube"
)

// Manifest is one rendered object and where it came from.
type Manifest struct {
	Object *kube.Object
	Source string
}

// Revision is what one recorded revision applied, or may have applied before it failed.
type Revision struct {
	Objects []Manifest
	Hooks   []Manifest
	// CRDFiles names the definitions that it had in crds/.
	CRDFiles []string
	// Adopted lists the objects that already existed before a revision. If it never succeeded, they are not ours to
	// delete.
	Adopted []kube.Ref
	// ServerSide marks a revision that was applied on the server.
	ServerSide bool
	// Failed marks a revision that may not have made all its objects.
	Failed bool
	// Began, by the server's clock, replaces Adopted in a revision that Helm wrote: older objects existed before the
	// release.
	Began time.Time
}

// Options are the user's choices about a plan.
type Options struct {
	TakeOwnership bool     // adopt objects that exist and are not this release's
	Recreate      []string // [NAMESPACE/]KIND[.GROUP]/NAME of objects to delete and create again
	ForceReplace  bool     // replace changed objects whole, with a PUT, in place of a patch
	ForceCRDs     bool     // update a CRD even if it loses a version or a field, or no longer fits stored objects
	DeleteData    bool     // also delete PersistentVolumeClaims, volumes, Namespaces, and CRDs that still have objects
	LaxFields     bool     // let the server drop unknown fields in place of refusing them
	KeptFields    bool     // list the fields that stay, too
	SkipPreflight bool     // make no dry run before the first write
	Ordered       bool     // apply and delete in the order of Argo CD's sync waves and werf's weights
	// ServerSide creates and updates objects by server-side apply. A change to a field that another manager owns is
	// then refused, unless ForceConflicts is set. The three-way merge overwrites such fields in any case.
	ServerSide, ForceConflicts bool
	// RestartOnChange replaces the pods that read a ConfigMap or a Secret which the plan changes.
	RestartOnChange bool

	Outside OutsideEdits
}

// Goal is the kind of operation that a plan is for.
type Goal int

// The goals.
const (
	ToDeploy       Goal = iota // apply a newly rendered chart
	ToRollBack                 // apply a recorded revision, which downgrades no CRD and shrinks no PersistentVolumeClaim
	ToRepair                   // ToRollBack for the deployed revision, where only a changed field counts
	ToUninstall                // delete the recorded objects
	ToTest                     // run hooks
	ToRestart                  // replace the pods of the wanted workloads
	ToUndoRollouts             // put the wanted workloads back on their earlier pod templates
)

func (g Goal) restores() bool { return g == ToRollBack || g == ToRepair }

// Wait says what an operation waits for.
type Wait int

// The ways to wait.
const (
	WaitForNewPods Wait = iota // workloads whose pods it replaces or adds, and those that a failed revision touched
	WaitForAll                 // every object, and deletions too
	WaitForHooks               // nothing but hooks
)

// Request is the wanted state of a release and its recorded past.
type Request struct {
	Options
	Goal    Goal
	Owner   Owner      // with no name, the objects get no ownership marks and no owner is checked, as with kubectl apply
	Desired []Manifest // in install order
	CRDs    []Manifest // from crds/
	// OtherCRDs names the definitions in crds/ that need no work. They must not be deleted just because an earlier
	// revision had them as templates.
	OtherCRDs []string
	// Revision is the number that the operation will record.
	Revision int
	// Hooks are those that will run, in order.
	Hooks []Hook
	// CreateNamespace says that the release's Namespace is missing, and is created first.
	CreateNamespace bool

	// Applied holds the last good revision, if there is one, and every revision since, oldest first.
	Applied []Revision
	// HookEdits are the fields, by object, that the release's own hooks have changed.
	HookEdits map[kube.Ref][]string

	Wait        Wait
	WaitForJobs bool
	// KeepObjects deletes nothing.
	KeepObjects bool
	// Cascade is how deletions treat dependents; background if empty.
	Cascade metav1.DeletionPropagation

	// RunID is a random text that marks the hook objects of this run, and Now is the time of a restart. They replace the
	// randomness and the clock that the planner does not have.
	RunID string
	Now   time.Time

	undo *Undo // set if the request follows a failure
}

// lastGood returns the last revision that succeeded, or nil.
func (r Request) lastGood() *Revision {
	if len(r.Applied) == 0 || r.Applied[0].Failed {
		return nil
	}
	return &r.Applied[0]
}
