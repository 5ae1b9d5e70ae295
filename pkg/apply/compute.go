package apply

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/parallel"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// Compute makes the plan. It sends no request. What stands in the plan's way is in its Problems.
func Compute(o *Observation) *Plan {
	plan := newPlan(o)
	scalers := o.stayingScalers()
	older := sync.OnceValue(o.olderTemplates)
	plan.Changes, _ = parallel.Map(slices.Concat(o.crds, o.desired), func(at located) (*Change, error) {
		c := &Change{Ref: at.ref, Resource: at.resource, Source: at.Source, Live: o.live[at.ref], Desired: at.Object, FromCRDs: at.fromCRDs}
		c.Input = o.plainInput(at)
		c.Input.Schema, c.Input.Scaler, c.Input.Kept = o.schemas[at.resource.GVK()], o.scalerOf(at.ref, scalers), o.request.KeptFields
		if o.past[at.ref] != nil && templateEditedOutside(c.Live) {
			c.Input.Applied = append(restoredVersions(c.Input, older()[at.ref]), c.Input.Applied...)
		}
		plan.decide(c, at.problem, o.past[at.ref])
		return c, nil // what is wrong with it is in its Problem
	})
	plan.Changes = append(plan.Changes, o.deletions()...)
	plan.newNamespaces = map[string]bool{}
	plan.made = plan.listMade()
	for _, ref := range plan.made {
		if isNamespace(ref) {
			plan.newNamespaces[ref.Name] = true
		}
	}
	return plan
}

func newPlan(o *Observation) *Plan {
	return &Plan{request: o.request, Notices: slices.Clone(o.notices), hooks: o.hookChecks(), redactor: sync.OnceValue(o.redactor)}
}

// plainInput holds the three versions of an object, with no schema and no autoscaler.
func (o *Observation) plainInput(at located) merge.Input {
	in := merge.Input{
		Desired:     at.Object.Object,
		Labels:      o.request.Owner.labels(),
		Annotations: o.request.Owner.annotations(),
		HookEdits:   o.request.HookEdits[at.ref],
	}
	if live := o.live[at.ref]; live != nil {
		in.Live = live.Object
	}
	if p := o.past[at.ref]; p != nil {
		in.Applied = p.versions
	}
	return in
}

// decide gives a wanted object its action.
func (p *Plan) decide(c *Change, problem string, before *past) {
	ownerless := c.FromCRDs || p.request.Owner.Name == "" // as in Helm, crds/ belongs to no release
	if ownerless {
		c.Input.Labels, c.Input.Annotations = nil, nil
	}
	if c.FromCRDs && problem == unreadable {
		c.keep(problem)
		return
	}
	c.allowForDeletion(before != nil)
	if p.request.Restoring {
		c.keepGrownClaim()
	}
	recreate := c.Live != nil && slices.ContainsFunc(p.request.Recreate, c.Ref.Matches)
	c.replace = c.Live != nil && p.request.ForceReplace && !c.FromCRDs && !recreate
	c.Action = Create
	if err := c.remerge(recreate); err != nil {
		problem = cmp.Or(problem, p.Redact(err.Error()))
	}
	if c.Problem = problem; problem != "" {
		return
	}
	if c.Live == nil {
		c.Expired = before != nil && c.Ref.Is("batch", "Job") && nested.Get[map[string]any](before.Object.Object, "spec")["ttlSecondsAfterFinished"] != nil
		return
	}
	p.guardCRD(c)
	c.noteScaledAwayClaims()
	if ownerless {
		return
	}
	c.Adopted = before == nil || before.wasFound(c.Live) || OwnerOf(c.Live) != p.request.Owner
	c.Problem = p.obstacle(c, before != nil && before.good)
}

// obstacle says why an object that exists may not be changed, or "".
func (p *Plan) obstacle(c *Change, recorded bool) string {
	owner := OwnerOf(c.Live)
	switch {
	case c.Action == Recreate && HoldsData(c.Ref) && !p.request.DeleteData:
		return "recreating it would delete its data; add --delete-data if that is meant"
	case owner == p.request.Owner:
	case owner.Name == "" && recorded:
		c.Adopted = false // ours, though someone's replace took the marks off
	case !p.request.TakeOwnership && owner.Name != "":
		return fmt.Sprintf("it belongs to %s; rename it, or adopt it with --take-ownership", owner)
	case !p.request.TakeOwnership:
		return "it exists and belongs to no release; rename it, or adopt it with --take-ownership"
	case owner.Name != "":
		c.Reason = "adopted from " + owner.String()
	default:
		c.Reason = "adopted"
	}
	return ""
}

