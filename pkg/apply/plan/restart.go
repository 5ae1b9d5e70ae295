package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// restartAnnotation on a workload overrides Options.RestartOnChange with "true" or "false".
const restartAnnotation = "kubectl-release/restart-on-change"

func restartMarkOf(workload *kube.Object) any {
	return nested.Get[any](workload.Object, "spec", "template", "metadata", "annotations", merge.RestartMark)
}

// restartReaders replaces the pods that read a changed ConfigMap or Secret, where that is wanted. The mark that does it
// is in no manifest, so later deploys leave it alone.
func (p *planner) restartReaders(changes []*Change) []*Change {
	if p.Goal != ToDeploy && p.Goal != ToRollBack {
		return changes
	}
	changed := map[kube.Ref]bool{}
	for _, c := range changes {
		changed[c.Ref] = c.ChangesData() || p.changedByFailure(c.Ref)
	}
	for i, c := range changes {
		if !rollout.IsWorkload(c.Ref) || !p.isOpen(c.id) || c.Live == nil || c.Merge == nil || c.Problem != "" || c.Action == Keep {
			continue
		}
		if p.undo != nil {
			// With its earlier mark, a Deployment returns to the ReplicaSet whose pods still have the old configuration.
			if first := p.failedWrites[c.id]; first.Before != nil && !reflect.DeepEqual(restartMarkOf(first.Before), restartMarkOf(c.Live)) {
				changes[i] = c.withRestartMark(restartMarkOf(first.Before), "restored")
			}
			continue
		}
		if read := staleConfig(c, changed); len(read) > 0 && p.restartsOnChange(c.Desired) {
			changes[i] = c.withRestartMark(fmt.Sprint("revision ", p.Revision), "restarts the pods that read "+words.Some(read))
		}
	}
	return changes
}

func (p *planner) restartsOnChange(workload *kube.Object) bool {
	if choice := kube.Annotation(workload, restartAnnotation); choice != "" {
		return strings.EqualFold(choice, "true")
	}
	return p.RestartOnChange
}

// changedByFailure reports whether a failed revision that was not undone gave a ConfigMap or a Secret other data. It
// may have ended before the restart.
func (p *planner) changedByFailure(ref kube.Ref) bool {
	before := p.past[ref]
	return isConfig(ref) && before != nil && before.good && before.differsIn("data", "stringData", "binaryData")
}

func isConfig(ref kube.Ref) bool {
	return ref.Is("", kube.ConfigMaps.Kind) || ref.Is("", kube.Secrets.Kind)
}

// ChangesData reports whether a change gives a ConfigMap or a Secret that exists other data.
func (c *Change) ChangesData() bool {
	return c.Live != nil && c.Desired != nil && c.Writes() && isConfig(c.Ref) &&
		slices.ContainsFunc(c.Fields, func(f merge.Field) bool { return changesValue(f) && !strings.HasPrefix(f.Path, "metadata") })
}

// NotRestarted maps each workload whose pods keep running to the changed ConfigMaps and Secrets that they read.
func (p *Plan) NotRestarted() map[kube.Ref][]kube.Ref {
	changed := map[kube.Ref]bool{}
	for _, c := range p.Filter((*Change).ChangesData) {
		changed[c.Ref] = true
	}
	stale := map[kube.Ref][]kube.Ref{}
	for _, c := range p.Changes {
		if len(changed) == 0 || c.Live == nil || c.Desired == nil || !rollout.IsWorkload(c.Ref) {
			continue
		}
		if read := staleConfig(c, changed); len(read) > 0 {
			stale[c.Ref] = read
		}
	}
	return stale
}

// staleConfig returns the changed objects that a workload's pods read, unless those pods are replaced anyway.
func staleConfig(c *Change, changed map[kube.Ref]bool) []kube.Ref {
	read := filter(kube.ConfigOf(c.Live), func(ref kube.Ref) bool { return changed[ref] })
	if len(read) == 0 {
		return nil
	}
	if effect, _ := c.Effect(); effect.Template || c.withPodsBefore() == nil || replicasOf(c.Live) == 0 {
		return nil
	}
	slices.SortFunc(read, kube.Ref.Compare)
	return slices.Compact(read)
}
