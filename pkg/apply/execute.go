package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

const (
	concurrency = 64
	// DefaultTimeout limits each wait for a webhook, a CRD or a finalizer.
	DefaultTimeout = 5 * time.Minute
	// settleTime is how long the server's caches get to show what an earlier step has written.
	settleTime = 10 * time.Second
	// maxConflicts bounds the attempts on an object that a controller keeps changing.
	maxConflicts = 12
)

// Step reports one finished write.
type Step struct {
	Ref    kube.Ref `json:"ref"`
	Action Action   `json:"action"`
	Done   int      `json:"done"`
	Total  int      `json:"total"`
	// Reason says why an object that was to be deleted is kept after all. The action is Keep then.
	Reason string `json:"reason,omitempty"`
}

// Executor carries out plans. It keeps the order between kinds, and works concurrently within one.
type Executor struct {
	Client *kube.Client
	// Guard, if set, is asked before each write; an error stops the work.
	Guard func() error
	// OnStep, if set, is called after each write, one call at a time.
	OnStep func(Step)
	// OnWait, if set, is told when the work is held up, and by what.
	OnWait func(reason string)
	// Timeout limits each wait; DefaultTimeout if zero.
	Timeout time.Duration
	// Cascade is how deletions treat dependents; background if empty.
	Cascade metav1.DeletionPropagation
	// KeepGoing goes on to later kinds after a failure, as an undo must.
	KeepGoing bool
}

// run is one pass of an Executor over some changes of a plan.
type run struct {
	*Executor
	plan *Plan

	mu          sync.Mutex
	done, total int
}

// ApplyCRDs applies the definitions from crds/, and waits until the server serves them.
func (e *Executor) ApplyCRDs(ctx context.Context, plan *Plan) error {
	return e.apply(ctx, plan, plan.Filter(func(c *Change) bool { return c.FromCRDs && c.pending() }))
}

// Apply creates and updates the plan's objects. It deletes only what --recreate names.
func (e *Executor) Apply(ctx context.Context, plan *Plan) error {
	if err := e.Prune(ctx, plan, func(c *Change) bool { return c.deleteFirst }, true); err != nil {
		return err
	}
	return e.apply(ctx, plan, plan.Filter(func(c *Change) bool { return c.Action != Delete && c.pending() }))
}

func (c *Change) pending() bool { return c.Writes() && !c.Done }

func (e *Executor) apply(ctx context.Context, plan *Plan, changes []*Change) error {
	r := &run{Executor: e, plan: plan, total: len(changes)}
	deadline, delay := time.Now().Add(e.timeout()), 100*time.Millisecond
	for round := 0; len(changes) > 0; round++ {
		// What the release's own webhook cannot admit yet waits for the next round, since the webhook's pods may
		// be among the later kinds.
		var postponed []*Change
		err := r.eachKind(ctx, changes, func(c *Change) error {
			err := r.write(ctx, c)
			if plan.ownsWebhook(err) && time.Now().Before(deadline) {
				r.mu.Lock()
				defer r.mu.Unlock()
				postponed = append(postponed, c)
				return nil
			}
			return err
		})
		if err != nil || len(postponed) == 0 {
			return cmp.Or(err, plan.Err())
		}
		if changes = plan.Filter(func(c *Change) bool { return slices.Contains(postponed, c) }); round == 0 {
			r.waiting(fmt.Sprintf("waiting for the release's own webhook to admit %s", changes[0].Ref))
		}
		if err := kube.Sleep(ctx, delay); err != nil {
			return err
		}
		delay = min(2*delay, 2*time.Second)
	}
	return nil
}

// eachKind calls do for all changes, a kind at a time. The server's refusals become the changes' problems.
// Writes in flight are never cut off by another's failure, so that what has happened is known.
func (r *run) eachKind(ctx context.Context, changes []*Change, do func(*Change) error) error {
	for len(changes) > 0 {
		size := 1
		for size < len(changes) && goTogether(changes[0], changes[size]) {
			size++
		}
		errs := make([]error, size)
		var group errgroup.Group
		group.SetLimit(concurrency)
		for i, c := range changes[:size] {
			group.Go(func() error { errs[i] = do(c); return nil })
		}
		_ = group.Wait() // each error is in errs
		if err := cmp.Or(context.Cause(ctx), r.guard()); err != nil && errors.Join(errs...) != nil {
			return err
		}
		for i, err := range errs {
			if err != nil {
				r.plan.fail(changes[i], err)
			}
		}
		if err := r.plan.Err(); err != nil && !r.KeepGoing {
			return err
		}
		changes = changes[size:]
	}
	return nil
}

// passiveKinds only serve pods. They are deleted after the workloads, and none of them needs another.
var passiveKinds = []string{"ConfigMap", "Secret", "ServiceAccount", "PodDisruptionBudget", "NetworkPolicy"}

// goTogether reports whether two changes that follow one another may be sent at once.
func goTogether(a, b *Change) bool {
	passive := func(c *Change) bool { return c.Action == Delete && slices.Contains(passiveKinds, c.Ref.Kind) }
	return a.Ref.Kind == b.Ref.Kind || passive(a) && passive(b)
}