// remerge sets the action, the patch and the fields from c.Input.
func (c *Change) remerge(recreate bool) error {
	var err error
	if c.Merge, err = merge.Merge(c.Input); err != nil {
		return err
	}
	c.Fields, c.Predicted = c.Merge.Fields, &kube.Object{Object: c.Merge.Merged}
	switch {
	case c.Live == nil:
		c.Action, c.body = Create, c.Predicted
	case recreate:
		fresh := c.Input
		fresh.Live = nil
		whole, err := merge.Merge(fresh)
		if err != nil {
			return err
		}
		// A count that an autoscaler or a person has set outlives the object, as it would an update.
		if replicas := nested.Get[any](c.Merge.Merged, "spec", "replicas"); replicas != nil && rollout.IsWorkload(c.Ref) {
			whole.Merged = nested.With(whole.Merged, replicas, "spec", "replicas")
		}
		c.Action, c.body = Recreate, &kube.Object{Object: whole.Merged}
		c.Predicted = c.body
	case c.replace:
		whole, err := merge.Replacement(c.Input)
		if err != nil {
			return err
		}
		c.Action, c.body = Update, &kube.Object{Object: whole}
		c.Predicted = c.body
	case c.Merge.Patch == nil:
		c.Action = Unchanged
	default:
		c.Action = Update
	}
	return nil
}

func (c *Change) keep(reason string) {
	c.Action, c.Reason, c.Problem, c.Fields, c.Predicted = Keep, reason, "", nil, c.Live
}

// allowForDeletion plans for an object that is being deleted, as after a recent uninstall. A patch would be lost
// with it, so it is made again once it has gone. A running release's claim or custom resource may never go.
func (c *Change) allowForDeletion(recorded bool) {
	switch {
	case c.Live == nil || c.Live.GetDeletionTimestamp() == nil:
	case recorded && (isClaim(c.Ref) || !merge.IsBuiltIn(c.Resource.GVK())):
		c.Notes = append(c.Notes, "someone is deleting it; once it has gone, the next deploy makes it again")
	default:
		c.Notes = append(c.Notes, "the one that is being deleted has to go first")
		c.leaving, c.Live, c.Input.Live = c.Live, nil, nil
	}
}

// keepGrownClaim restores all of a claim but its size, which can only grow.
func (c *Change) keepGrownClaim() {
	if !isClaim(c.Ref) || c.Live == nil {
		return
	}
	path := []string{"spec", "resources", "requests", "storage"}
	size := nested.Get[string](c.Live.Object, path...)
	live, liveErr := resource.ParseQuantity(size)
	wanted, wantedErr := resource.ParseQuantity(fmt.Sprint(nested.Get[any](c.Desired.Object, path...)))
	if liveErr == nil && wantedErr == nil && live.Cmp(wanted) > 0 {
		c.Input.Desired = nested.With(c.Input.Desired, size, path...)
		c.Lasting = fmt.Sprintf("stays at %s, because a claim cannot shrink", size)
		c.Notes = append(c.Notes, c.Lasting)
	}
}

// templateEditedOutside reports whether anyone but us has written to a workload's pod template.
func templateEditedOutside(live *kube.Object) bool {
	return live != nil && rollout.IsWorkload(kube.RefOf(live)) &&
		slices.ContainsFunc(nested.Items(live.Object, "metadata", "managedFields"), func(entry map[string]any) bool {
			return entry["manager"] != kube.FieldManager && nested.Get[any](entry, "fieldsV1", "f:spec", "f:template") != nil
		})
}

// olderTemplates returns the pod templates of the revisions before the last good one, oldest first.
func (o *Observation) olderTemplates() map[kube.Ref][]any {
	templates := map[kube.Ref][]any{}
	if o.request.Older == nil {
		return templates
	}
	for _, revision := range o.request.Older() {
		for _, m := range revision.Objects {
			if ref := kube.RefOf(m.Object); rollout.IsWorkload(ref) {
				ref.Namespace = cmp.Or(ref.Namespace, o.request.Owner.Namespace)
				templates[ref] = append(templates[ref], nested.Get[any](m.Object.Object, "spec", "template"))
			}
		}
	}
	return templates
}

// restoredVersions finds the older pod templates that live holds again, as it does after `kubectl rollout undo`.
// What they brought back is ours to delete, although the last good revision does not have it.
func restoredVersions(in merge.Input, templates []any) []map[string]any {
	var versions []map[string]any
	for _, template := range templates {
		version := nested.With(in.Applied[0], template, "spec", "template")
		result, err := merge.Merge(merge.Input{Applied: []map[string]any{version}, Live: in.Live, Desired: version})
		if err == nil && !slices.ContainsFunc(result.Fields, func(f merge.Field) bool { return strings.HasPrefix(f.Path, "spec.template") }) {
			versions = append(versions, version)
		}
	}
	return versions
}
