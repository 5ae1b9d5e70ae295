package rollout

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/polymorphichelpers"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/lastapplied"
)

// ErrNoEarlierRevision means that a workload's controller has kept no pod template but the present one.
var ErrNoEarlierRevision = errors.New("no earlier revision to go back to")

// Undo puts a workload back on the pod template of workload.Before or, with no Before, on the one before the
// present one. It is kubectl rollout undo, after which the last-applied annotation is made to match. It returns
// the target to watch.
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
	revisions, err := revisionsOf(ctx, client, workload.Object)
	if err != nil && workload.Before == nil {
		return nil, err
	}
	i := slices.IndexFunc(revisions, func(r revision) bool {
		if workload.Before != nil {
			return sameTemplate(r.template, templateOf(workload.Before))
		}
		return !sameTemplate(r.template, templateOf(workload.Object))
	})
	ref := kube.RefOf(workload.Object)
	var template map[string]any
	switch paused := nested.Get[bool](workload.Object.Object, "spec", "paused"); {
	case workload.Before != nil && (i < 0 || paused):
		// kubectl cannot help when the history is gone or the Deployment is paused, but the template is at hand.
		template = templateOf(workload.Before)
		patch, _ := json.Marshal([]any{map[string]any{"op": "replace", "path": "/spec/template", "value": template}})
		_, err = client.Patch(ctx, workload.Resource, ref.Namespace, ref.Name, types.JSONPatchType, patch, kube.WriteOptions{})
	case i < 0:
		return nil, ErrNoEarlierRevision
	default:
		template = revisions[i].template
		err = kubectlUndo(ctx, client, workload.Object, revisions[i].number)
	}
	if err != nil {
		return nil, err
	}
	annotations, err := repairedAnnotations(workload, template)
	if err != nil {
		return nil, err
	}
	patch, _ := json.Marshal(map[string]any{"metadata": map[string]any{"annotations": annotations}})
	return client.Patch(ctx, workload.Resource, ref.Namespace, ref.Name, types.MergePatchType, patch, kube.WriteOptions{})
}

// revision is a pod template that a controller has kept.
type revision struct {
	number   int64
	template map[string]any
}

// revisionsOf lists a workload's revisions, the latest first.
func revisionsOf(ctx context.Context, client *kube.Client, obj *kube.Object) ([]revision, error) {
	res := kube.ControllerRevisions
	if obj.GetKind() == deployment {
		res = kube.ReplicaSets
	}
	list, err := client.List(ctx, res, obj.GetNamespace(), kube.ListOptions{Labels: selectorText(selectorOf(obj))})
	if err != nil {
		return nil, err
	}
	var revisions []revision
	for _, item := range list.Items {
		r := revision{nested.Get[int64](item.Object, "revision"), nested.Get[map[string]any](item.Object, "data", "spec", "template")}
		if res == kube.ReplicaSets {
			r.number, _ = strconv.ParseInt(parseWorkload(item).revision(), 10, 64)
			r.template = templateOf(item)
		}
		if controllerOf(item) == obj.GetUID() && r.number > 0 {
			delete(r.template, "$patch")
			delete(nested.Get[map[string]any](r.template, "metadata", "labels"), "pod-template-hash")
			revisions = append(revisions, r)
		}
	}
	slices.SortFunc(revisions, func(a, b revision) int { return cmp.Compare(b.number, a.number) })
	return revisions, nil
}

// repairedAnnotations returns the annotations from before the undo, which replaces a Deployment's with its old
// ReplicaSet's, and a last-applied one that holds the restored template.
func repairedAnnotations(workload Target, template map[string]any) (map[string]any, error) {
	annotations := map[string]any{}
	maps.Copy(annotations, nested.Get[map[string]any](workload.Object.Object, "metadata", "annotations"))
	maps.DeleteFunc(annotations, func(key string, _ any) bool { // these belong to the revision
		return strings.HasPrefix(key, "deployment.kubernetes.io/") || strings.HasPrefix(key, "deprecated.daemonset.") || key == polymorphichelpers.ChangeCauseAnnotation
	})
	applied, _ := lastapplied.Read(workload.Object.Object)
	spec := nested.Get[map[string]any](applied, "spec")
	if spec == nil {
		return annotations, nil
	}
	spec["template"] = template
	if workload.Before != nil {
		// What was applied then is a better record than the same with the server's defaults, if it still held.
		earlier, _ := lastapplied.Read(workload.Before.Object)
		if own := nested.Get[map[string]any](earlier, "spec", "template"); own != nil && firstChange(own, own, template, "template") == "" {
			spec["template"] = own
		}
	}
	text, err := lastapplied.Encode(applied, annotations)
	if annotations[lastapplied.Key] = text; text == "" {
		annotations[lastapplied.Key] = nil // too large now, and none is better than a stale one
	}
	return annotations, err
}

func kubectlUndo(ctx context.Context, client *kube.Client, obj *kube.Object, toRevision int64) error {
	config := &rest.Config{QPS: -1, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON}}
	clientset, err := kubernetes.NewForConfigAndClient(config, &http.Client{Transport: viaClient{ctx, client}})
	if err != nil {
		return err
	}
	rollbacker, err := polymorphichelpers.RollbackerFor(obj.GroupVersionKind().GroupKind(), clientset)
	if err != nil {
		return err
	}
	_, err = rollbacker.Rollback(obj, nil, toRevision, cmdutil.DryRunNone)
	return err
}

// viaClient gives kubectl's requests what its rollbacker has no parameters for: a context, our retries and our
// field manager.
type viaClient struct {
	ctx    context.Context
	client *kube.Client
}

func (v viaClient) RoundTrip(r *http.Request) (*http.Response, error) {
	req := kube.Request{Method: r.Method, Path: r.URL.Path, Query: r.URL.Query(), ContentType: r.Header.Get("Content-Type")}
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
		var err error
		if req.Body, err = io.ReadAll(r.Body); err != nil {
			return nil, err
		}
		req.Query.Set("fieldManager", kube.FieldManager)
	}
	body, err := v.client.Do(v.ctx, req)
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {runtime.ContentTypeJSON}}, Body: io.NopCloser(bytes.NewReader(body))}, nil
}
