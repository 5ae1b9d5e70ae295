package node

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"

	"example.com/kubectl-release/test/sandbox/realnode"
	"example.com/kubectl-release/test/testenv"
)

var record = flag.Bool("record", false, "write pkg/rollout/testdata/recordings")

// TestRecord deploys without the plugin, so that nothing is undone and each recording goes on past any verdict.
func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("rewrites the recordings: run make recordings")
	}
	eachScenario(t, func(t *testing.T, e *testenv.Env, s scenario, upgrading func()) {
		r := &recorder{t: t, client: dynamic.NewForConfigOrDie(e.Config), namespace: e.Namespace}
		before, ref := s.before(t)
		r.write(parse(t, withOwnImages(e, before)))
		e.Kubectl("rollout", "status", ref)

		ctx, stop := context.WithCancel(t.Context())
		defer r.watches.Wait()
		defer stop()
		r.watchAll(ctx)
		manifests := s.after
		if s.hook != "" {
			manifests = []string{s.hook}
		}
		for _, manifest := range manifests {
			r.apply(parse(t, withOwnImages(e, manifest)))
		}
		upgrading()
		outlastVerdict(t, e, s)
		r.save(recordingPath(t, e, s))
	})
}

// outlastVerdict waits for what the pods do and not only for a time, since a busy machine slows the node severalfold.
func outlastVerdict(t *testing.T, e *testenv.Env, s scenario) {
	const margin, enoughRestarts = 45 * time.Second, 4
	switch {
	case len(s.causes) == 0:
		// An app that needs its database is rolled out, and ready for moments, long before that is up.
		for _, manifest := range slices.Backward(s.after) {
			object := parse(t, manifest)
			e.Kubectl("rollout", "status", object.GetKind()+"/"+object.GetName())
		}
	case s.restarts:
		for mostRestarts(t, e) < enoughRestarts {
			time.Sleep(time.Second)
		}
	case !s.alone:
		time.Sleep(90 * time.Second)
	}
	time.Sleep(margin)
}

func mostRestarts(t *testing.T, e *testenv.Env) (most int32) {
	pods, err := e.Client.CoreV1().Pods(e.Namespace).List(t.Context(), metav1.ListOptions{})
	check(t, err)
	for _, pod := range pods.Items {
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			most = max(most, c.RestartCount)
		}
	}
	return most
}

// recordingPath adds the kubelet's version to the name, unless it is that of conda-forge, the default.
func recordingPath(t *testing.T, e *testenv.Env, s scenario) string {
	kubelet := version.MustParseGeneric(e.Field("node/"+realnode.Name, "{.status.nodeInfo.kubeletVersion}"))
	release := version.MajorMinor(kubelet.Major(), kubelet.Minor()).String()
	name := strings.TrimSuffix(s.name+"-kubelet-"+release, "-kubelet-1.34")
	return filepath.Join(testenv.Root(t), "pkg", "rollout", "testdata", "recordings", name+".jsonl.gz")
}

// line is a watch event, or the write that starts a wait.
type line struct {
	At     time.Time                  `json:"at"`
	Type   watch.EventType            `json:"type"`
	Object *unstructured.Unstructured `json:"object"`
	Before *unstructured.Unstructured `json:"before,omitempty"`
}

type recorder struct {
	t         *testing.T
	client    dynamic.Interface
	namespace string
	watches   sync.WaitGroup

	mu    sync.Mutex
	lines []line
}

func (r *recorder) watchAll(ctx context.Context) {
	r.watch(ctx, r.client.Resource(schema.GroupVersionResource{Version: "v1", Resource: "nodes"}))
	for _, name := range strings.Fields("deployments.v1.apps statefulsets.v1.apps daemonsets.v1.apps replicasets.v1.apps jobs.v1.batch pods.v1. events.v1.") {
		resource, _ := schema.ParseResourceArg(name)
		r.watch(ctx, r.client.Resource(*resource).Namespace(r.namespace))
	}
}

// watch records what exists before it returns, and then each change until ctx ends.
func (r *recorder) watch(ctx context.Context, resource dynamic.ResourceInterface) {
	list, err := resource.List(ctx, metav1.ListOptions{})
	check(r.t, err)
	for _, object := range list.Items {
		r.note(watch.Added, &object)
	}
	changes, err := resource.Watch(ctx, metav1.ListOptions{ResourceVersion: list.GetResourceVersion()})
	check(r.t, err)
	r.watches.Go(func() {
		defer changes.Stop()
		for change := range changes.ResultChan() {
			if change.Type == watch.Error {
				break
			}
			r.note(change.Type, change.Object.(*unstructured.Unstructured))
		}
		if ctx.Err() == nil {
			r.t.Errorf("the watch of %s ended early", list.GetKind())
		}
	})
}

func (r *recorder) note(kind watch.EventType, object *unstructured.Unstructured) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lines = append(r.lines, line{At: time.Now().UTC(), Type: kind, Object: object})
}

// apply holds the lock through the write, so that its line comes before those of its effects.
func (r *recorder) apply(object *unstructured.Unstructured) {
	before, err := r.resourceOf(object).Get(r.t.Context(), object.GetName(), metav1.GetOptions{})
	if !apierrors.IsNotFound(err) {
		check(r.t, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	written := r.write(object)
	r.lines = append(r.lines, line{At: time.Now().UTC(), Type: "APPLIED", Object: written, Before: before})
}

func (r *recorder) write(object *unstructured.Unstructured) *unstructured.Unstructured {
	written, err := r.resourceOf(object).Apply(r.t.Context(), object.GetName(), object, metav1.ApplyOptions{FieldManager: "recorder"})
	check(r.t, err)
	return written
}

func (r *recorder) resourceOf(object *unstructured.Unstructured) dynamic.ResourceInterface {
	resource, _ := meta.UnsafeGuessKindToResource(object.GroupVersionKind())
	return r.client.Resource(resource).Namespace(r.namespace)
}

func (r *recorder) save(path string) {
	if r.t.Failed() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	for _, l := range r.lines {
		l.Object.SetManagedFields(nil)
		if l.Before != nil {
			l.Before.SetManagedFields(nil)
		}
		// A node lists the images of every other scenario.
		unstructured.RemoveNestedField(l.Object.Object, "status", "images")
		check(r.t, json.NewEncoder(writer).Encode(l))
	}
	check(r.t, writer.Close())
	check(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(r.t, os.WriteFile(path, packed.Bytes(), 0o644))
}
