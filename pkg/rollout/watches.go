package rollout

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

const (
	// fewObjects is the most objects of one kind that each get a watch of their own.
	fewObjects = 4
	// stall is how long a target stands still before what surrounds it is read.
	stall = time.Second
	// Pods' statuses say all that the commonest warnings do.
	rareWarnings = "type=Warning,reason!=BackOff,reason!=Unhealthy,reason!=FailedScheduling,reason!=Failed"
)

// startWatch runs one watch, and has the watcher's goroutine call take for each change, and lost if it ends.
func (w *watcher) startWatch(ctx context.Context, follow func(handle func(kube.Update) error) error, take func(kube.Update), lost func(error)) {
	send := func(change func()) error {
		select {
		case w.changes <- change:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	go func() {
		err := follow(func(u kube.Update) error { return send(func() { take(u) }) })
		if ctx.Err() == nil && lost != nil {
			_ = send(func() { lost(err) })
		}
	}()
}

func (w *watcher) watchList(ctx context.Context, res kube.Resource, namespace string, opts kube.ListOptions, take func(kube.Update), lost func(error)) {
	w.startWatch(ctx, func(handle func(kube.Update) error) error { return w.client.Follow(ctx, res, namespace, opts, handle) }, take, lost)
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
			if len(trackers) > fewObjects && !expires(t.current) {
				shared = append(shared, t)
				continue
			}
			follow := func(handle func(kube.Update) error) error {
				return w.client.FollowObject(ctx, c.resource, t.Object, handle)
			}
			w.startWatch(ctx, follow, w.onChange(false, t), w.onLoss(t))
		}
		if len(shared) > 0 {
			w.watchList(ctx, c.resource, c.namespace, kube.ListOptions{Labels: releaseSelector(shared)}, w.onChange(true, shared...), w.onLoss(shared...))
		}
	}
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

func (w *watcher) onLoss(trackers ...*tracker) func(error) {
	return func(err error) {
		for _, t := range trackers {
			if t.Blocking && t.progress.State == Waiting {
				w.err = fmt.Errorf("watch %s: %w", t.ref, err)
			}
			t.untouched = true // nothing waits for what cannot be seen
		}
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
		opts := kube.ListOptions{Labels: g.selector}
		g.podState = loading
		w.watchList(ctx, kube.Pods, g.namespace, opts, func(u kube.Update) {
			if g.podState == loading {
				touchAll()
			}
			g.updatePods(u, time.Now(), w.touchUID)
		}, func(error) {
			g.podState, g.pods = unavailable, owned[*pod]{}
			touchAll()
		})
		if !hasDeployment(members) {
			continue
		}
		g.setState = loading
		w.watchList(ctx, kube.ReplicaSets, g.namespace, opts, func(u kube.Update) {
			if g.setState == loading {
				touchAll()
			}
			g.updateSets(u, w.touchUID)
		}, func(error) {
			g.setState = unavailable
			touchAll()
		})
	}
}

func hasDeployment(trackers []*tracker) bool {
	return slices.ContainsFunc(trackers, func(t *tracker) bool { return t.ref.Kind == deployment })
}

// investigate starts the watches that may explain why targets stand still. A quick rollout needs none of them.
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
		if creating != nil {
			w.followMounts(ctx, creating)
		}
		if ref := (kube.Ref{Kind: quotas.Kind, Namespace: t.ref.Namespace, Name: t.quota}); t.quota != "" && w.once(ref) {
			w.watchList(ctx, quotas, ref.Namespace, kube.Named(ref.Name), func(u kube.Update) { w.updateQuota(ref, u) }, func(error) { delete(w.quotas, ref) })
		}
		if t.ref.Kind == daemonSet {
			w.followNodes(ctx, &t.counts)
		}
	}
	w.followPods(ctx, jobs)
}

func (w *watcher) followEvents(ctx context.Context, namespace string) {
	if w.eventState[namespace] == notRequested {
		w.eventState[namespace] = loaded
		w.watchList(ctx, kube.Events, namespace, kube.ListOptions{Fields: rareWarnings}, w.updateEvents, func(error) { w.eventState[namespace] = unavailable })
	}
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

// followNodes watches the nodes on which a DaemonSet's pods neither start nor go: by name while they are few.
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
