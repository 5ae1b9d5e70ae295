package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// movedKinds are the kinds that left the "extensions" group. An old record with that group refers to the same object in
// its new group.
var movedKinds = map[string]string{
	"Deployment": "apps", "DaemonSet": "apps", "ReplicaSet": "apps",
	"Ingress": "networking.k8s.io", "NetworkPolicy": "networking.k8s.io",
}

// located is a manifest with its place in the cluster.
type located struct {
	Manifest
	ref      kube.Ref
	resource kube.Resource
	served   bool   // the cluster may hold it now, so it is worth reading
	problem  string // why it has no place
	scalable bool   // it is a custom resource that is about to change, and has a scale subresource
}

// locator finds the place of manifests, from discovery and from the CRDs that the plan will create.
type locator struct {
	kinds     Kinds
	namespace string
	coming    map[schema.GroupVersionKind]kube.Resource
	// definitions holds the CRD of each kind in coming.
	definitions map[schema.GroupVersionKind]*kube.Object
}

func newLocator(kinds Kinds, namespace string, manifests ...[]Manifest) locator {
	l := locator{kinds, namespace, map[schema.GroupVersionKind]kube.Resource{}, map[schema.GroupVersionKind]*kube.Object{}}
	for _, m := range slices.Concat(manifests...) {
		if isCRD(kube.RefOf(m.Object)) {
			for _, res := range ResourcesOf(m.Object) {
				l.coming[res.GVK()], l.definitions[res.GVK()] = res, m.Object
			}
		}
	}
	return l
}

// LocateRecorded returns where an object from a record is now, even if its version is no longer served.
func LocateRecorded(kinds Kinds, obj *kube.Object) (res kube.Resource, served bool) {
	at := newLocator(kinds, "").place(Manifest{Object: obj}, true)
	return at.resource, at.served
}

// place finds where m belongs. A recorded manifest may name a version that is no longer served; it then stands
// for the same object in a version that is.
func (l locator) place(m Manifest, recorded bool) located {
	gvk := m.Object.GroupVersionKind()
	res, served := l.kinds.Resource(gvk)
	found := served
	if !found {
		res, found = l.coming[gvk]
	}
	kind := gvk.GroupKind()
	if kind.Group == "extensions" {
		kind.Group = cmp.Or(movedKinds[kind.Kind], kind.Group)
	}
	preferred, kindServed := l.kinds.Preferred(kind)
	if !served && recorded && kindServed {
		res, served, found = preferred, true, true
	}
	if !found {
		res = kube.Resource{Group: gvk.Group, Version: gvk.Version, Kind: gvk.Kind, Namespaced: true}
	}
	at := located{Manifest: Manifest{l.settle(m.Object, res), m.Source}, resource: res, served: served || found && kindServed}
	at.ref = kube.RefOf(at.Object)
	if !found {
		at.problem = l.whyUnknown(gvk, preferred)
	}
	return at
}

// settle gives obj the version and the namespace that the resource requires.
func (l locator) settle(obj *kube.Object, res kube.Resource) *kube.Object {
	fields := nested.With(obj.Object, res.APIVersion(), "apiVersion")
	settled := &kube.Object{Object: nested.With(fields, cmp.Or(obj.GetNamespace(), l.namespace), "metadata", "namespace")}
	if !res.Namespaced {
		settled.SetNamespace("")
	}
	return settled
}

func (l locator) whyUnknown(gvk schema.GroupVersionKind, preferred kube.Resource) string {
	switch {
	case gvk.Kind == "" || gvk.Version == "":
		return "apiVersion and kind must both be set"
	case l.kinds.Down(gvk.Group):
		return fmt.Sprintf("the API %s is registered but does not answer; see 'kubectl get apiservices'", gvk.GroupVersion())
	case preferred.Kind != "":
		return fmt.Sprintf("the cluster does not serve %s in %s; use %s", gvk.Kind, gvk.GroupVersion(), preferred.APIVersion())
	}
	return fmt.Sprintf("the cluster has no kind %s in %s; install its CRD first, or check the spelling", gvk.Kind, gvk.GroupVersion())
}

// placeDesired places the wanted objects. Of two with one identity the last wins, and the notices say so.
func (l locator) placeDesired(manifests []Manifest, recorded bool) (placed []located, notices []string) {
	index := make(map[kube.Ref]int, len(manifests))
	for _, m := range manifests {
		at := l.place(m, recorded)
		if at.problem == "" {
			at.problem = nameProblem(at.ref)
		}
		at.served = at.served && at.problem == ""
		if i, twice := index[at.ref]; twice && at.ref.Name != "" {
			notices = append(notices, fmt.Sprintf("%s is rendered twice, by %s and by %s; the last one is used", at.ref, placed[i].Source, at.Source))
			placed[i] = at
			continue
		}
		index[at.ref] = len(placed)
		placed = append(placed, at)
	}
	return placed, notices
}

func nameProblem(ref kube.Ref) string {
	if ref.Name == "" {
		return "metadata.name must be a string that is not empty; generateName works only in hooks"
	}
	if faults := slices.Concat(content.IsPathSegmentName(ref.Name), content.IsPathSegmentName(ref.Namespace)); len(faults) > 0 {
		return "its name or namespace " + strings.Join(faults, " and ")
	}
	return ""
}
