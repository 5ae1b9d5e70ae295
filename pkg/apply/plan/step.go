package plan

import (
	"cmp"
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// Verb is what a step does.
type Verb string

// The verbs.
const (
	VerbCreate  Verb = "create"
	VerbPatch   Verb = "patch"
	VerbReplace Verb = "replace"
	VerbDelete  Verb = "delete"
	VerbWait    Verb = "wait"
	// VerbObserve reads an object again and plans it again. With no object, it does that for all that is left.
	VerbObserve Verb = "observe"
)

// Until is what a wait is for.
type Until string

// The ends of a wait.
const (
	UntilGone        Until = "gone"
	UntilEstablished Until = "established" // a CRD's kind is served
	UntilEnded       Until = "ended"       // a Job or Pod of an earlier run no longer runs
	UntilComplete    Until = "complete"    // a hook has succeeded
	UntilReady       Until = "ready"       // the rollout has ended; see Plan.Targets
)

// Precondition is what a write expects to find: no object, or the one that it was planned from.
type Precondition struct {
	Absent bool      `json:"absent,omitempty"`
	UID    types.UID `json:"uid,omitempty"`
	// ResourceVersion is left out for a pod, and for a Job of this run, whose status changes all the time.
	ResourceVersion string `json:"resourceVersion,omitempty"`
}

// Step is one request or one wait.
type Step struct {
	Verb         Verb         `json:"verb"`
	Until        Until        `json:"until,omitempty"`
	Ref          kube.Ref     `json:"ref,omitzero"`
	Precondition Precondition `json:"precondition,omitzero"`
	// DryRun marks a write that the server only checks.
	DryRun  bool                       `json:"dryRun,omitempty"`
	Cascade metav1.DeletionPropagation `json:"cascade,omitempty"`

	Phase    Phase         `json:"-"`
	Resource kube.Resource `json:"-"`
	// Before is the object that the step was planned from. Body is what a create, a replace or a server-side apply sends.
	Before, Body *kube.Object    `json:"-"`
	Patch        []byte          `json:"-"`
	PatchType    types.PatchType `json:"-"`
	// Managers is the managedFields that a server-side apply stores first; see merge.Apply.
	Managers []any `json:"-"`
	// Options are those of a create, a patch or a replace.
	Options kube.WriteOptions `json:"-"`
	// Change is what the step is a part of; nil for a step that is about the whole release.
	Change *Change `json:"-"`

	id changeID
}

// Writes reports whether the step changes the cluster.
func (s Step) Writes() bool { return s.Verb != VerbWait && s.Verb != VerbObserve && !s.DryRun }

// Completes reports whether the step is the last write of its change.
func (s Step) Completes() bool {
	return s.Writes() && s.Change != nil && s.Ref == s.Change.Ref && (s.Verb == VerbDelete) == (s.Change.Action == Delete)
}

// Hook returns the hook that the step helps to run, or nil. A clean-up is not part of running the hook.
func (s Step) Hook() *Hook {
	if s.id.role != roleHook {
		return nil
	}
	return s.Change.Hook
}

// stepKey identifies a step across the plans of one run.
type stepKey struct {
	id     changeID
	verb   Verb
	until  Until
	uid    types.UID
	dryRun bool
}

func (s Step) key() stepKey {
	return stepKey{s.id, s.Verb, s.Until, s.Precondition.UID, s.DryRun}
}

// step starts a step of c that expects before under the object's name.
func (p *Plan) step(c *Change, verb Verb, before *kube.Object) Step {
	s := Step{Verb: verb, Ref: c.Ref, Resource: c.Resource, Before: before, Change: c, id: c.id}
	s.Options = kube.WriteOptions{Strict: !p.request.LaxFields, Manager: c.manager}
	switch {
	case verb == VerbCreate:
		s.Precondition.Absent = true
	case before != nil:
		s.Ref, s.Precondition.UID = kube.RefOf(before), before.GetUID()
		if verb != VerbWait && (!s.Ref.RunsOnce() || !p.request.madeHook(before)) {
			s.Precondition.ResourceVersion = before.GetResourceVersion()
		}
	}
	return s
}

func (p *Plan) wait(c *Change, until Until, obj *kube.Object) Step {
	s := p.step(c, VerbWait, obj)
	s.Until = until
	return s
}

// writeStep creates or updates the object of c.
func (p *Plan) writeStep(c *Change) Step {
	var s Step
	switch {
	case c.Action != Update:
		s = p.step(c, VerbCreate, nil)
	case c.Replaces():
		s = p.step(c, VerbReplace, c.Live)
	default:
		s = p.step(c, VerbPatch, c.Live)
	}
	s.Body, s.Patch, s.PatchType = c.body, c.patch, c.patchType
	if s.Options.Apply = c.IsServerSide(); s.Options.Apply && s.Verb == VerbPatch {
		s.Body, s.Managers = &kube.Object{Object: c.apply.Body}, c.apply.Managers
	}
	return s
}

func (p *Plan) deleteStep(c *Change) Step {
	s := p.step(c, VerbDelete, c.Live)
	s.Cascade = metav1.DeletePropagationBackground
	switch {
	case c.Action == Recreate && isStatefulSet(c.Ref):
		s.Cascade = metav1.DeletePropagationOrphan // the new StatefulSet takes over its pods and PVCs
	case c.Action == Delete && c.Hook == nil:
		s.Cascade = cmp.Or(p.request.Cascade, s.Cascade)
	}
	return s
}

// relabelStep lets a StatefulSet with a new selector adopt a pod of the old one, which holds a name that it needs.
func (p *Plan) relabelStep(c *Change, pod *kube.Object) Step {
	s := p.step(c, VerbPatch, pod)
	s.Resource, s.PatchType, s.Precondition.ResourceVersion = kube.Pods, types.MergePatchType, ""
	labels := nested.Get[any](c.Predicted.Object, "spec", "selector", "matchLabels")
	s.Patch, _ = json.Marshal(nested.With(nil, labels, "metadata", "labels")) // decoded JSON always encodes
	return s
}

// DeleteStuckPod returns the step that deletes an unready pod which a failed revision has left in a StatefulSet.
func DeleteStuckPod(pod *kube.Object) Step {
	ref := kube.RefOf(pod)
	return Step{
		Verb: VerbDelete, Phase: PhaseRollout, Ref: ref, Resource: kube.Pods, Before: pod, id: changeID{ref: ref},
		Precondition: Precondition{UID: pod.GetUID()}, Cascade: metav1.DeletePropagationBackground,
	}
}
