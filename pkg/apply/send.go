package apply

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
)

// send makes the request of one step, and is the only place that does. The entry has no outcome yet.
func send(ctx context.Context, client *kube.Client, step plan.Step) plan.Entry {
	e := plan.Entry{Step: step, Before: step.Before}
	if step.Writes() && step.Precondition == (plan.Precondition{}) {
		e.Err = fmt.Errorf("internal error: a %s with no precondition", step.Verb)
		return e
	}
	opts, ref := step.Options, step.Ref
	opts.DryRun = step.DryRun
	switch {
	case step.Verb == plan.VerbDelete:
		gone, err := client.Delete(ctx, step.Resource, ref.Namespace, ref.Name, deleteOptions(step))
		if !apierrors.IsNotFound(err) {
			e.Terminating, e.Err = err == nil && !gone, err
		}
	case step.Verb == plan.VerbPatch && opts.Apply:
		e.After, e.Err = applyOnServer(ctx, client, step, opts)
	case step.Verb == plan.VerbPatch:
		var patch []byte
		if patch, e.Err = conditionalPatch(step); e.Err == nil {
			e.After, e.Err = client.Patch(ctx, step.Resource, ref.Namespace, ref.Name, step.PatchType, patch, opts)
		}
	case step.Verb == plan.VerbReplace: // the body has the resourceVersion, since a PUT of some kinds needs one
		e.After, e.Err = client.Update(ctx, step.Resource, step.Body, opts)
	case ref.RunsOnce() && !step.DryRun:
		e.After, e.Err = createOnce(ctx, client, step)
	default:
		// Nothing compares a CRD from crds/ with what was stored, since no undo touches it.
		opts.MetadataOnly = step.DryRun || step.Change.FromCRDs && step.Resource == kube.CRDs
		e.After, e.Err = client.Create(ctx, step.Resource, step.Body, opts)
	}
	return e
}

// applyOnServer takes fields from other managers. The plan has found those conflicts, and the precondition rules out others.
func applyOnServer(ctx context.Context, client *kube.Client, step plan.Step, opts kube.WriteOptions) (*kube.Object, error) {
	version := step.Precondition.ResourceVersion
	if step.Managers != nil && !step.DryRun {
		metadata := map[string]any{"managedFields": step.Managers, "resourceVersion": version}
		patch, _ := json.Marshal(map[string]any{"metadata": metadata}) // decoded JSON always encodes
		stored, err := client.Patch(ctx, step.Resource, step.Ref.Namespace, step.Ref.Name, types.MergePatchType, patch, kube.WriteOptions{})
		if err != nil {
			return nil, err
		}
		version = stored.GetResourceVersion()
	}
	// With the UID, it does not create an object that was deleted in the meantime.
	body := &kube.Object{Object: nested.With(step.Body.Object, string(step.Before.GetUID()), "metadata", "uid")}
	return client.Apply(ctx, step.Resource, body, version, opts)
}

func deleteOptions(step plan.Step) metav1.DeleteOptions {
	opts := metav1.DeleteOptions{PropagationPolicy: &step.Cascade}
	if step.DryRun {
		opts.DryRun = []string{metav1.DryRunAll}
		return opts
	}
	opts.Preconditions = &metav1.Preconditions{UID: &step.Precondition.UID}
	if version := step.Precondition.ResourceVersion; version != "" {
		opts.Preconditions.ResourceVersion = &version
	}
	return opts
}

// conditionalPatch applies only to the object that it was planned from. That also keeps a holder that has lost the
// lock from overwriting its successor.
func conditionalPatch(step plan.Step) ([]byte, error) {
	key, value := "resourceVersion", step.Precondition.ResourceVersion
	if value == "" {
		key, value = "uid", string(step.Precondition.UID)
	}
	if value == "" {
		return step.Patch, nil
	}
	if step.PatchType == types.JSONPatchType {
		var operations []any
		if err := kjson.Unmarshal(step.Patch, &operations); err != nil {
			return nil, err
		}
		return json.Marshal(append(operations, map[string]any{"op": "add", "path": "/metadata/" + key, "value": value}))
	}
	var fields map[string]any
	if err := kjson.Unmarshal(step.Patch, &fields); err != nil {
		return nil, err
	}
	return json.Marshal(nested.With(fields, value, "metadata", key))
}

// errNotCreated marks a create that got no answer and has left no object, so that it can be tried again.
var errNotCreated = errors.New("it was not created")

// createOnce creates a Job or a Pod. If the reply is lost, it looks for the object: sending the request again could
// run the program twice.
func createOnce(ctx context.Context, client *kube.Client, step plan.Step) (*kube.Object, error) {
	opts, sent := step.Options, time.Now()
	opts.Once = true
	created, err := client.Create(ctx, step.Resource, step.Body, opts)
	if !kube.MayHaveLanded(err) {
		return created, err
	}
	found, getErr := client.Get(ctx, step.Resource, step.Ref.Namespace, step.Ref.Name)
	ttl, expires := nested.Get[any](step.Body.Object, "spec", "ttlSecondsAfterFinished").(int64)
	switch {
	case getErr == nil && labels.SelectorFromValidatedSet(step.Body.GetAnnotations()).Matches(labels.Set(found.GetAnnotations())):
		return found, nil
	case getErr != nil && !apierrors.IsNotFound(getErr):
		return nil, err
	case expires && time.Since(sent) > time.Duration(ttl+1)*time.Second:
		return nil, fmt.Errorf("it may have run and been removed by its TTL, so it is not created again: %w", err)
	}
	return nil, fmt.Errorf("%w: %w", errNotCreated, err)
}
