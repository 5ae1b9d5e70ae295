package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/kube"
)

// tick is how often grace periods and deadlines are checked, which takes no request. Changes are judged as they come.
const tick = 200 * time.Millisecond

// Watch waits until every blocking target is ready or held, and calls emit, on the caller's goroutine, with each
// change. The error is a *Failure, with its evidence, when a target will not get there. Watch waits for an API server
// outage to end; an outage that lasts longer than the wait gives kube.ErrUnknownOutcome. The Outcome is never nil.
func Watch(ctx context.Context, client *kube.Client, targets []Target, opts Options, emit func(Event)) (*Outcome, error) {
	e := newEvaluator(targets, opts, emit, time.Now())
	err := watch(ctx, client, e)
	return e.outcome(time.Now()), err
}

// AwaitCompletion waits until a hook's Job or Pod, as its creation returned it, has succeeded. Other kinds
// return at once. With no timeout it gets five minutes. The error is a *Failure if the hook is at fault.
func AwaitCompletion(ctx context.Context, client *kube.Client, hook *kube.Object, timeout time.Duration, emit func(Event)) error {
	target := Target{Resource: kube.Pods, Object: hook, Blocking: true}
	if ref := kube.RefOf(hook); ref.IsJob() {
		target.Resource = kube.Jobs
	} else if !ref.IsPod() {
		return nil
	}
	e := newEvaluator([]Target{target}, Options{Timeout: cmp.Or(max(timeout, 0), defaultLimit), WaitForJobs: true}, emit, time.Now())
	e.trackers[0].hook, e.defaultTimeout = true, timeout <= 0
	return watch(ctx, client, e)
}

// watcher is the I/O around an evaluator. Its watches send their changes to one goroutine, which owns all the state.
type watcher struct {
	*evaluator
	client  *kube.Client
	changes chan func()
	err     error

	byUID       map[types.UID]*tracker
	touched     []*tracker
	followed    map[kube.Ref]bool
	nodeWatches int
	heldUp      map[*tracker]bool
	deleted     map[types.UID]bool
	deletions   map[string]int // by the pod's namespace and name
}

func watch(ctx context.Context, client *kube.Client, e *evaluator) error {
	lookUpExpectations(ctx, client, e.trackers)
	e.start()
	w := &watcher{
		evaluator: e, client: client, changes: make(chan func(), 1024), byUID: map[types.UID]*tracker{},
		followed: map[kube.Ref]bool{}, heldUp: map[*tracker]bool{}, deleted: map[types.UID]bool{}, deletions: map[string]int{},
	}
	failed, err := w.run(ctx)
	if err != nil {
		return err
	}
	if failed == nil {
		e.finish(nil, time.Now())
		return nil
	}
	ended := time.Now()
	if !failed.failure.Superseded() {
		collectEvidence(ctx, client, failed)
	}
	e.finish(failed, ended)
	if failed.reading.unreadable && !failed.gone {
		return fmt.Errorf("%w: %w", kube.ErrUnknownOutcome, failed.failure)
	}
	return failed.failure
}

func (w *watcher) run(ctx context.Context) (failed *tracker, err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if w.waiting() {
		for _, t := range w.open {
			w.byUID[t.current.GetUID()] = t
		}
		w.followTargets(ctx)
		w.followPods(ctx, slices.DeleteFunc(slices.Clone(w.open), func(t *tracker) bool { return !t.Blocking || t.workload == nil && !losesItsPods(t.current) }))
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for due := w.open; ; {
		failed = w.evaluate(due, time.Now())
		if failed != nil && (failed.isFinal() || w.confirm(ctx, failed)) {
			return failed, nil
		}
		if w.outage.watches == 0 {
			w.intervene(ctx, due)
			if !w.waiting() {
				return nil, nil
			}
		} else if time.Since(w.outage.since) >= time.Second {
			kube.AnnounceOutage(ctx, w.outage.cause)
		}
		w.touched = nil
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-ticker.C:
			// Whatever has queued up comes first, so that no verdict is based on an old state.
			for range len(w.changes) {
				(<-w.changes)()
			}
			w.investigate(ctx, time.Now())
			due = w.open
		case change := <-w.changes:
			change()
			w.gather()
			due = w.touched
		}
		if w.err != nil {
			return nil, w.err
		}
		if outage := w.outageError(time.Now()); outage != nil {
			return nil, kube.GiveUpOnOutage(ctx, outage)
		}
	}
}

// gather takes in more changes before a large workload is judged, since that counts all its pods. A small one is
// judged after every change, for an exact timeline.
func (w *watcher) gather() {
	const perPod, longest = 40 * time.Microsecond, 50 * time.Millisecond
	isSmall := func(t *tracker) bool { return t.progress.Budget.Ceiling <= manyPods }
	if len(w.touched) == 0 || isSmall(w.touched[0]) {
		return
	}
	enough := time.After(min(time.Duration(w.touched[0].progress.Budget.Ceiling)*perPod, longest))
	for !slices.ContainsFunc(w.touched, isSmall) {
		select {
		case change := <-w.changes:
			change()
		case <-enough:
			return
		}
	}
}

func (w *watcher) touch(t *tracker) {
	if !slices.Contains(w.touched, t) {
		w.touched = append(w.touched, t)
	}
}

func (w *watcher) touchUID(uid types.UID) {
	if t := w.byUID[uid]; t != nil {
		w.touch(t)
	}
}

// intervene does what the options allow to get targets moving, and saves evidence that may not last.
func (w *watcher) intervene(ctx context.Context, trackers []*tracker) {
	for _, t := range trackers {
		if t.Blocking && losesItsPods(t.current) {
			saveLogs(ctx, w.client, t)
		}
		if !t.Blocking || t.workload == nil {
			continue
		}
		if t.symptom.contended && w.opts.OnShortage != nil && !w.heldUp[t] {
			w.heldUp[t] = true
			w.opts.OnShortage(Shortage{Workload: t.ref, Quota: t.symptom.demand.quota, Requested: t.symptom.demand.requested})
			t.busyAt = time.Now()
		}
		if w.opts.DeleteStuckPod != nil {
			for _, p := range t.stuckPods() {
				w.deleteStuckPod(t, p)
			}
		}
	}
}

func (w *watcher) deleteStuckPod(t *tracker, p *pod) {
	const tries = 3 // stop trying if the controller keeps creating the pod from the failed revision
	name := t.ref.Namespace + "/" + p.name
	if w.deleted[p.uid] || w.deletions[name] == tries {
		return
	}
	w.deleted[p.uid] = true
	w.deletions[name]++
	if err := w.opts.DeleteStuckPod(p.object); err != nil {
		t.undeletable = clause("pod "+p.name+" of the failed revision must be deleted", err.Error())
	}
}
