package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// checkState is what the server's dry run has shown about a change.
type checkState int

const (
	notChecked checkState = iota
	checkPassed
	checkDeferred // it was refused, but an earlier stage may change that
)

// DryRuns returns the dry runs that check the plan. They may all run together. The hooks are checked if anything
// else is, or if they run anyway.
func (p *Plan) DryRuns(hooksRun bool) []Step {
	if p.request.SkipPreflight {
		return nil
	}
	var steps, hooks []Step
	// When a whole release is deleted, one dry run for each kind shows that the user may delete that kind. A refusal of a
	// single object later leaves the release on record, to be uninstalled again.
	deleted := map[Query]bool{}
	for _, stage := range p.Remaining(p.journal) {
		for _, step := range filter(stage.Steps, Step.Completes) {
			c, kind := step.Change, Query{Resource: step.Resource, Namespace: step.Ref.Namespace}
			switch {
			case c.Problem != "", c.Resource.Plural == "", c.id.role == roleCleanUp, c.id.role == roleReapply:
			case c.Hook != nil:
				hooks = append(hooks, p.dryRun(step))
			case c.Action == Delete && p.request.Goal == ToUninstall && deleted[kind]:
			case c.Action == Recreate:
				steps = append(steps, p.dryRun(p.deleteStep(c)), p.dryRun(step))
			default:
				deleted[kind] = deleted[kind] || c.Action == Delete
				steps = append(steps, p.dryRun(step))
			}
		}
	}
	if len(steps) == 0 && !hooksRun || len(p.journal) > 0 {
		return steps
	}
	return append(steps, hooks...)
}

// dryRun has no precondition, so that an object which changes all the time is checked too.
func (p *Plan) dryRun(step Step) Step {
	if step.Verb == VerbCreate {
		return p.dryCreate(step.Change)
	}
	step.DryRun, step.Precondition = true, Precondition{}
	return step
}

func (p *Plan) dryCreate(c *Change) Step {
	step := p.writeStep(c)
	step.DryRun = true
	old := cmp.Or(c.Live, c.terminating)
	// Only a plain create is judged before the server finds that the name is taken.
	step.Options.Apply = step.Options.Apply && old == nil
	if old != nil && isService(c.Ref) {
		step.Body = withoutAllocations(step.Body, old)
	}
	if p.newNamespaces[c.Ref.Namespace] {
		// The server refuses anything in a namespace that does not exist yet, without validating it. It can validate the
		// object in another namespace.
		step.Body = &kube.Object{Object: nested.With(step.Body.Object, metav1.NamespaceDefault, "metadata", "namespace")}
	}
	return step
}

func nodePorts(service *kube.Object) []int64 {
	var ports []int64
	for _, port := range nested.Items(service.Object, "spec", "ports") {
		ports = append(ports, nested.Get[int64](port, "nodePort"))
	}
	return filter(append(ports, nested.Get[int64](service.Object, "spec", "healthCheckNodePort")), func(port int64) bool { return port != 0 })
}

