package rollout

import (
	"context"
	"errors"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

// IsWorkload reports whether ref is a Deployment, a StatefulSet or a DaemonSet.
func IsWorkload(ref kube.Ref) bool {
	return ref.Group == "apps" && (ref.Kind == "Deployment" || ref.Kind == "StatefulSet" || ref.Kind == "DaemonSet")
}

// Replaces says what changing a workload from before (nil: it is created) to after does to its pods.
func Replaces(before, after *kube.Object) (effect Effect, isWorkload bool) { return Effect{}, false }

// Report judges an object by its own status, with no request.
func Report(obj *kube.Object) Progress { return Progress{} }

// Watch waits for the blocking targets. The Outcome is never nil.
func Watch(ctx context.Context, client *kube.Client, targets []Target, opts Options, emit func(Event)) (*Outcome, error) {
	return &Outcome{}, errors.ErrUnsupported
}

// Look reads the targets and their pods once.
func Look(ctx context.Context, client *kube.Client, targets []Target) (*Outcome, error) {
	return &Outcome{}, errors.ErrUnsupported
}

// AwaitCompletion waits until a hook's Job or Pod has succeeded. Other kinds return at once.
func AwaitCompletion(ctx context.Context, client *kube.Client, hook *kube.Object, timeout time.Duration, emit func(Event)) error {
	return errors.ErrUnsupported
}

// Logs reads the whole logs of a Pod, or of a Job's pods.
func Logs(ctx context.Context, client *kube.Client, obj *kube.Object) ([]Container, error) {
	return nil, errors.ErrUnsupported
}

// Undo puts a workload back on an earlier pod template.
func Undo(ctx context.Context, client *kube.Client, workload Target) (Target, error) {
	return Target{}, errors.ErrUnsupported
}

// Restart starts a rolling restart.
func Restart(ctx context.Context, client *kube.Client, workload Target) (Target, error) {
	return Target{}, errors.ErrUnsupported
}

// Simulation describes a Deployment's rolling update.
type Simulation struct {
	Replicas       int
	MaxSurge       string // a number or a percentage; 25% if empty
	MaxUnavailable string // likewise
	Fail           bool   // the new pods never become available, and the rollout is undone
}

// Simulate steps through a rolling update with no cluster.
func Simulate(s Simulation) ([]Event, error) { return nil, errors.ErrUnsupported }
