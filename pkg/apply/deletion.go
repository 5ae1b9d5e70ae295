package apply

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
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
	slices.SortStableFunc(changes, func(a, b *Change) int {
		return cmp.Or(cmp.Compare(chart.UninstallRank(a.Ref.Kind), chart.UninstallRank(b.Ref.Kind)), cmp.Compare(a.Ref.Kind, b.Ref.Kind))
	})
	return changes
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

// mounts reports whether a Pod, or the pods of a workload, Job or CronJob, use the named claim.
func mounts(obj *kube.Object, claim string) bool {
	volumes := slices.Concat(
		nested.Items(obj.Object, "spec", "volumes"),
		nested.Items(obj.Object, "spec", "template", "spec", "volumes"),
		nested.Items(obj.Object, "spec", "jobTemplate", "spec", "template", "spec", "volumes"))
	return slices.ContainsFunc(volumes, func(volume map[string]any) bool {
		return nested.Get[string](volume, "persistentVolumeClaim", "claimName") == claim
	})
}

// TakesClaims reports whether the change deletes a StatefulSet whose own policy deletes its claims with it.
func (c *Change) TakesClaims() bool {
	return c.Action == Delete && isStatefulSet(c.Ref) && claimPolicy(c.Live, "whenDeleted") == "Delete"
}

func claimPolicy(set *kube.Object, when string) string {
	return nested.Get[string](set.Object, "spec", "persistentVolumeClaimRetentionPolicy", when)
}

// noteScaledAwayClaims says which claims a StatefulSet's own policy deletes when it shrinks.
func (c *Change) noteScaledAwayClaims() {
	if !isStatefulSet(c.Ref) || claimPolicy(c.Predicted, "whenScaled") != "Delete" {
		return
	}
	replicas := func(set *kube.Object) int64 {
		if count, ok := nested.Get[any](set.Object, "spec", "replicas").(int64); ok {
			return count
		}
		return 1
	}
	if gone := replicas(c.Live) - replicas(c.Predicted); gone > 0 && len(nested.Items(c.Live.Object, "spec", "volumeClaimTemplates")) > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("its own policy (whenScaled: Delete) deletes the claims of %d of its %d pods", gone, replicas(c.Live)))
	}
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

// claimsOf plans for the claims that a deleted StatefulSet made from its templates.
func (o *Observation) claimsOf(set *Change) []*Change {
	var changes []*Change
	var taken []string
	for _, claim := range o.claims[set.Ref] {
		c := &Change{Ref: kube.RefOf(claim), Resource: kube.Claims, Live: claim, Action: Delete, Reason: "a claim of " + set.Ref.String()}
		switch {
		case set.TakesClaims():
			taken = append(taken, claim.GetName())
			continue
		case hasKeepPolicy(claim):
			c.keep(resourcePolicy + ": keep")
		case !o.request.DeleteData:
			c.keep(keepsData)
		}
		changes = append(changes, c)
	}
	if len(taken) > 0 {
		set.Notes = append(set.Notes, "its own policy (whenDeleted: Delete) also deletes the claims "+strings.Join(taken, ", "))
	}
	return changes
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
	resources := ResourcesOf(crd)
	if len(resources) == 0 {
		return "it serves no version, so its objects cannot be counted; --delete-data deletes it"
	}
	going := map[kube.Ref]bool{}
	for _, p := range o.dropped {
		if live := o.live[p.ref]; live != nil && p.ref.Is(resources[0].Group, resources[0].Kind) && o.reasonToKeep(p, live) == "" {
			going[p.ref] = true
		}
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

// madeBy reports whether a claim has the name and the labels that a StatefulSet gives its own.
func madeBy(set, claim *kube.Object) bool {
	for key, value := range nested.Get[map[string]any](set.Object, "spec", "selector", "matchLabels") {
		if nested.Get[any](claim.Object, "metadata", "labels", key) != value {
			return false
		}
	}
	return slices.ContainsFunc(nested.Items(set.Object, "spec", "volumeClaimTemplates"), func(template map[string]any) bool {
		ordinal, ok := strings.CutPrefix(claim.GetName(), nested.Get[string](template, "metadata", "name")+"-"+set.GetName()+"-")
		_, err := strconv.ParseUint(ordinal, 10, 32)
		return ok && err == nil
	})
}