// withoutAllocations leaves out the ports and the address that a Service takes over from the Service that it replaces,
// so that the server still checks the others.
func withoutAllocations(service, old *kube.Object) *kube.Object {
	service = service.DeepCopy()
	spec, held := nested.Get[map[string]any](service.Object, "spec"), nodePorts(old)
	for _, port := range nested.Items(spec, "ports") {
		if slices.Contains(held, nested.Get[int64](port, "nodePort")) {
			delete(port, "nodePort")
		}
	}
	if slices.Contains(held, nested.Get[int64](spec, "healthCheckNodePort")) {
		delete(spec, "healthCheckNodePort")
	}
	if !isHeadless(old) && nested.Get[string](spec, "clusterIP") == nested.Get[string](old.Object, "spec", "clusterIP") {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	return service
}

func isHeadless(service *kube.Object) bool {
	return nested.Get[string](service.Object, "spec", "clusterIP") == "None"
}

// Refusal returns what the server's answer to a dry run means for the real write: nil if that may succeed.
func (s Step) Refusal(err error) error {
	if err == nil {
		return nil
	}
	r := classify(err)
	switch c := s.Change; {
	case s.Verb != VerbCreate && IsStale(s, err): // it is planned again when its turn comes
		return nil
	case s.Verb != VerbCreate:
	case apierrors.IsAlreadyExists(err): // the last of the server's checks, so the others have passed
		return nil
	case r.overQuota && cmp.Or(c.Live, c.terminating) != nil: // the object that it replaces counts too
		return nil
	case s.Body.GetNamespace() != s.Ref.Namespace && !r.malformed && !r.unserved:
		return apierrors.NewNotFound(schema.GroupResource{Resource: kube.Namespaces.Plural}, s.Ref.Namespace)
	}
	return err
}

// IsStale reports whether err says that the object of a write is no longer as it was planned.
func IsStale(step Step, err error) bool {
	if err == nil {
		return false
	}
	r := classify(err)
	gone := step.Verb != VerbCreate && r.missing != nil && r.missing.Name == step.Ref.Name && r.missing.Kind == step.Resource.Plural
	otherUID := r.hasCause(func(field string) bool { return field == "metadata.uid" })
	return !r.denied && (apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || gone || otherUID)
}

// Checked returns the plan with the results of its DryRuns. A refusal becomes a Problem, unless it is deferred; the
// notices then say so. An update that the server would store as it already is becomes Unchanged.
//
// For a preview, missing write permission is not a problem: whoever deploys may have it.
func (p *Plan) Checked(results []Entry, preview bool) *Plan {
	checked := map[changeID]*Change{}
	deferred := map[string][]kube.Ref{}
	for _, e := range results {
		c := cmp.Or(checked[e.Step.id], e.Step.Change)
		if c.Problem != "" || c.check == checkDeferred {
			continue // by the other dry run of a recreate
		}
		c, reason := p.judge(*c, e, preview)
		if reason != "" && c.Hook == nil {
			deferred[reason] = append(deferred[reason], c.Ref)
		}
		checked[c.id] = p.request.finish(c)
	}
	all := make([]*Change, len(p.all))
	for i, c := range p.all {
		all[i] = cmp.Or(checked[c.id], c)
	}
	var notices []string
	for _, reason := range slices.Sorted(maps.Keys(deferred)) {
		notices = append(notices, fmt.Sprintf("not checked in advance, because %s: %s", reason, words.Some(deferred[reason])))
	}
	return p.with(all).WithNotices(notices...)
}

// judge returns the change as its dry run shows it to be, and the reason if that is deferred.
func (p *Plan) judge(c Change, e Entry, preview bool) (*Change, string) {
	err := e.Step.Refusal(e.Err)
	if err == nil {
		c.check = checkPassed
		if c.Action == Update && e.After != nil && c.Hook == nil {
			return c.predicted(e.After), ""
		}
		return &c, ""
	}
	r, reason := classify(err), p.Deferral(e.Step, err)
	switch {
	case c.FromCRDs && r.lacksRight:
		return c.kept("you are not allowed to " + string(c.Action) + " it"), ""
	case c.FromCRDs && c.Action == Update && r.immutable:
		return c.kept(r.describe(c.Ref)), ""
	case preview && r.lacksRight:
		reason = "you are not allowed to write them"
	case c.Hook != nil && !r.malformed && !r.lacksRight:
		reason = "the result for a hook depends on the steps before it" // they include starting pods, which may change anything
	}
	if reason != "" {
		c.check = checkDeferred
		return &c, reason
	}
	refusedChange := p.refuse(c, err)
	if r.denied && len(p.journal) == 0 && p.request.undo == nil {
		refusedChange.Problem += "\nIf the policy looks for something that this deploy creates first, add --skip-preflight to skip this check."
	}
	return refusedChange, ""
}

// predicted takes in what the server would store. Admission webhooks and defaults can undo part of a patch, and
// what they undo does not count as a change.
func (c Change) predicted(result *kube.Object) *Change {
	if isService(c.Ref) && isHeadless(result) && !isHeadless(c.Predicted) {
		c = *c.noted(fmt.Sprintf("stays headless, because the server keeps clusterIP: None; --recreate %s gives it an address", c.Ref))
	}
	c.Predicted = result
	changed := merge.Compare(c.Live.Object, result.Object, c.Input.Schema)
	if len(changed) == 0 && SameContent(c.Live, result) && !c.TakesOver() { // only the first sees a status that the chart sets
		return c.unchanged()
	}
	if c.Replaces() {
		c.Fields = replacedFields(changed, c.Fields)
		return &c
	}
	c.Fields = filter(c.Fields, func(f merge.Field) bool {
		return f.Action != merge.Revert || f.Secret || slices.ContainsFunc(changed, func(actual merge.Field) bool {
			return strings.HasPrefix(f.Path, actual.Path) || strings.HasPrefix(actual.Path, f.Path)
		})
	})
	return &c
}

// Outdated reports whether an object that the server has refused is no longer as the plan found it. Another client's
// write may then be the cause of the refusal.
func (p *Plan) Outdated(seen *Observation) (bool, *Needs, error) {
	f, outdated := facts{seen: seen}, false
	for _, c := range p.all {
		if c.cause != nil && c.Live != nil {
			now := f.object(Address{Resource: c.Resource, Ref: c.Ref})
			outdated = outdated || now == nil || !SameContent(c.Live, now)
		}
	}
	return outdated, f.needs, nil
}
