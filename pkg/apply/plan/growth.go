package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// The server allows no change to a StatefulSet's volumeClaimTemplates. To grow its volumes, a plan expands each
// PersistentVolumeClaim (PVC) and then creates the StatefulSet again, with its pods left running. In that order, the
// next deploy can finish either step.

// sizeOf returns the storage that a PVC or a volumeClaimTemplate asks for.
func sizeOf(claim map[string]any) resource.Quantity {
	size, _ := resource.ParseQuantity(fmt.Sprint(nested.Get[any](claim, "spec", "resources", "requests", "storage"))) // zero if there is none
	return size
}

func withSize(claim map[string]any, size resource.Quantity) map[string]any {
	return nested.With(claim, size.String(), "spec", "resources", "requests", "storage")
}

// templateSizes returns the size of each of a StatefulSet's volumeClaimTemplates, by its name.
func templateSizes(set map[string]any) map[string]resource.Quantity {
	sizes := map[string]resource.Quantity{}
	for _, template := range nested.Items(set, "spec", "volumeClaimTemplates") {
		sizes[nested.Get[string](template, "metadata", "name")] = sizeOf(template)
	}
	return sizes
}

func withTemplateSizes(set map[string]any, sizes map[string]resource.Quantity) map[string]any {
	var templates []any
	for _, template := range nested.Items(set, "spec", "volumeClaimTemplates") {
		if size, given := sizes[nested.Get[string](template, "metadata", "name")]; given {
			template = withSize(template, size)
		}
		templates = append(templates, template)
	}
	return nested.With(set, templates, "spec", "volumeClaimTemplates")
}

// resizeTemplates notes which volumeClaimTemplates grow, and keeps or refuses those that would shrink.
func (p *planner) resizeTemplates(c Change) (_ Change, problem string) {
	if c.Live == nil || !isStatefulSet(c.Ref) {
		return c, ""
	}
	var recorded map[string]resource.Quantity
	if before := p.past[c.Ref]; before != nil && before.good {
		recorded = templateSizes(before.versions[0])
	}
	live, wanted := templateSizes(c.Live.Object), templateSizes(c.Desired.Object)
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		size, now := wanted[name], live[name]
		switch {
		case now.IsZero() || size.IsZero() || size.Equal(now):
		case size.Cmp(now) > 0:
			c.grown = append(c.grown, name)
		case p.recreate[c.Ref] && p.undo == nil: // the user wants the smaller template, for PVCs that are created later
		case p.Goal.restores(), size.Equal(recorded[name]): // as after an undo, which has kept the larger size
			c.Input.Desired = withTemplateSizes(c.Input.Desired, map[string]resource.Quantity{name: now})
			c.NotRestored = fmt.Sprintf("its volumes %q stay at %s, because a PVC cannot shrink", name, &now)
			c = *c.noted(c.NotRestored)
		default:
			problem = fmt.Sprintf("its volumes %q have %s, and a PVC cannot shrink to %s; keep the size at %[2]s or more", name, &now, &size)
		}
	}
	return c, problem
}

// onlyGrows reports whether larger volumes are all that keeps a StatefulSet from being patched.
func (c Change) onlyGrows() bool {
	if len(c.grown) == 0 {
		return false
	}
	c.Input.Desired = withTemplateSizes(c.Input.Desired, templateSizes(c.Live.Object))
	result, err := merge.Merge(c.Input)
	return err == nil && !slices.ContainsFunc(result.Fields, func(f merge.Field) bool {
		return changesValue(f) && slices.ContainsFunc([]string{"volumeClaimTemplates", "selector", "serviceName", "podManagementPolicy"}, func(immutable string) bool {
			return strings.HasPrefix(f.Path, "spec."+immutable)
		})
	})
}

// withGrownClaims puts the changes to a StatefulSet's PVCs before its own.
func (p *planner) withGrownClaims(changes []*Change) []*Change {
	var all []*Change
	for _, set := range changes {
		if len(set.grown) == 0 || set.Action != Recreate || set.Problem != "" {
			all = append(all, set)
			continue
		}
		claims := p.claimsOf(set.Live)
		if claims.Err != nil && p.isOpen(set.id) {
			set = set.refused("its PersistentVolumeClaims must be expanded, but cannot be listed: " + claims.Err.Error())
		}
		for _, claim := range claims.Items {
			ref := kube.RefOf(claim)
			if !slices.ContainsFunc(p.desired, func(at located) bool { return at.ref == ref }) {
				all = append(all, p.decide(changeID{ref: ref}, func() *Change { return p.decideGrowth(claim, set) }))
			}
		}
		all = append(all, set)
	}
	return filter(all, func(c *Change) bool { return c != nil })
}

func (p *planner) decideGrowth(claim *kube.Object, set *Change) *Change {
	ref := kube.RefOf(claim)
	for _, name := range set.grown {
		size := templateSizes(set.Desired.Object)[name]
		if !kube.TemplateClaim(name, set.Ref.Name).Covers(ref.Name) || size.Cmp(sizeOf(claim.Object)) <= 0 || claim.GetDeletionTimestamp() != nil {
			continue
		}
		c := Change{
			id: changeID{ref: ref}, Ref: ref, Resource: kube.Claims, Source: set.Source, Live: claim, position: position{level: set.position.level},
			Desired: &kube.Object{Object: withSize(claim.Object, size)}, Reason: "grows with " + set.Ref.String(), grown: []string{name},
		}
		if owner := OwnerOf(claim); owner.Name != "" && owner != p.Owner {
			return c.patchedTo(c.Desired).refused("it must be expanded, but belongs to " + owner.String())
		}
		return c.patchedTo(c.Desired)
	}
	return nil
}

// keepOrphanCount gives a StatefulSet that is created again the replicas that its pods show, where the chart does not
// decide that. Otherwise a deploy that was killed between the deletion and the create would scale it down.
func (p *planner) keepOrphanCount(c *Change) *Change {
	if !isStatefulSet(c.Ref) || p.past[c.Ref] == nil || c.Input.Scaler == nil && nested.Get[any](c.Desired.Object, "spec", "replicas") != nil {
		return c
	}
	pods := filter(p.podsOf(c.Desired).Items, func(pod *kube.Object) bool { return isPodOf(c.Ref, pod) && pod.GetDeletionTimestamp() == nil })
	if int64(len(pods)) <= replicasOf(c.body) {
		return c
	}
	return c.created(&kube.Object{Object: nested.With(c.body.Object, int64(len(pods)), "spec", "replicas")})
}
