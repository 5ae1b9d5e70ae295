package release

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// driftWatch watches the records to learn which releases there are, and each release's objects to learn when to check
// it again, so a quiet cluster gets no requests.
type driftWatch struct {
	*Inspector
	opts  DriftOptions
	group *errgroup.Group
	stop  map[plan.Owner]context.CancelFunc // only the goroutine that follows the records uses it

	mu       sync.Mutex
	onReport func(*DriftReport) error
}

// WatchDrift checks the named release or, with no name, each that is installed, and again whenever one of its objects
// is edited. It is silent during a deploy. Reports arrive one at a time, and a check that has failed is tried again.
// It runs until ctx ends or onReport returns an error.
func (in *Inspector) WatchDrift(ctx context.Context, name string, opts DriftOptions, onReport func(*DriftReport) error) error {
	group, ctx := errgroup.WithContext(ctx)
	w := &driftWatch{Inspector: in, opts: opts, group: group, stop: map[plan.Owner]context.CancelFunc{}, onReport: onReport}
	group.Go(func() error {
		return in.store.Follow(ctx, name, func(release types.NamespacedName, statuses []history.Status) {
			w.restart(ctx, plan.Owner{Name: release.Name, Namespace: release.Namespace}, statuses)
		})
	})
	return group.Wait()
}

// restart watches a release again, unless it is gone or being deployed: a deploy's own writes are not drift.
func (w *driftWatch) restart(ctx context.Context, owner plan.Owner, statuses []history.Status) {
	if stop := w.stop[owner]; stop != nil {
		stop()
	}
	busy := slices.ContainsFunc(statuses, func(s history.Status) bool { return s.IsPending() || s == history.Uninstalling })
	installed := slices.ContainsFunc(statuses, func(s history.Status) bool { return s != history.Uninstalled })
	if installed && !busy {
		ctx, w.stop[owner] = context.WithCancel(ctx)
		w.group.Go(func() error { return w.watchRelease(ctx, owner) })
	}
}

// watchRelease checks a release after each change until ctx ends. Its error is that of onReport.
func (w *driftWatch) watchRelease(ctx context.Context, owner plan.Owner) error {
	const settleTime, retryTime = 200 * time.Millisecond, 15 * time.Second
	for ctx.Err() == nil {
		report := w.checkDrift(ctx, owner, w.opts)
		if report.Err == nil {
			if err := w.send(ctx, report); err != nil {
				return err
			}
			report = &DriftReport{Owner: owner, Err: w.awaitEdit(ctx, report.Plan)}
		}
		pause := settleTime // one edit often comes with others
		if report.Err != nil {
			pause = retryTime
			if err := w.send(ctx, report); err != nil {
				return err
			}
		}
		_ = kube.Sleep(ctx, pause) // the loop ends with ctx
	}
	return nil
}

// send drops the report of a check that a deploy or the end of the watch has interrupted.
func (w *driftWatch) send(ctx context.Context, report *DriftReport) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case <-ctx.Done():
		return nil
	default:
		return w.onReport(report)
	}
}

// awaitEdit returns once an object is no longer as the plan found it. Changes of status alone do not count.
func (w *driftWatch) awaitEdit(ctx context.Context, p *Plan) error {
	type collection struct {
		resource  kube.Resource
		namespace string
	}
	found := map[collection]map[string]*kube.Object{}
	for _, c := range p.Filter(func(c *plan.Change) bool { return c.Resource.Plural != "" }) {
		at := collection{c.Resource, c.Ref.Namespace}
		if found[at] == nil {
			found[at] = map[string]*kube.Object{}
		}
		found[at][c.Ref.Name] = c.Live
	}
	errEdited := errors.New("edited")
	group, ctx := errgroup.WithContext(ctx)
	for at, objects := range found {
		group.Go(func() error {
			first := true
			return w.client.Follow(ctx, at.resource, at.namespace, selectAll(objects), func(u kube.Update) error {
				if edited(objects, u, first) {
					return errEdited
				}
				first = false
				return nil
			})
		})
	}
	group.Go(func() error { <-ctx.Done(); return nil }) // a release with no objects waits too
	if err := group.Wait(); !errors.Is(err, errEdited) {
		return err
	}
	return nil
}

// selectAll returns the narrowest selector that finds all of objects, including a missing one when it is created again.
func selectAll(objects map[string]*kube.Object) kube.ListOptions {
	for name, obj := range objects {
		if len(objects) == 1 {
			return kube.Named(name)
		}
		if obj == nil || obj.GetLabels()["app.kubernetes.io/managed-by"] != "Helm" {
			return kube.ListOptions{}
		}
	}
	return kube.ListOptions{Labels: plan.ManagedSelector}
}

// edited reports whether an update shows one of objects to differ. The first one lists all that exist.
func edited(objects map[string]*kube.Object, u kube.Update, first bool) bool {
	seen := map[string]bool{}
	for _, obj := range u.Changed {
		seen[obj.GetName()] = true
		if before, ours := objects[obj.GetName()]; ours && (before == nil || !plan.SameContent(before, obj)) {
			return true
		}
	}
	for _, obj := range u.Deleted {
		if objects[obj.GetName()] != nil {
			return true
		}
	}
	for name, before := range objects {
		if first && before != nil && !seen[name] {
			return true
		}
	}
	return false
}
