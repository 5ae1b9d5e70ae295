package plan

import (
	"slices"

	"example.com/kubectl-release/pkg/apply/merge"
)

// ruleReplaced is the Rule of a field that a patch would have left as it is.
const ruleReplaced = "force-replace"

// replacedFields gives each field that a replace changes its cause: that of the three-way merge if the merge changes
// the field too, and otherwise the replace itself.
func replacedFields(changed, merged []merge.Field) []merge.Field {
	for i, f := range changed {
		overlapping := filter(merged, f.Overlaps)
		if at := slices.IndexFunc(overlapping, changesValue); at >= 0 {
			same := overlapping[at]
			f.Rule, f.Cause, f.Manager, f.At = same.Rule, same.Cause, same.Manager, same.At
			if same.Action == merge.Revert {
				f.Action = merge.Revert
			}
		} else {
			f.Rule, f.Cause = ruleReplaced, "--force-replace drops what was set outside the release"
			if at := slices.IndexFunc(overlapping, func(kept merge.Field) bool { return kept.Manager != "" }); at >= 0 {
				f.Manager, f.At = overlapping[at].Manager, overlapping[at].At
				f.Cause = "--force-replace drops an edit by " + f.Manager
			}
		}
		changed[i] = f
	}
	return changed
}
