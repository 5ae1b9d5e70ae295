package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/kube"
)

// Look reads the targets and their pods once, in one round trip, and says where each stands. A target's Object
// may be a manifest. One that does not exist is Failed, and one that we may not read is Held. The Outcome is
// never nil.
func Look(ctx context.Context, client *kube.Client, targets []Target) (*Outcome, error) {
	return look(ctx, client, targets, true)
}

// Survey is Look for targets whose Objects have just been read. It reads only their pods.
func Survey(ctx context.Context, client *kube.Client, targets []Target) (*Outcome, error) {
	return look(ctx, client, targets, false)
}

func look(ctx context.Context, client *kube.Client, targets []Target, again bool) (*Outcome, error) {
	e := newEvaluator(targets, Options{WaitForJobs: true}, nil, time.Now())
	var group errgroup.Group
	workloads := slices.DeleteFunc(slices.Clone(e.trackers), func(t *tracker) bool { return t.workload == nil })
	for _, members := range formPodGroups(workloads) {
		g := members[0].group
		group.Go(func() error { return g.read(ctx, client, hasDeployment(members)) })
	}
	refusals := make([]error, len(targets))
	for i, t := range e.trackers {
		if !again || t.Object.GetUID() != "" && !isCustom(t.ref) && t.Object.Object["status"] == nil {
			continue // a kind with no status is ready by existing
		}
		group.Go(func() error {
			obj, err := client.Get(ctx, t.Resource, t.ref.Namespace, t.ref.Name)
			switch {
			case err == nil:
				t.see(obj, e.began)
			case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
				t.gone, refusals[i] = true, err
			default:
				return fmt.Errorf("read %s: %w", t.ref, err)
			}
			return nil
		})
	}
	err := group.Wait()
	markStatusless(ctx, client, e.trackers)
	now := time.Now()
	for i, t := range e.trackers {
		e.measure(t, now)
		switch {
		case apierrors.IsForbidden(refusals[i]):
			t.progress = Progress{Ref: t.ref, State: Held, Message: "You are not allowed to read it."}
		case t.gone && expires(t.current):
			t.progress = Progress{Ref: t.ref, State: Ready, Message: "It has ended, and its TTL has removed it."}
		case t.gone:
			t.progress = Progress{Ref: t.ref, State: Failed, Message: "It does not exist."}
		case t.statusless:
			t.progress.State, t.progress.Message = Ready, "It exists."
		case t.progress.State == Waiting && t.workload != nil && t.workload.observed() && t.workload.missedDeadline() != (condition{}):
			t.progress.State, t.progress.Message = Failed, sentence(t.deadlineCause())
		}
	}
	return e.outcome(now), err
}

// read fills a pod group once. What we may not list is done without.
func (g *podGroup) read(ctx context.Context, client *kube.Client, withSets bool) error {
	var pods, sets *kube.List
	var group errgroup.Group
	list := func(res kube.Resource, into **kube.List) {
		group.Go(func() (err error) {
			if *into, err = client.List(ctx, res, g.namespace, kube.ListOptions{Labels: g.selector}); apierrors.IsForbidden(err) {
				return nil
			}
			return err
		})
	}
	list(kube.Pods, &pods)
	if withSets {
		list(kube.ReplicaSets, &sets)
	}
	err := group.Wait()
	if sets != nil {
		g.updateSets(kube.Update{Changed: sets.Items}, func(types.UID) {})
	}
	if pods != nil {
		g.updatePods(kube.Update{Changed: pods.Items}, time.Now(), func(types.UID) {})
	}
	return err
}
