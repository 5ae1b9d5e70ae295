package rollout

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/lastapplied"
)

// ErrNoEarlierRevision means that a workload's controller has kept no pod template but the present one.
var ErrNoEarlierRevision = errors.New("no earlier revision to go back to")

// changeCause belongs to a revision, as do the annotations of the controllers.
const changeCause = "kubernetes.io/change-cause"

// Undo is kubectl rollout undo for a workload that belongs to no release; see Undone. It returns the target to watch.
func Undo(ctx context.Context, client *kube.Client, workload Target) (Target, error) {
	ref := kube.RefOf(workload.Object)
	if !IsWorkload(ref) {
		return Target{}, fmt.Errorf("%s has no rollout to undo", ref)
	}
	undone, err := undo(ctx, client, workload)
	if err != nil {
		return Target{}, fmt.Errorf("undo the rollout of %s: %w", ref, err)
	}
	return Target{Resource: workload.Resource, Object: undone, Before: workload.Object, Desired: undone, Blocking: true}, nil
}

func undo(ctx context.Context, client *kube.Client, workload Target) (*kube.Object, error) {
	live := workload.Object
	res, selector := RevisionsOf(live)
	revisions, err := client.List(ctx, res, live.GetNamespace(), kube.ListOptions{Labels: selector})
	if err != nil {
		return nil, err
	}
	undone, err := Undone(live, workload.Before, revisions.Items)
	if err != nil {
		return nil, err
	}
	patch, err := kube.MergePatch(live, undone)
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, workload.Resource, live.GetNamespace(), live.GetName(), types.MergePatchType, patch, kube.WriteOptions{})
}

// RevisionsOf says where a workload's controller keeps its pod templates.
func RevisionsOf(workload *kube.Object) (res kube.Resource, selector string) {
	if workload.GetKind() == deployment {
		return kube.ReplicaSets, PodSelector(workload)
	}
	return kube.ControllerRevisions, PodSelector(workload)
}

// PodSelector returns the selector of a workload or a Job as text.
func PodSelector(obj *kube.Object) string { return selectorText(selectorOf(obj)) }

// Undone returns a workload with the pod template of before or, if that is nil, with the latest of revisions that is
// not the present one. Unlike kubectl rollout undo, it makes the last-applied annotation match.
func Undone(workload, before *kube.Object, revisions []*kube.Object) (*kube.Object, error) {
	template, origin := earlierTemplate(workload, revisions)
	if before != nil {
		template, origin = templateOf(before), before
	}
	if template == nil {
		return nil, ErrNoEarlierRevision
	}
	fields := nested.With(workload.Object, template, "spec", "template")
	fields = nested.With(fields, nested.Get[any](origin.Object, "metadata", "annotations", changeCause), "metadata", "annotations", changeCause)
	applied, _ := lastapplied.Read(fields)
	if applied["spec"] == nil {
		return &kube.Object{Object: fields}, nil
	}
	// The manifest that was applied then, if it still matched, is a better record than the template with the server's
	// defaults.
	earlier, _ := lastapplied.Read(origin.Object)
	if own := nested.Get[map[string]any](earlier, "spec", "template"); own != nil && firstChange(own, own, template, "template") == "" {
		template = own
	}
	text, err := lastapplied.Encode(nested.With(applied, template, "spec", "template"), nested.Get[map[string]any](fields, "metadata", "annotations"))
	var annotation any // if it is too large now, none is better than a stale one
	if text != "" {
		annotation = text
	}
	return &kube.Object{Object: nested.With(fields, annotation, "metadata", "annotations", lastapplied.Key)}, err
}

// earlierTemplate returns the latest pod template that is not the workload's own, and the revision that has it.
func earlierTemplate(workload *kube.Object, revisions []*kube.Object) (template map[string]any, origin *kube.Object) {
	var latest int64
	for _, item := range revisions {
		number, kept := nested.Get[int64](item.Object, "revision"), nested.Get[map[string]any](item.Object, "data", "spec", "template")
		if item.GetKind() == kube.ReplicaSets.Kind {
			number, _ = strconv.ParseInt(parseWorkload(item).revision(), 10, 64)
			kept = templateOf(item)
		}
		if controllerOf(item) == workload.GetUID() && number > latest && !sameTemplate(kept, templateOf(workload)) {
			latest, origin = number, item
			template = nested.With(nested.With(kept, nil, "$patch"), nil, "metadata", "labels", "pod-template-hash")
		}
	}
	return template, origin
}
