package rollout

import (
	"context"
	"errors"

	"example.com/kubectl-release/pkg/kube"
)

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

// ErrNoEarlierRevision means that a workload has no pod template to go back to.
var ErrNoEarlierRevision = errors.New("there is no earlier pod template")
