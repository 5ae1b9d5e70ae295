package apply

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
	after := cmp.Or(c.Result, c.Predicted)
	if c.Desired == nil || after == nil || !rollout.IsWorkload(c.Ref) {
		return rollout.Effect{}, false
	}
	before := c.Live
	if c.Action == Recreate && !isStatefulSet(c.Ref) {
		before = nil // its pods go with it
	}
	if !c.Writes() {
		after = before
	}
	return rollout.Replaces(before, after)
}

// ChangesData reports whether a change gives a ConfigMap or a Secret that exists other data.
func (c *Change) ChangesData() bool {
	return c.Live != nil && c.Desired != nil && c.Writes() && (c.Ref.Is("", kube.ConfigMaps.Kind) || c.Ref.Is("", kube.Secrets.Kind)) &&
		slices.ContainsFunc(c.Fields, func(f merge.Field) bool { return f.Action != merge.Keep && !strings.HasPrefix(f.Path, "metadata") })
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
			if effect, _ := c.Effect(); !effect.Template && c.Action != Recreate && nested.Get[any](c.Live.Object, "spec", "replicas") != int64(0) {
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
	pod := nested.Get[map[string]any](workload.Object, "spec", "template", "spec")
	for _, volume := range nested.Items(pod, "volumes") {
		for _, source := range append(nested.Items(volume, "projected", "sources"), volume) {
			read(source, "configMap", "secret")
		}
	}
	for _, container := range append(nested.Items(pod, "initContainers"), nested.Items(pod, "containers")...) {
		for _, source := range nested.Items(container, "envFrom") {
			read(source, "configMapRef", "secretRef")
		}
		for _, variable := range nested.Items(container, "env") {
			read(nested.Get[map[string]any](variable, "valueFrom"), "configMapKeyRef", "secretKeyRef")
		}
	}
	return refs
}
