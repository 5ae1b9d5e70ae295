package apply

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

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
		case o.neededBy(c.Ref) != "":
			c.keep("still needed by " + o.neededBy(c.Ref))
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
