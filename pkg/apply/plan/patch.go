package plan

import (
	"encoding/json"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// overlay returns live with the fields of a manifest merged over it.
func overlay(live, manifest *kube.Object) (*kube.Object, error) {
	patch, err := json.Marshal(merge.WithEmptyEntries(manifest.Object))
	if err != nil {
		return nil, err
	}
	return patched(live, patch)
}

// reapplyDifference changes in live what differs between from and to, and leaves the rest as it is.
func reapplyDifference(live, from, to *kube.Object) (*kube.Object, error) {
	patch, err := kube.MergePatch(contentOf(from), contentOf(to))
	if err != nil {
		return nil, err
	}
	return patched(live, patch)
}

func patched(live *kube.Object, mergePatch []byte) (*kube.Object, error) {
	data, err := live.MarshalJSON()
	if err != nil {
		return nil, err
	}
	if data, err = jsonpatch.MergePatch(data, mergePatch); err != nil {
		return nil, err
	}
	result := &kube.Object{}
	return result, result.UnmarshalJSON(data)
}
