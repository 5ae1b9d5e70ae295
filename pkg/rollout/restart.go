package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

const restartedAt = "kubectl.kubernetes.io/restartedAt"

// CanRestart returns the error with which Restart would refuse a workload, or nil.
func CanRestart(workload *kube.Object) error {
	switch ref := kube.RefOf(workload); {
	case !IsWorkload(ref):
		return fmt.Errorf("%s cannot be restarted: only a Deployment, a StatefulSet or a DaemonSet can", ref)
	case nested.Get[bool](workload.Object, "spec", "paused"):
		return fmt.Errorf("%s is paused, and would not restart\nResume it first: kubectl rollout resume deployment/%s --namespace %s", ref, ref.Name, ref.Namespace)
	}
	return nil
}

// Restart starts a rolling restart, as kubectl rollout restart does, and returns the target to watch.
func Restart(ctx context.Context, client *kube.Client, workload Target) (Target, error) {
	if err := CanRestart(workload.Object); err != nil {
		return Target{}, err
	}
	now := time.Now().UTC()
	stamp := now.Format(time.RFC3339)
	if last, _ := time.Parse(time.RFC3339, nested.Get[string](templateOf(workload.Object), "metadata", "annotations", restartedAt)); last.Unix() == now.Unix() {
		stamp = now.Format(time.RFC3339Nano) // the same stamp again would change nothing, or bring the last pods back
	}
	patch, _ := json.Marshal(map[string]any{"spec": map[string]any{"template": map[string]any{
		"metadata": map[string]any{"annotations": map[string]string{restartedAt: stamp}},
	}}})
	ref := kube.RefOf(workload.Object)
	// Under our own field manager the stamp would count as the chart's, and Helm's next apply would drop it.
	body, err := client.Do(ctx, kube.Request{
		Method: http.MethodPatch, Path: workload.Resource.Path(ref.Namespace, ref.Name), Query: url.Values{"fieldManager": {"kubectl-rollout"}},
		Body: patch, ContentType: string(types.MergePatchType),
	})
	restarted := &kube.Object{}
	if err == nil {
		err = kjson.Unmarshal(body, &restarted.Object)
	}
	if err != nil {
		return Target{}, fmt.Errorf("restart %s: %w", ref, err)
	}
	return Target{Resource: workload.Resource, Object: restarted, Before: workload.Object, Blocking: true}, nil
}
