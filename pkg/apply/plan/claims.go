package plan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// A StatefulSet's retention policy can delete its PersistentVolumeClaims (PVCs) in these two cases.
const (
	whenDeleted = "whenDeleted"
	whenScaled  = "whenScaled"
)

func deletesClaims(set *kube.Object, when string) bool {
	return set != nil && isStatefulSet(kube.RefOf(set)) && len(nested.Items(set.Object, "spec", "volumeClaimTemplates")) > 0 &&
		nested.Get[string](set.Object, "spec", "persistentVolumeClaimRetentionPolicy", when) == "Delete"
}

// usesClaim reports whether a Pod, or the pods of a workload, Job or CronJob, use the PVC.
func usesClaim(obj *kube.Object, claim kube.Ref) bool {
	return obj.GetNamespace() == claim.Namespace && slices.ContainsFunc(kube.ClaimsOf(obj), func(c kube.Claim) bool { return c.Covers(claim.Name) })
}

func claimsIn(namespace string) Query { return Query{Resource: kube.Claims, Namespace: namespace} }

// claimsOf returns the PVCs that have the names which a StatefulSet gives its own.
func (f *facts) claimsOf(set *kube.Object) List {
	templates := filter(kube.ClaimsOf(set), func(c kube.Claim) bool { return c.PerPod })
	if len(templates) == 0 {
		return List{}
	}
	list := f.list(claimsIn(set.GetNamespace()))
	list.Items = filter(list.Items, func(claim *kube.Object) bool {
		return slices.ContainsFunc(templates, func(c kube.Claim) bool { return c.Covers(claim.GetName()) })
	})
	return list
}

func hasSelectorLabels(set, claim *kube.Object) bool {
	for key, value := range nested.Get[map[string]any](set.Object, "spec", "selector", "matchLabels") {
		if nested.Get[any](claim.Object, "metadata", "labels", key) != value {
			return false
		}
	}
	return true
}

// planClaimsOf plans for the PVCs that a deleted StatefulSet made from its templates.
func (p *planner) planClaimsOf(set *Change) (*Change, []*Change) {
	list := p.claimsOf(set.Live)
	open := p.isOpen(set.id)
	if list.Err != nil && open && (p.DeleteData || !apierrors.IsForbidden(list.Err)) {
		return set.refused("its PersistentVolumeClaims cannot be listed: " + list.Err.Error()), nil
	}
	var changes []*Change
	var taken []string
	for _, claim := range list.Items {
		ref := kube.RefOf(claim)
		c := Change{id: changeID{ref: ref}, Ref: ref, Resource: kube.Claims, Live: claim}
		switch {
		case !hasSelectorLabels(set.Live, claim), p.past[ref] != nil, slices.ContainsFunc(p.desired, func(at located) bool { return at.ref == ref }):
		case deletesClaims(set.Live, whenDeleted):
			taken = append(taken, ref.Name)
		default:
			changes = append(changes, p.decide(c.id, func() *Change { return p.decideClaim(c, set.Ref) }))
		}
	}
	if len(taken) > 0 && open {
		set = set.noted("its own policy (whenDeleted: Delete) also deletes the PVCs " + strings.Join(taken, ", "))
	}
	return set, filter(changes, func(c *Change) bool { return c != nil })
}

func (p *planner) decideClaim(c Change, set kube.Ref) *Change {
	if owner := OwnerOf(c.Live); owner.Name != "" && owner != p.Owner {
		return c.kept("it now belongs to " + owner.String())
	}
	if hasKeepPolicy(c.Live) {
		return c.kept(keptByPolicy)
	}
	if reason := p.reasonToKeepData(c.Ref); reason != "" {
		return c.kept(reason)
	}
	return c.deleted("a PVC of " + set.String())
}

// noteClaims says which PVCs a StatefulSet's own policy deletes when it shrinks.
func (p *planner) noteClaims(c *Change) *Change {
	if !deletesClaims(c.Predicted, whenScaled) {
		return c
	}
	if gone := replicasOf(c.Live) - replicasOf(c.Predicted); gone > 0 {
		return c.noted(fmt.Sprintf("its own policy (whenScaled: Delete) deletes the PVCs of %d of its %d pods", gone, replicasOf(c.Live)))
	}
	return c
}

// rememberClaims reads the PVCs that an undo of these changes could delete through a retention policy. It has to
// know which of them were there before.
func (p *planner) rememberClaims(changes []*Change) {
	for _, c := range changes {
		if !isStatefulSet(c.Ref) || c.Desired == nil || !c.Writes() || p.previous != nil {
			continue
		}
		if slices.ContainsFunc([]*kube.Object{c.Live, c.Desired}, func(set *kube.Object) bool {
			return deletesClaims(set, whenDeleted) || deletesClaims(set, whenScaled)
		}) {
			p.list(claimsIn(c.Ref.Namespace))
		}
	}
}

// olderClaims names the PVCs of a StatefulSet, from the given number of pods on, that the failed run may not
// have made.
func (p *planner) olderClaims(set *kube.Object, fromPod int64) []string {
	now := p.claimsOf(set)
	if now.Err != nil {
		return []string{"that cannot be listed"}
	}
	before, known := p.undo.Failed.firstSeen.Lists[claimsIn(set.GetNamespace())]
	firstOrdinal := nested.Get[int64](set.Object, "spec", "ordinals", "start")
	var older []string
	for _, claim := range now.Items {
		name := claim.GetName()
		ordinal, _ := strconv.ParseInt(name[strings.LastIndex(name, "-")+1:], 10, 64)
		isNew := known && before.Err == nil && !slices.ContainsFunc(before.Items, func(old *kube.Object) bool { return old.GetUID() == claim.GetUID() })
		if !isNew && (fromPod == 0 || ordinal >= firstOrdinal+fromPod) {
			older = append(older, name)
		}
	}
	return older
}

// keepClaims changes what a return to an earlier revision wants, where PVCs cannot be changed back.
func (p *planner) keepClaims(c Change) Change {
	hold := func(reason string, path ...string) Change {
		c.Input.Desired = nested.With(c.Input.Desired, nested.Get[any](c.Live.Object, path...), path...)
		c.NotRestored = reason
		return *c.noted(reason)
	}
	switch {
	case c.Live == nil:
	case isClaim(c.Ref):
		if size := sizeOf(c.Live.Object); size.Cmp(sizeOf(c.Desired.Object)) > 0 {
			return hold(fmt.Sprintf("stays at %s, because a PVC cannot shrink", &size), "spec", "resources", "requests", "storage")
		}
	case p.undo != nil && deletesClaims(c.Desired, whenScaled) && replicasOf(c.Desired) < replicasOf(c.Live):
		if older := p.olderClaims(c.Live, replicasOf(c.Desired)); len(older) > 0 {
			const reason = "stays at %d replicas, because its policy (whenScaled: Delete) would delete the PVCs %s"
			return hold(fmt.Sprintf(reason, replicasOf(c.Live), words.Some(older)), "spec", "replicas")
		}
	}
	return c
}
