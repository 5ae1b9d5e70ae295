package plan

import (
	"cmp"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// Effect says what a change does to a workload's pods. It is false for other kinds and for deletions.
func (c *Change) Effect() (rollout.Effect, bool) {
	switch {
	case c.Desired == nil || c.Predicted == nil:
		return rollout.Effect{}, false
	case !c.Writes():
		return rollout.Replaces(c.Live, c.Live)
	}
	return rollout.Replaces(c.withPodsBefore(), c.Predicted)
}

// withPodsBefore returns the live object, or nil if its pods go with it.
func (c *Change) withPodsBefore() *kube.Object {
	if c.Action == Recreate && !isStatefulSet(c.Ref) {
		return nil
	}
	return c.Live
}

// ChangesData reports whether a change gives a ConfigMap or a Secret that exists other data.
func (c *Change) ChangesData() bool {
	return c.Live != nil && c.Desired != nil && c.Writes() && (c.Ref.Is("", kube.ConfigMaps.Kind) || c.Ref.Is("", kube.Secrets.Kind)) &&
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
		for _, ref := range configOf(c.Live) {
			if !changed[ref] || slices.Contains(stale[c.Ref], ref) {
				continue
			}
			if effect, _ := c.Effect(); !effect.Template && c.Action != Recreate && replicasOf(c.Live) > 0 {
				stale[c.Ref] = append(stale[c.Ref], ref)
			}
		}
	}
	return stale
}

// configOf lists the ConfigMaps and Secrets that a workload's pods read.
func configOf(workload *kube.Object) []kube.Ref {
	var refs []kube.Ref
	read := func(source map[string]any, configMapKey, secretKey string) {
		secret := nested.Get[map[string]any](source, secretKey)
		for kind, name := range map[string]string{
			kube.ConfigMaps.Kind: nested.Get[string](source, configMapKey, "name"),
			kube.Secrets.Kind:    cmp.Or(nested.Get[string](secret, "name"), nested.Get[string](secret, "secretName")),
		} {
			if name != "" {
				refs = append(refs, kube.Ref{Kind: kind, Namespace: workload.GetNamespace(), Name: name})
			}
		}
	}
	for _, volume := range nested.Items(kube.PodSpec(workload), "volumes") {
		for _, source := range append(nested.Items(volume, "projected", "sources"), volume) {
			read(source, "configMap", "secret")
		}
	}
	for _, container := range kube.Containers(workload) {
		for _, source := range nested.Items(container, "envFrom") {
			read(source, "configMapRef", "secretRef")
		}
		for _, variable := range nested.Items(container, "env") {
			read(nested.Get[map[string]any](variable, "valueFrom"), "configMapKeyRef", "secretKeyRef")
		}
	}
	return refs
}

// Targets returns what the wait for the rollout watches, as the journal has left it.
func (p *Plan) Targets(journal Journal) []rollout.Target {
	first, latest := journal.firstWrites(), journal.latest()
	var targets []rollout.Target
	for _, c := range p.Changes {
		current := cmp.Or(latest[c.Ref], c.Live)
		if c.Desired == nil || current == nil || c.FromCRDs {
			continue
		}
		target := rollout.Target{Resource: c.Resource, Object: current, Desired: c.Desired}
		effect, _ := rollout.Replaces(current, current)
		write, written := first[c.id]
		if written {
			target.Before, target.Created = write.Before, write.Before == nil
			effect, _ = rollout.Replaces(write.Step.Change.withPodsBefore(), current)
		}
		switch {
		case p.request.Wait == WaitForAll, p.request.WaitForJobs && c.Ref.IsJob():
			target.Blocking = true
		case p.request.Wait == WaitForHooks:
		case isCRD(c.Ref):
			target.Blocking = written // the next command in a script may use its kind
		default:
			target.Blocking = effect.Starts || c.leftByFailure
		}
		targets = append(targets, target)
	}
	return targets
}

// DeletesStuckPods reports whether a StatefulSet may have unready pods of a failed revision, which its controller
// would wait for for ever.
func (p *Plan) DeletesStuckPods() bool {
	request := p.request
	return request.undo != nil || request.Goal == ToRollBack || request.Goal == ToUndoRollouts ||
		request.Goal == ToDeploy && slices.ContainsFunc(request.Applied, func(r Revision) bool { return r.Failed })
}

// WaitsForJobs reports whether the wait for the rollout lasts until the release's Jobs are complete.
func (p *Plan) WaitsForJobs() bool { return p.request.WaitForJobs }
