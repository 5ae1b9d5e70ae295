package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
)

const (
	resourcePolicy = "helm.sh/resource-policy"
	keepsData      = "holds data; --delete-data deletes it"
)

// HoldsData reports whether deleting an object of this kind can take data with it.
func HoldsData(ref kube.Ref) bool {
	return isClaim(ref) || isCRD(ref) || isVolume(ref) || isNamespace(ref)
}

// deletions plans what becomes of the objects that the release no longer has.
func (o *Observation) deletions() []*Change {
	var changes []*Change
	for _, p := range o.dropped {
		live := o.live[p.ref]
		if live == nil {
			continue
		}
		c := &Change{Ref: p.ref, Resource: p.resource, Source: p.Source, Live: live, Action: Delete, Reason: "dropped from the chart"}
		if len(o.desired) == 0 {
			c.Reason = ""
		}
		c.deleteFirst = slices.ContainsFunc(o.request.Recreate, p.ref.Matches)
		changes = append(changes, c)
		if reason := o.reasonToKeep(p, live); reason != "" {
			c.keep(reason)
		} else if isStatefulSet(p.ref) {
			changes = append(changes, o.claimsOf(c)...)
		}
	}
	spareHolders(changes)
	slices.SortStableFunc(changes, func(a, b *Change) int {
		return cmp.Or(cmp.Compare(chart.UninstallRank(a.Ref.Kind), chart.UninstallRank(b.Ref.Kind)), cmp.Compare(a.Ref.Kind, b.Ref.Kind))
	})
	return changes
}

// spareHolders keeps each Namespace and CRD that would take a kept object with it.
func spareHolders(changes []*Change) {
	for _, holder := range changes {
		if holder.Action != Delete || !isNamespace(holder.Ref) && !isCRD(holder.Ref) {
			continue
		}
		held := slices.IndexFunc(changes, func(c *Change) bool {
			return c.Action == Keep && holds(holder.Ref, located{ref: c.Ref, resource: c.Resource})
		})
		if held >= 0 {
			holder.keep(fmt.Sprintf("it holds %s, which is kept", changes[held].Ref))
		}
	}
}

func (o *Observation) reasonToKeep(p *past, live *kube.Object) string {
	switch reason := notOursToDelete(live, o.request.Owner); {
	case o.request.KeepObjects:
		return "--keep-objects"
	case reason != "":
		return reason
	case annotation(p.Object, resourcePolicy) != "" && len(o.desired) == 0 || hasKeepPolicy(p.Object):
		return resourcePolicy + ": keep" // on uninstall, Helm takes any value to mean that
	case p.wasFound(live):
		return "it was there before this release"
	case len(o.desired) > 0 && slices.ContainsFunc(o.hooks, func(hook located) bool { return hook.ref == p.ref }):
		return "it is a hook now"
	case !HoldsData(p.ref):
		return ""
	}
	switch user := o.neededBy(p.ref); {
	case user != "":
		return "still needed by " + user
	case o.request.DeleteData:
		return ""
	case isCRD(p.ref):
		return o.inUse[p.ref]
	}
	return keepsData
}

// neededBy names something that the release keeps and that cannot do without a dropped holder of data, or is "".
func (o *Observation) neededBy(holder kube.Ref) string {
	for _, at := range o.desired {
		if holds(holder, at) || isClaim(holder) && at.ref.Namespace == holder.Namespace && mounts(at.Object, holder.Name) {
			return at.ref.String()
		}
	}
	if len(o.desired) > 0 && o.holdsRecords(holder) {
		return "the release's records"
	}
	return ""
}

// holds reports whether the server deletes an object along with holder: its Namespace or its CRD.
func holds(holder kube.Ref, at located) bool {
	return isNamespace(holder) && holder.Name == at.ref.Namespace || isCRD(holder) && holder.Name == crdName(at.resource)
}

func (o *Observation) holdsRecords(ref kube.Ref) bool {
	return isNamespace(ref) && ref.Name == o.request.Owner.Namespace
}

// notOursToDelete gives the reasons to keep an object that the object itself shows. They are checked again
// if it changes between the plan and the deletion.
func notOursToDelete(live *kube.Object, us Owner) string {
	switch owner := OwnerOf(live); {
	case owner.Name == "":
		return "it is not marked as this release's"
	case owner != us:
		return "it now belongs to " + owner.String()
	case hasKeepPolicy(live):
		return resourcePolicy + ": keep"
	}
	return ""
}

func hasKeepPolicy(obj *kube.Object) bool {
	return strings.EqualFold(strings.TrimSpace(annotation(obj, resourcePolicy)), "keep")
}

// readDependents finds what would go with the dropped objects: a CRD's objects and a StatefulSet's claims.
func (o *Observation) readDependents(ctx context.Context, group *errgroup.Group, r *Reader) {
	for _, p := range o.dropped {
		switch live := o.live[p.ref]; {
		case live == nil:
		case isCRD(p.ref) && !o.request.DeleteData:
			group.Go(func() error {
				reason := o.whyInUse(ctx, r.client, live)
				o.mu.Lock()
				defer o.mu.Unlock()
				o.inUse[p.ref] = reason
				return nil
			})
		case isStatefulSet(p.ref) && len(nested.Items(live.Object, "spec", "volumeClaimTemplates")) > 0:
			group.Go(func() error {
				claims, err := r.List(ctx, kube.Claims, p.ref.Namespace)
				if apierrors.IsForbidden(err) && !o.request.DeleteData {
					return nil // they stay either way
				}
				o.mu.Lock()
				defer o.mu.Unlock()
				o.claims[p.ref] = slices.DeleteFunc(slices.Clone(claims), func(claim *kube.Object) bool {
					return !madeBy(live, claim) || o.past[kube.RefOf(claim)] != nil || o.live[kube.RefOf(claim)] != nil
				})
				return err
			})
		}
	}
}

// whyInUse says why a CRD must stay, or "" if it has no objects but those that go with this plan.
func (o *Observation) whyInUse(ctx context.Context, client *kube.Client, crd *kube.Object) string {
	going := map[kube.Ref]bool{}
	for _, p := range o.dropped {
		if live := o.live[p.ref]; live != nil && holds(kube.RefOf(crd), p.located) && o.reasonToKeep(p, live) == "" {
			going[p.ref] = true
		}
	}
	return whyCRDStays(ctx, client, crd, going)
}

func whyCRDStays(ctx context.Context, client *kube.Client, crd *kube.Object, going map[kube.Ref]bool) string {
	resources := ResourcesOf(crd)
	if len(resources) == 0 {
		return "it serves no version, so its objects cannot be counted; --delete-data deletes it"
	}
	list, err := client.List(ctx, resources[0], "", kube.ListOptions{Limit: len(going) + 1})
	if err != nil {
		return "its objects could not be listed; --delete-data deletes it with any that it has"
	}
	for _, obj := range list.Items {
		if ref := kube.RefOf(obj); !going[ref] {
			return fmt.Sprintf("it still has objects, such as %s; --delete-data deletes it with them", ref)
		}
	}
	return ""
}
