package release

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// ObjectStatus is where one object stands. It holds no secrets.
type ObjectStatus struct {
	rollout.Event
	// Watched says that events have reported on the object.
	Watched bool
}

// ObjectStatus reads one object of the store's namespace, whether a release has it or not. It is named as kubectl
// names it: KIND/NAME.
func (in *Inspector) ObjectStatus(ctx context.Context, object string) (*ObjectStatus, error) {
	target, err := in.findObject(ctx, object)
	if err != nil {
		return nil, err
	}
	return in.surveyObject(ctx, target)
}

// WatchObject is ObjectStatus after a wait for the object to get ready. The error is a *rollout.Failure if it will not.
func (in *Inspector) WatchObject(ctx context.Context, object string, opts WatchOptions) (*ObjectStatus, error) {
	target, err := in.findObject(ctx, object)
	if err != nil {
		return nil, err
	}
	if rollout.Report(target.Object).State == rollout.Ready && !opts.watchesAll() {
		return in.surveyObject(ctx, target)
	}
	results, err := in.watch(ctx, []rollout.Target{target}, rollout.Options{Timeout: opts.Timeout, Settle: opts.Settle, WaitForJobs: true})
	if err != nil {
		return nil, err
	}
	return &ObjectStatus{Event: results[0], Watched: true}, nil
}

func (in *Inspector) surveyObject(ctx context.Context, target rollout.Target) (*ObjectStatus, error) {
	events, err := in.survey(ctx, []rollout.Target{target})
	if err != nil {
		return nil, err
	}
	return &ObjectStatus{Event: events[0]}, nil
}

func (in *Inspector) findObject(ctx context.Context, object string) (rollout.Target, error) {
	res, name, err := resolveObject(ctx, in.client, object)
	if err != nil {
		return rollout.Target{}, err
	}
	obj, err := in.client.Get(ctx, res, in.store.Namespace(), name)
	if apierrors.IsNotFound(err) && res.Namespaced {
		err = fmt.Errorf("%s/%s is not in namespace %q\n'kubectl get %s --all-namespaces' shows which ones exist", res.Kind, name, in.store.Namespace(), res.Plural)
	}
	if err != nil {
		return rollout.Target{}, err
	}
	in.Secrets.AddObject(obj.Object)
	if progress := rollout.Report(obj); progress.State != rollout.Ready || !progress.IsWorkload() { // text from the cluster is quoted only in that case
		in.NoteOwners(ctx, obj)
	}
	return rollout.Target{Resource: res, Object: obj, Blocking: true}, nil
}

// workloadResource knows kubectl's spellings of the kinds of workload, which avoids a discovery request. For any other
// kind it returns the zero Resource.
func workloadResource(kind string) kube.Resource {
	switch strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(kind), ".apps"), ".v1") {
	case "deploy", "deployment", "deployments":
		return kube.Deployments
	case "sts", "statefulset", "statefulsets":
		return kube.StatefulSets
	case "ds", "daemonset", "daemonsets":
		return kube.DaemonSets
	}
	return kube.Resource{}
}

// resolveObject reads KIND/NAME as kubectl does.
func resolveObject(ctx context.Context, client *kube.Client, arg string) (kube.Resource, string, error) {
	kind, name, _ := strings.Cut(arg, "/")
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return kube.Resource{}, "", fmt.Errorf("%q is not KIND/NAME, such as deployment/web", arg)
	}
	if res := workloadResource(kind); res.Kind != "" {
		return res, name, nil
	}
	discovery, err := client.Discover(ctx)
	if err != nil {
		return kube.Resource{}, "", err
	}
	res, ok := discovery.Find(kind)
	if !ok {
		return kube.Resource{}, "", fmt.Errorf("the cluster has no kind %q\n'kubectl api-resources' lists the kinds", kind)
	}
	return res, name, nil
}
