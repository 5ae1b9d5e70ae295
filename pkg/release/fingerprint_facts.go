package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/rollout"
)

// fingerprint describes the operation's plan. Generated values differ at each render, so what the chart wants is
// taken from one more render, in which they are fixed. That still shows a change of their inputs, or of the text around them.
func (d *deploy) fingerprint(ctx context.Context, op *operation, in *input, opts chart.RenderOptions) (*Fingerprint, error) {
	f, err := d.newFingerprint(ctx, op.past, d.spec.Approved)
	if err != nil {
		return nil, err
	}
	rendered, checksums, err := in.RenderFixed(ctx, d.regenerating(opts))
	if err != nil {
		return nil, fmt.Errorf("render with placeholders for generated values, as a saved plan needs: %w", err)
	}
	f.checksums = checksums
	objects, err := d.decoder.manifests(rendered.Documents)
	if err != nil {
		return nil, err
	}
	if len(objects) != len(op.request.Desired) || len(rendered.Hooks) != len(op.record.Hooks) {
		return nil, errors.New("the chart renders different objects each time, so its plan cannot be saved")
	}
	metadata := op.record.Chart.Metadata
	f.add("the chart's name and version", metadata.Name, metadata.Version)
	if !op.plan.Unchanged() {
		f.add("a new revision", op.record.Labels, op.request.Ordered)
	}
	fixed := pairFixed(op.request.Desired, objects, d.namespace)
	for _, c := range op.plan.Changes {
		f.addChange(c, fixed, d.namespace)
	}
	if err := f.addHooks(op, rendered.Hooks); err != nil {
		return nil, err
	}
	f.Facts = redact.Strings(d.Secrets, f.Facts)
	return f, nil
}

func (f *Fingerprint) add(about string, values ...any) {
	f.Facts = append(f.Facts, Fact{About: about, Digest: f.digest(about, values)})
}

// renderedObject is one object as it is deployed, and as the fixed render has it.
type renderedObject struct{ actual, fixed *kube.Object }

// pairFixed indexes the objects of two renders by their actual identity. The order of a render does not depend on names.
func pairFixed(actual, fixed []plan.Manifest, namespace string) map[kube.Ref]renderedObject {
	pairs := map[kube.Ref]renderedObject{}
	for i, m := range actual {
		ref, pair := kube.RefOf(m.Object), renderedObject{m.Object, fixed[i].Object}
		ref.Namespace = cmp.Or(ref.Namespace, namespace)
		pairs[ref] = pair
		ref.Namespace = "" // in case its kind has no namespace
		pairs[ref] = pair
	}
	return pairs
}

// addChange leaves out what the dry run has shown, since whoever saves a plan may not have permission for a dry run.
func (f *Fingerprint) addChange(c *plan.Change, fixed map[kube.Ref]renderedObject, namespace string) {
	fields, action := c.PlannedFields(), c.Action
	if action == plan.Unchanged && len(fields) == 0 {
		return
	}
	if action == plan.Unchanged {
		action = plan.Update
	}
	rendered, found := fixed[c.Ref]
	if !found || c.FromCRDs || c.Desired == nil {
		rendered = renderedObject{c.Desired, c.Desired}
	}
	name := c.Ref.String()
	if action == plan.Create && rendered.fixed != nil {
		name = kube.RefOf(rendered.fixed).String()
	}
	if c.Ref.Namespace != "" && c.Ref.Namespace != namespace {
		name += " in " + c.Ref.Namespace
	}
	var deleted any
	if action == plan.Delete || action == plan.Recreate {
		deleted = c.Live.GetUID()
	}
	f.add(fmt.Sprintf("%s %s", action, name), c.Ref.Group, c.Adopted, c.Replaces(), deleted)
	var generated []merge.Field
	if rendered.fixed != nil && action != plan.Keep {
		f.add("the manifest of "+name, rendered.fixed.Object)
	}
	if rendered.fixed != rendered.actual && len(fields) > 0 {
		generated = merge.Compare(rendered.actual.Object, rendered.fixed.Object, c.Input.Schema)
	}
	for _, field := range fields {
		if slices.ContainsFunc(generated, func(g merge.Field) bool {
			return strings.HasPrefix(g.Path, field.Path) || strings.HasPrefix(field.Path, g.Path)
		}) {
			field.Desired = nil // the manifest covers it
		}
		f.add(name+" "+field.ShortPath(), field.Path, field.Action, field.Live, field.Desired)
	}
	effect, _ := c.Effect()
	if effect.Replaced == 0 {
		effect.Budget = rollout.Budget{}
	}
	if effect.Replaced+effect.Added+effect.Removed > 0 {
		f.add("the effect on the pods of "+name, effect)
	}
}

// addHooks covers the hooks that do not run now too, since the revision records them.
func (f *Fingerprint) addHooks(op *operation, fixed []chart.Hook) error {
	if op.plan.Unchanged() {
		return nil
	}
	for i, hook := range fixed {
		objects, err := op.decoder.Objects(hook.Document)
		if err != nil {
			return err
		}
		name := hook.Kind + "/" + hook.Name
		f.add(fmt.Sprintf("the manifest of the %s hook %s", strings.Join(hook.Events, ", "), name), objects)
		if op.runs(op.record.Hooks[i]) {
			f.add("a run of the hook " + name)
		}
	}
	return nil
}

func (op *operation) runs(hook history.Hook) bool {
	return !op.opts.NoHooks && slices.ContainsFunc(op.plan.Operation.hookEvents(), func(event string) bool {
		return slices.Contains(hook.Events, event)
	})
}