// write sends one change. If the object is no longer as planned, it is read and merged again.
func (r *run) write(ctx context.Context, c *Change) error {
	action, before := c.Action, c.Live
	makeRoom := r.awaitGone
	if action == Recreate {
		makeRoom = r.makeRoom
	}
	if err := makeRoom(ctx, c); err != nil {
		return err
	}
	settled := time.Now().Add(settleTime)
	for conflicts := 0; c.Writes(); {
		err := r.send(ctx, c)
		if err == nil {
			break
		}
		stale := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && c.Live != nil
		switch {
		case stale && conflicts < maxConflicts:
			conflicts++
			if err = kube.Sleep(ctx, time.Duration(conflicts-1)*20*time.Millisecond); err == nil {
				err = r.replan(ctx, c)
			}
		case c.unchecked && !kube.IsWebhookDown(err) && time.Now().Before(settled) && r.plan.excuse(c, err) != "":
			err = kube.Sleep(ctx, 100*time.Millisecond)
		}
		if err != nil {
			return err
		}
	}
	c.Result, c.Action, c.Live = c.Current(), action, before
	c.Done = true
	if isCRD(c.Ref) && !established(c.Result) && (c.FromCRDs || r.plan.uses(c.Ref.Name)) {
		if err := r.awaitEstablished(ctx, c); err != nil {
			return err
		}
	}
	r.step(c)
	return nil
}

// uses reports whether the plan has an object of the kind that a CRD defines. A hook waits for its kind by itself.
func (p *Plan) uses(crd string) bool {
	return p.has(func(c *Change) bool { return c.Desired != nil && c.Resource.Group != "" && crdName(c.Resource) == crd })
}

func (r *run) send(ctx context.Context, c *Change) (err error) {
	if err := r.guard(); err != nil {
		return err
	}
	opts := kube.WriteOptions{Strict: !r.plan.request.LaxFields}
	if c.Live == nil {
		c.Result, err = r.Client.Create(ctx, c.Resource, c.body, opts)
	} else {
		c.Result, err = c.update(ctx, r.Client, c.Live.GetResourceVersion(), opts)
	}
	return err
}

// update sends the patch, or the replacement. With a resourceVersion it lands only on the object that it was
// planned from, which also keeps a holder that has lost the lock from overwriting its successor.
func (c *Change) update(ctx context.Context, client *kube.Client, resourceVersion string, opts kube.WriteOptions) (*kube.Object, error) {
	if c.replace {
		return client.Update(ctx, c.Resource, c.body, opts) // the body has it, since a PUT of some kinds needs one
	}
	patch := c.Merge.Patch
	if resourceVersion != "" {
		var fields map[string]any
		err := kjson.Unmarshal(patch, &fields)
		if err == nil {
			patch, err = json.Marshal(nested.With(fields, resourceVersion, "metadata", "resourceVersion"))
		}
		if err != nil {
			return nil, err
		}
	}
	return client.Patch(ctx, c.Resource, c.Ref.Namespace, c.Ref.Name, c.Merge.PatchType, patch, opts)
}

func (r *run) replan(ctx context.Context, c *Change) error {
	live, err := r.Client.Get(ctx, c.Resource, c.Ref.Namespace, c.Ref.Name)
	if err != nil && !apierrors.IsNotFound(err) {
		return err
	}
	c.Input.Live = nil
	if live != nil {
		c.Input.Live = live.Object
		owner := OwnerOf(live)
		asPlanned := c.Live != nil && owner == OwnerOf(c.Live)
		if !c.FromCRDs && owner != r.plan.request.Owner && !asPlanned {
			return errors.New("someone else made or adopted it while this deploy ran; run it again to see who")
		}
	}
	c.Live = live
	if err := c.remerge(false); err != nil {
		return err
	}
	r.plan.guardCRD(c)
	return nil
}

// await watches the object of a change until it is as wanted.
func (r *run) await(ctx context.Context, c *Change, goal string, reached func(*kube.Object) bool) error {
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeout(), fmt.Errorf("it did not %s within %s", goal, r.timeout()))
	defer cancel()
	slow := time.AfterFunc(2*time.Second, func() { r.waiting(fmt.Sprintf("waiting for %s to %s", c.Ref, goal)) })
	defer slow.Stop()
	return r.Client.Await(ctx, c.Resource, c.Ref.Namespace, c.Ref.Name, reached)
}

func (r *run) step(c *Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.done++; r.OnStep != nil {
		step := Step{Ref: c.Ref, Action: c.Action, Done: r.done, Total: r.total}
		if c.Action == Keep {
			step.Reason = c.Reason
		}
		r.OnStep(step)
	}
}

func (e *Executor) waiting(reason string) {
	if e.OnWait != nil {
		e.OnWait(reason)
	}
}

func (e *Executor) guard() error {
	if e.Guard == nil {
		return nil
	}
	return e.Guard()
}

func (e *Executor) timeout() time.Duration { return cmp.Or(e.Timeout, DefaultTimeout) }
