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

// Survey says where each target stands at this moment. The targets' Objects must just have been read: it reads only
// their pods, in one round trip. The Outcome is never nil.
func Survey(ctx context.Context, client *kube.Client, targets []Target) (*Outcome, error) {
	return newSurvey(targets).survey(ctx, client)
}

func (e *evaluator) survey(ctx context.Context, client *kube.Client) (*Outcome, error) {
	var group errgroup.Group
	workloads := slices.DeleteFunc(slices.Clone(e.trackers), func(t *tracker) bool { return t.workload == nil })
	for _, members := range formPodGroups(workloads) {
		g := members[0].group
		group.Go(func() error { return g.read(ctx, client, hasDeployment(members)) })
	}
	err := group.Wait()
	markStatusless(ctx, client, e.trackers)
	now := time.Now()
	for _, t := range e.trackers {
		e.measure(t, now)
		t.judgeAtOnce(now)
	}
	outcome := e.outcome(now)
	unanswered := func(t *tracker) bool { return t.reading.unanswered && t.progress.State != Ready }
	count := len(slices.DeleteFunc(slices.Clone(e.trackers), func(t *tracker) bool { return !unanswered(t) }))
	for i, t := range e.trackers {
		if unanswered(t) {
			outcome.Results[i].Unanswered = count
		}
	}
	return outcome, err
}

func newSurvey(targets []Target) *evaluator {
	return newEvaluator(targets, Options{WaitForJobs: true, Settle: new(time.Duration(0))}, nil, time.Now())
}

// judgeAtOnce corrects a measured target for a single check, which has no history and does not wait for any grace
// period.
func (t *tracker) judgeAtOnce(now time.Time) {
	p := &t.progress
	switch {
	case t.statusless && t.mayHaveNoController():
		p.State, p.Message = Ready, "It exists."
	case t.reading.mayPass:
		p.State = Failed
	case t.reading.unreadable:
		p.State = Held
	case p.State == Waiting && t.workload != nil && t.workload.observed() && t.workload.missedDeadline() != (condition{}) && t.allowedAt.IsZero():
		p.State, p.Message = Failed, sentence(t.deadlineCause())
	}
	if p.Problem == "" && t.workload != nil {
		p.Problem = crashLoopAmong(slices.Concat(t.counts.fresh, t.counts.stale), now)
	}
}

// HasCrashed reports whether a pod shows a crash loop, which its workload's status hides between two crashes.
func HasCrashed(obj *kube.Object) bool {
	now := time.Now()
	return crashLoopAmong([]*pod{parsePod(obj, nil, now)}, now) != ""
}

// crashLoopAmong names a container that has restarted again and again, or for lack of memory, and has not stayed up
// since for long enough that the kubelet resets its back-off. It returns "" if there is none.
func crashLoopAmong(pods []*pod, now time.Time) string {
	const forgottenAfter = 10 * time.Minute
	loops := func(c container) bool {
		exit := c.lastExit()
		if exit == nil || !c.longRunning && c.fault() == "" || c.RestartCount < 2 && exit.Reason != oomKilled {
			return false
		}
		return c.State.Running == nil || now.Sub(c.upSince) < forgottenAfter
	}
	p := firstPod(pods, func(p *pod) bool { return slices.ContainsFunc(p.containers, loops) })
	if p == nil {
		return ""
	}
	c := p.containers[slices.IndexFunc(p.containers, loops)]
	if c.RestartCount < 2 {
		return sentence("container "+c.Name+" of pod "+p.name+" has exited", exitText(c.lastExit()))
	}
	return sentence(fmt.Sprintf("container %s of pod %s has crashed %d times", c.Name, p.name, c.RestartCount), exitText(c.lastExit()))
}

// read fills a pod group once. It skips what we are not allowed to list.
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
