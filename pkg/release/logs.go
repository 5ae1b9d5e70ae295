package release

import (
	"context"
	"fmt"
	"io"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/rollout"
)

// LogLine is one line of a container's log.
type LogLine struct {
	Pod       string `json:"pod"`
	Container string `json:"container"`
	Text      string `json:"text"`
}

// podLogs turns the logs of the pods that a run starts into events. A nil one does nothing.
type podLogs struct {
	op        *operation
	ctx       context.Context
	oldPods   map[types.UID]bool
	followers map[types.UID]*rollout.LogFollower // by the object that has the pods; a run reports one entry at a time
}

// followLogs returns nil unless logs are asked for. Call it before the first write, to tell new pods from old ones.
func (op *operation) followLogs(ctx context.Context) *podLogs {
	if !op.opts.Logs {
		return nil
	}
	l := &podLogs{op: op, ctx: ctx, oldPods: map[types.UID]bool{}, followers: map[types.UID]*rollout.LogFollower{}}
	var mu sync.Mutex
	var group sync.WaitGroup
	for _, c := range op.plan.Filter(func(c *plan.Change) bool { return c.Live != nil && c.Writes() && hasPods(c.Ref) }) {
		group.Go(func() {
			pods, err := op.client.List(ctx, kube.Pods, c.Ref.Namespace, rollout.PodsOf(c.Live))
			if err != nil {
				return // the log follower gets the same error and reports it
			}
			mu.Lock()
			defer mu.Unlock()
			for _, pod := range pods.Items {
				l.oldPods[pod.GetUID()] = true
			}
		})
	}
	group.Wait()
	return l
}

func hasPods(ref kube.Ref) bool { return ref.RunsOnce() || rollout.IsWorkload(ref) }

// see follows the pods of an object that has been written, and finishes with a hook's when it has ended.
func (l *podLogs) see(e plan.Entry) {
	if l == nil || e.After == nil || !hasPods(e.Step.Ref) {
		return
	}
	uid := e.After.GetUID()
	switch follower := l.followers[uid]; {
	case follower != nil && e.Step.Until == plan.UntilComplete:
		follower.Finish()
		delete(l.followers, uid)
	case follower == nil && e.Outcome == plan.Done && (e.Step.Verb == plan.VerbCreate || e.Step.Verb == plan.VerbPatch || e.Step.Verb == plan.VerbReplace):
		l.op.podSecrets.note(l.ctx, l.op.client, l.op.Secrets, e.After)
		l.followers[uid] = rollout.FollowLogs(l.ctx, l.op.client, e.After, rollout.LogOptions{
			Skip: l.oldPods, Open: l.open,
			OnGap: func(err error) { l.op.notice(fmt.Sprintf("logs of %s are missing: %v", e.Step.Ref, err)) },
		})
	}
}

// finish delivers what the pods have written so far.
func (l *podLogs) finish() {
	if l == nil {
		return
	}
	var group sync.WaitGroup
	for _, follower := range l.followers {
		group.Go(follower.Finish)
	}
	group.Wait()
}

// open masks a log as a whole, since a secret may span lines.
func (l *podLogs) open(pod, container string) io.WriteCloser {
	return maskedLog{l.op.Secrets.Writer(logEvents{l.op.Release, pod, container})}
}

type maskedLog struct{ *redact.Writer }

func (m maskedLog) Close() error { return m.Flush() }

// logEvents sends each line that is written to it as an event.
type logEvents struct {
	release        *Release
	pod, container string
}

func (w logEvents) Write(lines []byte) (int, error) {
	for line := range strings.Lines(string(lines)) {
		w.release.emit(Event{Type: EventLog, Log: &LogLine{Pod: w.pod, Container: w.container, Text: strings.TrimSuffix(line, "\n")}})
	}
	return len(lines), nil
}
