package release

import (
	"cmp"
	"reflect"
	"slices"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// objectIndex finds objects in manifests, which may leave the release's namespace out.
type objectIndex struct {
	namespace string
	objects   map[kube.Ref]*kube.Object
}

func (r *Release) index(manifests []apply.Manifest) objectIndex {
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

// recorded returns an index of each applied revision.
func (j *job) recorded() []objectIndex {
	if j.indexes == nil {
		for _, revision := range j.request.Applied {
			j.indexes = append(j.indexes, j.index(revision.Objects))
		}
	}
	return j.indexes
}

// lastGood returns an object as the last good revision has it, or nil.
func (j *job) lastGood(ref kube.Ref) *kube.Object {
	if j.past.Good == nil {
		return nil
	}
	return j.recorded()[0].find(ref)
}

// leftByFailure reports whether a failed revision that still stands gave a workload another spec.
func (j *job) leftByFailure(ref kube.Ref) bool {
	if !rollout.IsWorkload(ref) || j.past.Good != nil && len(j.request.Applied) == 1 {
		return false
	}
	good := j.lastGood(ref)
	return slices.ContainsFunc(j.recorded(), func(revision objectIndex) bool {
		obj := revision.find(ref)
		return obj != nil && (good == nil || !reflect.DeepEqual(obj.Object["spec"], good.Object["spec"]))
	})
}
