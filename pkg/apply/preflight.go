package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// Preflight tries each change as a server dry run. A refusal becomes the change's Problem, unless an earlier
// step may remove its cause; the notices then say that it is unchecked. An update that the server would store
// as it already is becomes Unchanged. The error is that of a cluster that did not answer.
//
// For a preview, a missing right to write is no problem: whoever deploys may have it.
func Preflight(ctx context.Context, client *kube.Client, plan *Plan, preview bool) error {
	changes := plan.toCheck()
	refusals := make([]error, len(changes))
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i, c := range changes {
		group.Go(func() error {
			refusals[i] = plan.dryRun(groupCtx, client, c)
			if _, answered := errors.AsType[*apierrors.StatusError](refusals[i]); answered {
				return nil
			}
			return refusals[i]
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	unchecked := map[string][]string{}
	for i, c := range changes {
		err := refusals[i]
		if err == nil {
			continue
		}
		reason := plan.excuse(c, err)
		switch {
		case c.hook && !isMalformed(err) && (!lacksRight(err) || preview || plan.grantsRights()): // the steps before it decide the rest
		case c.FromCRDs && lacksRight(err):
			c.keep("you may not " + string(c.Action) + " it")
		case c.FromCRDs && c.Action == Update && isImmutable(err):
			c.keep(plan.Redact(Describe(c.Ref, err)))
		case preview && lacksRight(err):
			reason = "you may not write them"
			fallthrough
		case reason != "" && !c.hook:
			c.unchecked = true
			unchecked[reason] = append(unchecked[reason], c.Ref.String())
		default:
			plan.fail(c, err)
		}
	}
	for _, reason := range slices.Sorted(maps.Keys(unchecked)) {
		plan.Notices = append(plan.Notices, fmt.Sprintf("not checked in advance, because %s: %s", reason, someOf(unchecked[reason])))
	}
	return nil
}

// toCheck returns the changes to dry-run. Where a whole release goes, one deletion of each kind shows the
// right to delete it; a refusal of a single object later leaves the release on record, to be uninstalled again.
func (p *Plan) toCheck() []*Change {
	tried := map[collection]bool{}
	changes := p.Filter(func(c *Change) bool {
		at := collection{c.Resource, c.Ref.Namespace}
		if c.Action == Delete && len(p.request.Desired) == 0 && tried[at] {
			return false
		}
		tried[at] = tried[at] || c.Action == Delete
		return c.Writes() && c.Problem == ""
	})
	if len(changes) == 0 {
		return nil
	}
	return append(changes, p.hooks...)
}

func (p *Plan) dryRun(ctx context.Context, client *kube.Client, c *Change) error {
	opts := kube.WriteOptions{DryRun: true, Strict: !p.request.LaxFields}
	if c.Action == Delete || c.Action == Recreate {
		_, err := client.Delete(ctx, c.Resource, c.Ref.Namespace, c.Ref.Name, metav1.DeleteOptions{
			DryRun: []string{metav1.DryRunAll}, PropagationPolicy: new(metav1.DeletePropagationBackground), // with none, a Job draws a warning
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	switch c.Action {
	case Create, Recreate:
		return p.dryCreate(ctx, client, c, opts)
	case Update:
		return c.dryUpdate(ctx, client, opts)
	default:
		return nil
	}
}

func (c *Change) dryUpdate(ctx context.Context, client *kube.Client, opts kube.WriteOptions) error {
	result, err := c.update(ctx, client, "", opts)
	switch {
	case err == nil:
		c.predict(result)
	case apierrors.IsConflict(err), apierrors.IsNotFound(err) && !isBinding(c.Ref) && mentions(err, `"`+c.Ref.Name+`" not found`):
		return nil // changed or deleted since it was read; the executor plans it again
	case slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool { return cause.Field == "patch" }):
		// The server does not say which field of a patch has the wrong type. Of a whole object, it does.
		if whole := client.Check(ctx, c.Resource, c.Predicted, opts); whole != nil && mentions(whole, "cannot unmarshal") {
			return whole
		}
	}
	return err
}

func (p *Plan) dryCreate(ctx context.Context, client *kube.Client, c *Change, opts kube.WriteOptions) error {
	body := c.body
	if p.newNamespaces[c.Ref.Namespace] {
		// The server refuses anything in a namespace that is still to come, before it looks at it. It can
		// judge the object's own shape in another one.
		body = &kube.Object{Object: nested.With(body.Object, metav1.NamespaceDefault, "metadata", "namespace")}
	}
	err := client.Check(ctx, c.Resource, body, opts)
	switch {
	case apierrors.IsAlreadyExists(err) && c.hook && body == c.body:
		c.Problem = p.hookObstacle(ctx, client, c)
		return nil
	case apierrors.IsAlreadyExists(err): // the last of the server's checks, so the others have passed
		return nil
	case err != nil && (c.Action == Recreate || c.leaving != nil) && mentions(err, "already allocated", "exceeded quota"): // by its old self
		return nil
	case body != c.body && err != nil && !isMalformed(err) && !isUnserved(err) && apierrors.ReasonForError(err) != "":
		return apierrors.NewNotFound(schema.GroupResource{Resource: kube.Namespaces.Plural}, c.Ref.Namespace)
	}
	return err
}

// predict takes in what the server would store. Admission webhooks and defaults can undo part of a patch,
// and what they undo is no change.
func (c *Change) predict(result *kube.Object) {
	if c.Ref.Is("", "Service") && isHeadless(result) && !isHeadless(c.Predicted) {
		c.Notes = append(c.Notes, fmt.Sprintf("stays headless, because the server keeps clusterIP: None; --recreate %s gives it an address", c.Ref))
	}
	c.Predicted = result
	if SameContent(c.Live, result) {
		c.Action = Unchanged
		c.Fields = slices.DeleteFunc(slices.Clone(c.Fields), func(f merge.Field) bool { return f.Action != merge.Keep })
		return
	}
	changed := merge.Compare(c.Live.Object, result.Object, c.Input.Schema)
	if c.replace {
		c.Fields = changed
		return
	}
	c.Fields = slices.DeleteFunc(slices.Clone(c.Fields), func(f merge.Field) bool {
		return f.Action == merge.Revert && !f.Secret && !slices.ContainsFunc(changed, func(actual merge.Field) bool {
			return strings.HasPrefix(f.Path, actual.Path) || strings.HasPrefix(actual.Path, f.Path)
		})
	})
}

// SameContent reports whether two versions of an object differ in nothing but status and bookkeeping.
func SameContent(a, b *kube.Object) bool { return reflect.DeepEqual(essence(a), essence(b)) }

// essence is an object without what changes with every write or with none.
func essence(obj *kube.Object) map[string]any {
	fields := nested.With(obj.Object, nil, "status")
	for _, key := range []string{"managedFields", "resourceVersion", "generation"} {
		fields = nested.With(fields, nil, "metadata", key)
	}
	return fields
}

// someOf names the first few of many.
func someOf(names []string) string {
	const shown = 3
	if len(names) > shown+1 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}
