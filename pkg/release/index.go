package release

import (
	"cmp"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
)

// objectIndex finds objects in manifests, which may leave the release's namespace out.
type objectIndex struct {
	namespace string
	objects   map[kube.Ref]*kube.Object
}

func (r *Release) index(manifests []plan.Manifest) objectIndex {
	index := objectIndex{r.namespace, make(map[kube.Ref]*kube.Object, len(manifests))}
	for _, m := range manifests {
		index.objects[index.key(kube.RefOf(m.Object))] = m.Object
	}
	return index
}

// key has no group, because a few kinds have moved to another.
func (i objectIndex) key(ref kube.Ref) kube.Ref {
	return kube.Ref{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, i.namespace), Name: ref.Name}
}

// find returns nil for an object that the manifests do not have.
func (i objectIndex) find(ref kube.Ref) *kube.Object { return i.objects[i.key(ref)] }
