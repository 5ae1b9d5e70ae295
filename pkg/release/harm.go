package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

const (
	harmOnClaim   = "the new version of %s has run on a persistent claim, and the old one may not be able to read its data"
	harmAfterHook = "a hook may have migrated the data of %s, and no pod of its old version is left"
)

// whyNotUndo says why going back would not help, or could do harm that only the user may risk. Otherwise it is "".
func (j *job) whyNotUndo(ctx context.Context, cause error) string {
	var culprit kube.Ref
	if failure, ok := errors.AsType[*rollout.Failure](cause); ok {
		if failure.Superseded() {
			return "that would overwrite someone else's change"
		}
		culprit = failure.Ref
	}
	if j.opts.Undo == UndoAlways {
		return ""
	}
	if _, ok := errors.AsType[pruneError](cause); ok {
		return "the new revision runs, and only a deletion failed; the next deploy tries that again"
	}
	if j.outcome == nil {
		var err error
		if j.outcome, err = rollout.Look(ctx, j.client, j.targets()); err != nil {
			return fmt.Sprintf("it is not known whether that is safe: %v", err)
		}
	}
	const anyway = "; --rollback-on-failure undoes it anyway"
	ranOnClaim, oldPodsGone := j.outcome.RanOnClaim(), j.outcome.OldPodsGone()
	if reason := j.harmOfRenamingBack(ranOnClaim); reason != "" {
		return reason + anyway
	}
	for _, c := range j.plan.Changes {
		if c.Live == nil || c.Desired == nil || j.past.Good == nil && !c.Adopted {
			continue // it has no earlier state to go back to
		}
		// An earlier failed revision that still stands may have done the harm before this one began.
		standing := j.leftByFailure(c.Ref)
		wasDown := c.Ref == culprit && rollout.Report(c.Live).State != rollout.Ready
		switch {
		case j.downgradesOnClaim(c, slices.Contains(ranOnClaim, c.Ref), standing):
			return fmt.Sprintf(harmOnClaim, c.Ref) + anyway
		case j.ranPreJob && (slices.Contains(oldPodsGone, c.Ref) || standing && wasDown && rollout.Report(c.Live).Pods.Available() == 0):
			return fmt.Sprintf(harmAfterHook, c.Ref) + anyway
		case wasDown && !c.Writes() && !standing:
			return fmt.Sprintf("this deploy did not touch %s, which was not ready before it either", c.Ref)
		}
	}
	return ""
}

// harmOfRenamingBack looks for the same harm where the new version of a workload has another name or kind.
func (j *job) harmOfRenamingBack(ranOnClaim []kube.Ref) string {
	dropped := j.plan.Filter(func(c *apply.Change) bool {
		return rollout.IsWorkload(c.Ref) && c.Desired == nil && j.lastGood(c.Ref) != nil
	})
	added := j.plan.Filter(func(c *apply.Change) bool {
		return rollout.IsWorkload(c.Ref) && c.Desired != nil && c.Current() != nil && j.lastGood(c.Ref) == nil
	})
	for _, old := range dropped {
		for _, c := range added {
			switch {
			case slices.Contains(ranOnClaim, c.Ref) && shareClaim(old.Live, c.Desired) && otherImages(old.Live, c.Desired):
				return fmt.Sprintf(harmOnClaim, old.Ref)
			case j.ranPreJob && old.Action == apply.Delete && old.Done && rollout.Report(old.Live).Pods.Available() > 0:
				return fmt.Sprintf(harmAfterHook, old.Ref)
			}
		}
	}
	return ""
}

func shareClaim(a, b *kube.Object) bool {
	return a.GetNamespace() == b.GetNamespace() && slices.ContainsFunc(claimNames(a), func(name string) bool { return slices.Contains(claimNames(b), name) })
}

// claimNames returns the claims of a workload's first pod.
func claimNames(workload *kube.Object) []string {
	var names []string
	for _, template := range nested.Items(workload.Object, "spec", "volumeClaimTemplates") {
		names = append(names, nested.Get[string](template, "metadata", "name")+"-"+workload.GetName()+"-0")
	}
	for _, volume := range podList(workload, "volumes") {
		if name := nested.Get[string](volume, "persistentVolumeClaim", "claimName"); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// downgradesOnClaim reports whether an undo would start older images on data that newer ones may have written.
func (j *job) downgradesOnClaim(c *apply.Change, ranOnClaim, standing bool) bool {
	good := j.lastGood(c.Ref)
	if !standing || good == nil {
		return ranOnClaim && otherImages(c.Live, c.Desired)
	}
	return ranOnClaim && otherImages(good, c.Desired) || len(claimNames(c.Live)) > 0 && otherImages(c.Live, good)
}

// otherImages reports whether one of b's containers is missing from a, or has another image there. So a may be
// live, and hold containers that others have added.
func otherImages(a, b *kube.Object) bool {
	containers := func(workload *kube.Object) []map[string]any {
		return slices.Concat(podList(workload, "initContainers"), podList(workload, "containers"))
	}
	return slices.ContainsFunc(containers(b), func(container map[string]any) bool {
		return !slices.ContainsFunc(containers(a), func(other map[string]any) bool {
			return other["name"] == container["name"] && other["image"] == container["image"]
		})
	})
}

func podList(workload *kube.Object, name string) []map[string]any {
	return nested.Items(workload.Object, "spec", "template", "spec", name)
}
