package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/pkg/kube"
)

const (
	// fewObjects is the most objects of one kind that each get a watch of their own.
	fewObjects = 4
	// stall is how long a target makes no progress before its diagnostics are read.
	stall = time.Second
	// The most common warnings only repeat what the pods' statuses say.
	rareWarnings = "type=Warning,reason!=BackOff,reason!=Unhealthy,reason!=FailedScheduling,reason!=Failed"
)

// subscription is one watch. Its functions run on the watcher's goroutine.
type subscription struct {
	resource  kube.Resource
	namespace string
	options   kube.ListOptions
	from      *kube.Object // in place of namespace and options
	// needed says that verdicts depend on it, and so must wait while it has an outage.
	needed bool
	take   func(kube.Update)
	// lost, if set, is called when it ends. One that is not needed also calls it for an outage, and starts again
	// afterwards.
	lost func(error)
}

// send has the watcher's goroutine run change.
func (w *watcher) send(ctx context.Context, change func()) error {
	select {
	case w.changes <- change:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *watcher) subscribe(ctx context.Context, s subscription) {
	away := false
	setOutage := func(err error) {
		switch {
		case !s.needed && err != nil && s.lost != nil:
			s.lost(err)
		case s.needed && err != nil:
			w.beginOutage(err, time.Now())
		case s.needed && away:
			w.endOutage(time.Now())
		}
		away = err != nil
	}
	go func() {
		err := w.client.Subscribe(ctx, kube.Subscription{
			Resource: s.resource, Namespace: s.namespace, Options: s.options, From: s.from,
			Handle:   func(u kube.Update) error { return w.send(ctx, func() { s.take(u) }) },
			OnOutage: func(err error) { _ = w.send(ctx, func() { setOutage(err) }) },
		})
		if ctx.Err() == nil {
			_ = w.send(ctx, func() {
				setOutage(nil)
				if s.lost != nil {
					s.lost(err)
				}
			})
		}
	}()
}

// watchList starts a watch that only explains, and that verdicts do not need.
func (w *watcher) watchList(ctx context.Context, res kube.Resource, namespace string, opts kube.ListOptions, take func(kube.Update), lost func(error)) {
	w.subscribe(ctx, subscription{resource: res, namespace: namespace, options: opts, take: take, lost: lost})
}

// followTargets watches the open targets themselves.
func (w *watcher) followTargets(ctx context.Context) {
	type collection struct {
		resource  kube.Resource
		namespace string
	}
	collections := map[collection][]*tracker{}
	for _, t := range w.open {
		c := collection{t.Resource, t.ref.Namespace}
		collections[c] = append(collections[c], t)
	}
	for c, trackers := range collections {
		var shared []*tracker
		for _, t := range trackers {
			// A Job with a TTL may be gone before a list could show how it ended.
			if len(trackers) > fewObjects && !kube.Expires(t.current) {
				shared = append(shared, t)
				continue
			}
			w.followTarget(ctx, t)
		}
		if len(shared) == 0 {
			continue
		}
		w.subscribe(ctx, subscription{
			resource: c.resource, namespace: c.namespace, options: kube.ListOptions{Labels: releaseSelector(shared)},
			needed: slices.ContainsFunc(shared, func(t *tracker) bool { return t.Blocking }), take: w.onChange(true, shared...),
			lost: func(err error) {
				for _, t := range shared {
					if t.Blocking && apierrors.IsForbidden(err) { // the user may still have permission to read each one
						w.followTarget(ctx, t)
					} else {
						w.loseTarget(t, err)
					}
				}
			},
		})
	}
}

func (w *watcher) followTarget(ctx context.Context, t *tracker) {
	w.subscribe(ctx, subscription{
		resource: t.Resource, from: t.Object, needed: t.Blocking,
		take: w.onChange(false, t), lost: func(err error) { w.loseTarget(t, err) },
	})
}

func (w *watcher) onChange(listsFirst bool, trackers ...*tracker) func(kube.Update) {
	byName := map[string]*tracker{}
	for _, t := range trackers {
		byName[t.ref.Name] = t
	}
	return func(u kube.Update) {
		take(byName, u, listsFirst, time.Now(), w.touch)
		listsFirst = false
	}
}

func (w *watcher) loseTarget(t *tracker, err error) {
	if t.Blocking && t.progress.State == Waiting {
		w.err = fmt.Errorf("%w, because %s cannot be read: %w", kube.ErrUnknownOutcome, t.ref, err)
	}
	if !kube.IsOutage(err) {
		t.untouched = true // do not wait for an object that cannot be read
	}
}

// followPods watches the pods of workloads or Jobs, and the ReplicaSets of the Deployments among them.
func (w *watcher) followPods(ctx context.Context, trackers []*tracker) {
	for _, members := range formPodGroups(trackers) {
		g := members[0].group
		touchAll := func() {
			for _, t := range members {
				w.touch(t)
			}
		}
		s := subscription{resource: kube.Pods, namespace: g.namespace, options: kube.ListOptions{Labels: g.selector}, needed: true}
		g.podState = loading
		s.take = func(u kube.Update) {
			if g.podState == loading {
				touchAll()
			}
			g.updatePods(u, time.Now(), w.touchUID)
		}
		s.lost = func(error) {
			g.podState, g.pods = unavailable, owned[*pod]{}
			touchAll()
		}
		w.subscribe(ctx, s)
		if !hasDeployment(members) {
			continue
		}
		g.setState, s.resource = loading, kube.ReplicaSets
		s.take = func(u kube.Update) {
			if g.setState == loading {
				touchAll()
			}
			g.updateSets(u, w.touchUID)
		}
		s.lost = func(error) {
			g.setState = unavailable
			touchAll()
		}
		w.subscribe(ctx, s)
	}
}

func hasDeployment(trackers []*tracker) bool {
	return slices.ContainsFunc(trackers, func(t *tracker) bool { return t.ref.Kind == deployment })
}

// investigate starts the watches that may explain why targets make no progress. A quick rollout needs none of them.
func (w *watcher) investigate(ctx context.Context, now time.Time) {
	var jobs []*tracker
	for _, t := range w.open {
		if !t.Blocking || t.progress.State != Waiting || t.loading() || now.Sub(t.movedAt) < stall && now.Sub(t.began) < 5*stall {
			continue
		}
		if t.ref.IsJob() && t.group.podState == notRequested {
			jobs = append(jobs, t)
			continue
		}
		creating := firstPod(t.counts.fresh, (*pod).beingCreated)
		lacksPods := t.workload != nil && t.ref.Kind != deployment && t.counts.Starting == 0 || t.ref.IsJob() && len(t.counts.fresh) == 0
		if creating != nil || lacksPods {
			w.followEvents(ctx, t.ref.Namespace)
		}
		if slices.ContainsFunc(t.counts.fresh, func(p *pod) bool { return p.awaitsImage() && now.Sub(p.placedAt) >= 5*stall }) {
			w.followPulls(ctx, t.ref.Namespace)
		}
		if creating != nil {
			w.followMounts(ctx, creating)
		}
		if ref := (kube.Ref{Kind: kube.Quotas.Kind, Namespace: t.ref.Namespace, Name: t.quota}); t.quota != "" && w.once(ref) {
			w.watchList(ctx, kube.Quotas, ref.Namespace, kube.Named(ref.Name), func(u kube.Update) { w.updateQuota(ref, u) }, func(error) { delete(w.quotas, ref) })
		}
		if t.ref.Kind == daemonSet {
			w.followNodes(ctx, &t.counts)
		}
	}
	w.followPods(ctx, jobs)
}

func (w *watcher) followEvents(ctx context.Context, namespace string) {
	w.watchEvents(ctx, w.eventState, namespace, rareWarnings, w.updateEvents)
}

func (w *watcher) followPulls(ctx context.Context, namespace string) {
	w.watchEvents(ctx, w.pullState, namespace, pullEvents, func(u kube.Update) { w.updatePulls(u, time.Now()) })
}

// watchEvents starts a watch once for each namespace, and keeps its state in states.
func (w *watcher) watchEvents(ctx context.Context, states map[string]readState, namespace, selector string, take func(kube.Update)) {
	if states[namespace] != notRequested {
		return
	}
	states[namespace] = loading
	w.watchList(ctx, kube.Events, namespace, kube.ListOptions{Fields: selector}, func(u kube.Update) {
		states[namespace] = loaded
		take(u)
	}, func(error) { states[namespace] = unavailable })
}

// followMounts looks up what a pod mounts, once an Event has said that a mount fails or if Events cannot be read.
func (w *watcher) followMounts(ctx context.Context, p *pod) {
	if _, failed := w.warnings[warningKey{p.uid, failedMount}]; !failed && w.eventState[p.object.GetNamespace()] != unavailable {
		return
	}
	for _, m := range w.mountsOf(p) {
		if w.once(m.ref) {
			w.watchList(ctx, m.resource, m.ref.Namespace, kube.Named(m.ref.Name),
				func(u kube.Update) { w.updateConfig(m.ref, u) }, func(error) { delete(w.configKeys, m.ref) })
		}
	}
}

// followNodes watches the nodes on which a DaemonSet's pods neither start nor stop: by name while they are few.
func (w *watcher) followNodes(ctx context.Context, c *podCounts) {
	for _, p := range slices.Concat(c.leaving, c.fresh, c.stale) {
		if p.ready && !p.terminating || w.nodeWatches > fewObjects || !w.once(kube.Ref{Kind: kube.Nodes.Kind, Name: p.daemonNode()}) {
			continue
		}
		opts := kube.Named(p.daemonNode())
		if w.nodeWatches++; w.nodeWatches > fewObjects {
			opts = kube.ListOptions{}
		}
		w.watchList(ctx, kube.Nodes, "", opts, w.updateNodes, nil)
	}
}

// once reports whether this is the first call for ref.
func (w *watcher) once(ref kube.Ref) bool {
	first := !w.followed[ref]
	w.followed[ref] = true
	return first
}
