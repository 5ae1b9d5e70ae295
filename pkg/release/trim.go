package release

import (
	"slices"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// unpruned returns the failed revisions that the history limit must spare: each is the newest to list an object
// that may still be live. Only a success prunes, and it deletes only what a record lists.
func (j *job) unpruned() []int {
	if j.record.Info.Status == history.Deployed {
		return nil
	}
	listed := map[kube.Ref]bool{}
	addsObjects := func(manifests []apply.Manifest) bool {
		before := len(listed)
		for _, m := range manifests {
			listed[kube.RefOf(m.Object)] = true
		}
		return len(listed) > before
	}
	addsObjects(j.request.Desired)
	if j.past.Good != nil {
		addsObjects(j.request.Applied[0].Objects)
	}
	var versions []int
	for i, revision := range slices.Backward(j.request.Applied) {
		version := j.record.Version - 1 // an undo also knows the revision that it follows
		if i < len(j.past.Records) {
			version = j.past.Records[i].Version
		}
		if addsObjects(revision.Objects) {
			versions = append(versions, version)
		}
	}
	return versions
}
