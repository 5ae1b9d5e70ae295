package plan

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// guardUndo removes from an undo what could destroy something. The error is a *Stop if all of it is too risky.
func (p *planner) guardUndo(all []*Change) ([]*Change, error) {
	for i, c := range all {
		all[i] = sparedJob(c)
	}
	if p.undo.isCleanUp() && p.previous == nil && p.isServing() {
		for i, c := range all {
			if c.Action == Delete && c.Hook == nil {
				all[i] = c.kept("the failed revision is serving")
			}
		}
	}
	if p.undo.Force || !p.undo.RollBack && !p.undo.RestoreAdopted {
		return all, nil
	}
	var reason string
	for i, c := range all {
		if c.id.role != roleObject || c.Desired == nil || !p.isOpen(c.id) {
			continue
		}
		risk, watch := p.undoRisk(c, all)
		reason = cmp.Or(reason, risk)
		if watch && c.Writes() {
			all[i] = c.withReadAgain() // a pod may start in the meantime
		}
	}
	if reason != "" {
		return nil, &Stop{reason + "; --rollback-on-failure undoes it anyway"}
	}
	return all, nil
}

// undoRisk says what harm could come from restoring an object, or "". With watch, that can change at any moment.
func (p *planner) undoRisk(c *Change, all []*Change) (risk string, watch bool) {
	const onClaim = "the new version of %s %s on a PersistentVolumeClaim, and the old one may not be able to read its data"
	if isCustom(c.Resource) && downgradesStorage(c) {
		return fmt.Sprintf(onClaim, c.Ref, "may have run"), false
	}
	if c.Predicted == nil || !rollout.IsWorkload(c.Ref) && !c.Ref.IsPod() {
		return "", false
	}
	// The new version has the same name, or is a workload that the undo deletes.
	for _, newer := range all {
		if newer.Live == nil || newer.id.role != roleObject || (newer != c || !c.Writes()) && (newer.Desired != nil || !rollout.IsWorkload(newer.Ref)) {
			continue
		}
		containers := otherImages(newer.Live, c.Predicted)
		if len(containers) == 0 || !writesClaimOf(newer.Live, c.Predicted) {
			continue
		}
		watch = true
		if state := p.newVersionState(newer.Live, containers); state != "" {
			return fmt.Sprintf(onClaim, c.Ref, state), true
		}
	}
	if len(p.undo.Journal.Programs(PhasePreHooks)) > 0 && p.oldPodsAreGone(c) {
		return fmt.Sprintf("a hook may have migrated the data of %s, and no pod of its old version is left", c.Ref), false
	}
	return "", watch
}

// otherImages maps each of newer's containers whose image older does not run to that image.
func otherImages(newer, older *kube.Object) map[string]string {
	images := map[string]string{}
	for _, container := range kube.Containers(newer) {
		images[nested.Get[string](container, "name")] = nested.Get[string](container, "image")
	}
	for _, container := range kube.Containers(older) {
		if name := nested.Get[string](container, "name"); images[name] == nested.Get[string](container, "image") {
			delete(images, name)
		}
	}
	return images
}

// writesClaimOf reports whether the pods of writer can write to a PersistentVolumeClaim that the pods of reader use.
func writesClaimOf(writer, reader *kube.Object) bool {
	return writer.GetNamespace() == reader.GetNamespace() && slices.ContainsFunc(kube.ClaimsOf(writer), func(written kube.Claim) bool {
		return written.Written && slices.ContainsFunc(kube.ClaimsOf(reader), func(read kube.Claim) bool {
			return written.Name == read.Name || written.Covers(read.Name) || read.Covers(written.Name)
		})
	})
}

