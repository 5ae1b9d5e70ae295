package plan

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/kube"
)

// Helm's ownership marks: one label and two annotations.
const (
	managedByLabel      = "app.kubernetes.io/managed-by"
	managedByHelm       = "Helm"
	releaseAnnotation   = "meta.helm.sh/release-name"
	namespaceAnnotation = "meta.helm.sh/release-namespace"
)

// ManagedSelector selects the objects that belong to any release.
const ManagedSelector = managedByLabel + "=" + managedByHelm

// Owner names a release.
type Owner struct {
	Name      string
	Namespace string
}

// OwnerOf returns the release that obj is marked as belonging to, or the zero Owner.
func OwnerOf(obj *kube.Object) Owner {
	return Owner{Name: kube.Annotation(obj, releaseAnnotation), Namespace: kube.Annotation(obj, namespaceAnnotation)}
}

func (o Owner) String() string { return fmt.Sprintf("release %q in namespace %q", o.Name, o.Namespace) }

func (o Owner) labels() map[string]string { return map[string]string{managedByLabel: managedByHelm} }

func (o Owner) annotations() map[string]string {
	return map[string]string{releaseAnnotation: o.Name, namespaceAnnotation: o.Namespace}
}

// hookOwnerOf returns the release whose hook has made obj, or the zero Owner. Helm leaves no such mark.
func hookOwnerOf(obj *kube.Object) Owner {
	namespace, name, _ := strings.Cut(kube.Annotation(obj, hookOwnerAnnotation), "/")
	return Owner{Name: name, Namespace: namespace}
}

// checkOwner decides whether the release may write a wanted object that exists.
func (p *planner) checkOwner(c Change) *Change {
	owner, before := OwnerOf(c.Live), p.past[c.Ref]
	c.Adopted = before == nil || before.wasFound(c.Live) || owner != p.Owner
	first, tried := p.tried[c.id]
	if tried {
		c.Adopted = first.Step.Change.Adopted // the marks may be from our own write, whose reply was lost
	}
	switch {
	case owner == p.Owner:
	case owner.Name == "" && p.causedByThisRun(c.Live):
		c.Adopted = false
	case tried && (first.Before == nil || OwnerOf(first.Before) != owner):
		return c.refused("someone else created or adopted it while this deploy ran; run it again to see who")
	case owner.Name == "" && before != nil && before.good:
		c.Adopted = false // it is ours, but someone replaced it and so removed the marks
	case owner.Name == "" && p.madeInAnotherRole(c.Live):
		c.Reason = "made by this release earlier"
	case !p.TakeOwnership && owner.Name != "":
		return c.refused(fmt.Sprintf("it belongs to %s; rename it, or adopt it with --take-ownership", owner))
	case !p.TakeOwnership:
		return c.refused("it exists and belongs to no release; rename it, or adopt it with --take-ownership")
	case owner.Name != "":
		c.Reason = "adopted from " + owner.String()
	default:
		c.Reason = "adopted"
	}
	return &c
}

// causedByThisRun reports whether a hook of this run has created an object, or a controller has created it because of
// one of the run's steps.
func (p *planner) causedByThisRun(live *kube.Object) bool {
	created := func(ref kube.Ref) bool {
		return slices.ContainsFunc([]role{roleObject, roleNamespace}, func(r role) bool {
			return p.tried[changeID{role: r, ref: ref}].Step.Verb == VerbCreate
		})
	}
	ref := kube.RefOf(live)
	return p.madeHook(live) || created(namespaceRef(ref.Namespace)) ||
		ref.Is("", "Endpoints") && created(kube.Ref{Kind: "Service", Namespace: ref.Namespace, Name: ref.Name}) ||
		slices.ContainsFunc(live.GetOwnerReferences(), func(owner metav1.OwnerReference) bool {
			return slices.ContainsFunc(p.journal, func(e Entry) bool { return e.After != nil && e.After.GetUID() == owner.UID })
		})
}

// madeInAnotherRole reports whether an object with no marks is there because of an earlier revision: as its hook,
// as its file in crds/, or as a part of its Namespace.
func (p *planner) madeInAnotherRole(live *kube.Object) bool {
	ref := kube.RefOf(live)
	switch {
	case hookOwnerOf(live).Name != "":
		return hookOwnerOf(live) == p.Owner
	case isHookObject(live):
		return p.recordedHooks()[ref] != nil
	case isCRD(ref):
		return slices.ContainsFunc(p.Applied, func(r Revision) bool { return slices.Contains(r.CRDFiles, ref.Name) })
	case ref.Is("", "ServiceAccount") && ref.Name == "default", ref.Is("", kube.ConfigMaps.Kind) && ref.Name == "kube-root-ca.crt":
		home := p.past[namespaceRef(ref.Namespace)]
		return home != nil && !home.adopted || p.past[ref] != nil && !p.past[ref].adopted
	}
	return false
}
