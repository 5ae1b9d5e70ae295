package release

import (
	"slices"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// unpruned returns the failed revisions that the history limit must keep: each is the newest to list an object
// that may still be live. Only a success prunes, and it deletes only what a record lists.
func (op *operation) unpruned() []int {
	if op.record.Info.Status == history.Deployed {
		return nil
	}
	listed := map[kube.Ref]bool{}
	addsObjects := func(manifests []plan.Manifest) bool {
		before := len(listed)
		for _, m := range manifests {
			listed[kube.RefOf(m.Object)] = true
		}
		return len(listed) > before
	}
	addsObjects(op.request.Desired)
	if op.past.Good != nil {
		addsObjects(op.request.Applied[0].Objects)
	}
	var versions []int
	for i, revision := range slices.Backward(op.request.Applied) {
		version := op.record.Version - 1 // an undo also knows the revision that it follows
		if i < len(op.past.Records) {
			version = op.past.Records[i].Version
		}
		if addsObjects(revision.Objects) {
			versions = append(versions, version)
		}
	}
	return versions
}
