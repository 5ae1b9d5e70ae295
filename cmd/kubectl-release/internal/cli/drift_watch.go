package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
)

// driftWatch reports the drift of releases as it changes. It watches the records to learn which releases there
// are, and each release's objects to learn when to check it again, so a quiet cluster gets no requests.
type driftWatch struct {
	*driftOptions
	app    *app
	client *kube.Client

	// Only the goroutine that follows the records uses these.
	records map[plan.Owner]map[string]history.Status // by the name of the record
	stop    map[plan.Owner]context.CancelFunc

	mu    sync.Mutex
	shown map[plan.Owner]*view.Drift
}

// follow runs until it is interrupted.
func (o *driftOptions) follow(ctx context.Context, a *app, scope plan.Owner) error {
	client, err := a.cluster()
	if err != nil {
		return err
	}
	resource, selector := kube.Secrets, "owner=helm,status!=superseded"
	if driver, _ := history.ParseDriver(os.Getenv("HELM_DRIVER")); driver == history.ConfigMaps {
		resource = kube.ConfigMaps
	}
	if scope.Name != "" || len(o.report.only) > 0 { // a mistyped name must not be watched in silence
		if _, err := o.check(ctx, a, scope); err != nil {
			return err
		}
	}
	if scope.Name != "" {
		selector += ",name=" + scope.Name
	}
	w := &driftWatch{driftOptions: o, app: a, client: client,
		records: map[plan.Owner]map[string]history.Status{}, stop: map[plan.Owner]context.CancelFunc{}, shown: map[plan.Owner]*view.Drift{}}
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return client.Follow(groupCtx, resource, scope.Namespace, kube.ListOptions{Labels: selector}, func(u kube.Update) error {
			for owner := range w.note(u) {
				w.restart(groupCtx, group, owner)
			}
			return nil
		})
	})
	if err = group.Wait(); ctx.Err() != nil {
		return &exitError{code: exitInterrupted}
	}
	return err
}

// note takes in changed records, and returns the releases that they belong to.
func (w *driftWatch) note(u kube.Update) map[plan.Owner]bool {
	touched := map[plan.Owner]bool{}
	for i, record := range append(u.Changed, u.Deleted...) {
		owner := plan.Owner{Name: record.GetLabels()["name"], Namespace: record.GetNamespace()}
		if touched[owner] = true; w.records[owner] == nil {
			w.records[owner] = map[string]history.Status{}
		}
		if w.records[owner][record.GetName()] = history.Status(record.GetLabels()["status"]); i >= len(u.Changed) {
			delete(w.records[owner], record.GetName())
		}
	}
	return touched
}

// restart watches a release anew, unless it is gone or being deployed: a deploy's own writes are not drift.
func (w *driftWatch) restart(ctx context.Context, group *errgroup.Group, owner plan.Owner) {
	if stop := w.stop[owner]; stop != nil {
		stop()
	}
	installed := false
	for _, status := range w.records[owner] {
		if status.IsPending() || status == history.Uninstalling {
			return
		}
		installed = installed || status != history.Uninstalled
	}
	if installed {
		ctx, w.stop[owner] = context.WithCancel(ctx)
		group.Go(func() error { return w.watchRelease(ctx, owner) })
	}
}

// watchRelease checks a release after each change until ctx ends. Its error is that of printing.
func (w *driftWatch) watchRelease(ctx context.Context, owner plan.Owner) error {
	const settleTime, retryTime = 200 * time.Millisecond, 15 * time.Second
	for lastWarning := ""; ctx.Err() == nil; {
		check := w.app.checkRelease(ctx, owner)
		if check.err == nil && ctx.Err() == nil {
			if err := w.show(owner, check.plan); err != nil {
				return err
			}
			check.err = w.awaitEdit(ctx, check.plan)
		}
		pause := settleTime // one edit often comes with others
		if check.err != nil && ctx.Err() == nil {
			pause = retryTime
			if warning := fmt.Sprintf("%s: %v", owner, check.err); warning != lastWarning {
				w.app.warn(warning)
				lastWarning = warning
			}
		}
		_ = kube.Sleep(ctx, pause) // the loop ends with ctx
	}
	return nil
}

func (w *driftWatch) show(owner plan.Owner, p *release.Plan) error {
	drift := view.NewDrift(p, w.report.options(w.showSecrets))
	w.mu.Lock()
	defer w.mu.Unlock()
	if reflect.DeepEqual(drift, w.shown[owner]) {
		return nil
	}
	if w.shown[owner] = drift; w.format != "json" {
		_, _ = fmt.Fprint(w.app.Out, time.Now().Format(time.TimeOnly), " ") // the next write reports any error
	}
	return w.print(w.app, drift)
}

// awaitEdit returns once an object is no longer as the plan found it. Changes of status alone do not count.
func (w *driftWatch) awaitEdit(ctx context.Context, p *release.Plan) error {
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

// selectAll returns the narrowest selector that finds all of objects, and any that is missing when it is back.
func selectAll(objects map[string]*kube.Object) kube.ListOptions {
	for name, obj := range objects {
		if len(objects) == 1 {
			return kube.Named(name)
		}
		if obj == nil || obj.GetLabels()["app.kubernetes.io/managed-by"] != "Helm" {
			return kube.ListOptions{}
		}
	}
	return kube.ListOptions{Labels: "app.kubernetes.io/managed-by=Helm"}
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
