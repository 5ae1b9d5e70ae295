package apply

import (
	"fmt"
	"slices"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

// Helm's ownership marks.
const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	managedByHelm       = "Helm"
	releaseAnnotation   = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
)

// Owner names a release.
type Owner struct {
	Name      string
	Namespace string
}

// OwnerOf returns the release that obj is marked as belonging to, or the zero Owner.
func OwnerOf(obj *kube.Object) Owner {
	return Owner{Name: annotation(obj, releaseAnnotation), Namespace: annotation(obj, namespaceAnnotation)}
}

func (o Owner) String() string { return fmt.Sprintf("release %q in namespace %q", o.Name, o.Namespace) }

func (o Owner) labels() map[string]string { return map[string]string{managedByLabel: managedByHelm} }

func (o Owner) annotations() map[string]string {
	return map[string]string{releaseAnnotation: o.Name, namespaceAnnotation: o.Namespace}
}

// Manifest is one rendered object and where it came from.
type Manifest struct {
	Object *kube.Object
	Source string
}

// Revision is what one recorded revision applied, or may have applied before it failed.
type Revision struct {
	Objects []Manifest
	// Adopted lists the objects that a revision found in place. If it never succeeded, they are not ours to delete.
	Adopted []kube.Ref
	// Failed marks a revision that may not have made all its objects.
	Failed bool
	// Began, by the server's clock, stands in for Adopted in a revision of Helm's: older objects were found in place.
	Began time.Time
}

// Options are the user's choices about a plan.
type Options struct {
	TakeOwnership bool     // adopt objects that exist and are not this release's
	Recreate      []string // [NAMESPACE/]KIND/NAME of objects to delete and make again
	ForceReplace  bool     // replace changed objects whole, with a PUT, in place of a patch
	ForceCRDs     bool     // update a CRD from crds/ even if it loses a version or a field
	DeleteData    bool     // also delete claims, volumes, Namespaces, and CRDs that still have objects
	LaxFields     bool     // let the server drop unknown fields in place of refusing them
	KeptFields    bool     // list the fields that stay, too
}

// Request is the wanted state of a release and its recorded past.
type Request struct {
	Options
	Owner   Owner      // with no name, the objects get no marks and nobody's are refused, as with kubectl apply
	Desired []Manifest // in install order; none to uninstall
	CRDs    []Manifest // from crds/

	// OtherCRDs names the definitions in crds/ that need no work. An earlier revision's template must not take them along.
	OtherCRDs []string

	// Applied holds the last good revision, if there is one, and every revision since, oldest first.
	Applied []Revision
	// Older loads the revisions before those. It is called only if someone else has changed a pod template.
	Older func() []Revision
	// HookEdits are the fields, by object, that the release's own hooks have changed.
	HookEdits map[kube.Ref][]string

	// Earlier holds what is made before the plan runs: the release's Namespace and the pre- hooks.
	Earlier []Manifest
	// Hooks are made beside the plan, before or after it. The preflight checks their shape.
	Hooks []Manifest
	// Public is text that anyone can read. A Secret's value that occurs in it is not masked.
	Public string
	// Restoring marks a return to a recorded revision, which downgrades no CRD and shrinks no claim.
	Restoring bool
	// KeepObjects deletes nothing.
	KeepObjects bool
}

// earlierCode returns the pre- hooks that run a program, which may change anything.
func (r Request) earlierCode() []Manifest {
	return slices.DeleteFunc(slices.Clone(r.Earlier), func(m Manifest) bool {
		return m.Object.GetKind() != kube.Jobs.Kind && m.Object.GetKind() != kube.Pods.Kind
	})
}