// newVersionState says whether the given containers of a workload have run or may still start. It is "" only on
// evidence that they have not and cannot.
func (p *planner) newVersionState(workload *kube.Object, containers map[string]string) string {
	const ran, mayStart = "has run", "may still start"
	pods := p.podsOf(workload)
	if pods.Err != nil {
		return "may have run"
	}
	verdict := p.undo.Journal.verdict()
	pullHasFailed := verdict != nil && verdict.Reason == rollout.ImagePull && verdict.Ref == kube.RefOf(workload)
	state, blocked := "", false
	for _, pod := range pods.Items {
		switch {
		case !isNewPod(pod, workload, containers):
		case slices.ContainsFunc(containerStatuses(pod), func(status map[string]any) bool {
			return containers[nested.Get[string](status, "name")] != "" && hasStarted(status)
		}):
			return ran
		case cannotStart(pod, containers, pullHasFailed):
			blocked = true
		case !podHasEnded(pod):
			state = mayStart
		}
	}
	// With no new pod so far, the controller is about to create one, unless the spec prevents that.
	progress := rollout.Report(workload)
	held := progress.IsWorkload() && (progress.Budget.Replicas == 0 || progress.State == rollout.Held)
	if state == "" && !blocked && !held {
		return mayStart
	}
	return state
}

// isNewPod reports whether a pod is of a workload's present template. If admission has rewritten the images so that
// no pod is recognised, the new version counts as one that may still start.
func isNewPod(pod, workload *kube.Object, containers map[string]string) bool {
	if slices.ContainsFunc(kube.Containers(pod), func(container map[string]any) bool {
		return containers[nested.Get[string](container, "name")] == nested.Get[string](container, "image")
	}) {
		return true
	}
	revision := nested.Get[string](workload.Object, "status", "updateRevision")
	return isObserved(workload) && revision != "" && pod.GetLabels()["controller-revision-hash"] == revision
}

func hasStarted(status map[string]any) bool {
	return nested.Get[any](status, "state", "running") != nil || nested.Get[any](status, "state", "terminated") != nil ||
		nested.Get[any](status, "lastState", "terminated") != nil || nested.Get[int64](status, "restartCount") > 0
}

// cannotStart reports whether each of the containers has an image that can never be pulled, or comes after such an init
// container.
func cannotStart(pod *kube.Object, containers map[string]string, pullHasFailed bool) bool {
	lacksImage := func(status map[string]any) bool {
		waiting := nested.Get[map[string]any](status, "state", "waiting")
		switch nested.Get[string](waiting, "reason") {
		case "InvalidImageName", "ErrImageNeverPull":
			return true
		case "ErrImagePull", "ImagePullBackOff":
			return pullHasFailed || words.Mentions(nested.Get[string](waiting, "message"), "not found", "manifest unknown", "denied", "unauthorized")
		}
		return false
	}
	statuses, initCount := containerStatuses(pod), len(nested.Items(pod.Object, "status", "initContainerStatuses"))
	for i, status := range statuses {
		if lacksImage(status) && i < initCount {
			return true
		}
		if !lacksImage(status) && containers[nested.Get[string](status, "name")] != "" {
			return false
		}
	}
	return len(statuses) > 0
}

// oldPodsAreGone reports whether an undo would start a version of a workload that no longer serves anywhere.
func (p *planner) oldPodsAreGone(c *Change) bool {
	if first, written := p.failedWrites[c.id]; written && (first.Before == nil || replicasOf(first.Before) == 0) {
		return false
	}
	switch effect, _ := c.Effect(); {
	case !c.Writes() || !rollout.IsWorkload(c.Ref):
		return false
	case c.Live == nil:
		return p.failedWrites[c.id].Step.Verb == VerbDelete
	case c.Action == Update && !effect.Template:
		return false
	}
	pods := rollout.Report(c.Live).Pods
	return pods.Old == 0 && (isObserved(c.Live) || pods.Available() == 0)
}

// downgradesStorage reports whether an undo changes the version of a custom resource that asks for volumes. Its
// operator may have started the new version on them, and only the operator knows.
func downgradesStorage(c *Change) bool {
	if c.Action != Update || isCRD(c.Ref) || !slices.ContainsFunc(c.Fields, func(f merge.Field) bool {
		name := f.Path[strings.LastIndex(f.Path, ".")+1:]
		return changesValue(f) && strings.HasPrefix(f.Path, "spec.") && (name == "tag" || words.Mentions(name, "image", "version")) && !words.Mentions(name, "pull")
	}) {
		return false
	}
	spec, _ := json.Marshal(c.Live.Object["spec"]) // decoded JSON always encodes
	return words.Mentions(string(spec), `"storage":`, `"persistence":`, `"volume":`, "volumeClaim", "storageClass")
}
