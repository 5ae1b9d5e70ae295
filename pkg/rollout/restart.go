package rollout

import (
	"fmt"
	"time"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

const restartedAt = "kubectl.kubernetes.io/restartedAt"

// RestartedAt returns the time of a workload's last rolling restart as it is stored, or "".
func RestartedAt(workload *kube.Object) string {
	return nested.Get[string](templateOf(workload), "metadata", "annotations", restartedAt)
}

// Restarted returns a workload as kubectl rollout restart would change it.
func Restarted(workload *kube.Object, now time.Time) (*kube.Object, error) {
	if nested.Get[bool](workload.Object, "spec", "paused") {
		const paused = "it is paused, and would not restart\nResume it first: kubectl rollout resume deployment/%s --namespace %s"
		return nil, fmt.Errorf(paused, workload.GetName(), workload.GetNamespace())
	}
	stamp := now.UTC().Format(time.RFC3339)
	if last, _ := time.Parse(time.RFC3339, RestartedAt(workload)); last.Unix() == now.Unix() {
		stamp = now.UTC().Format(time.RFC3339Nano) // the same timestamp again would change nothing, or bring the last pods back
	}
	return &kube.Object{Object: nested.With(workload.Object, stamp, "spec", "template", "metadata", "annotations", restartedAt)}, nil
}
