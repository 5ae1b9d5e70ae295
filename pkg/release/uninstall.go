package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/history"
)

// Uninstall deletes the release's objects and its history. The plan lists what is kept, and why. If there is no
// such release, the error is history.ErrNotFound.
func (r *Release) Uninstall(ctx context.Context, opts UninstallOptions) (*Result, error) {
	opts.NoHooks = opts.NoHooks || opts.KeepObjects
	return r.retryIfStale(ctx, opts.Options, func(s *snapshot) (*Result, error) {
		latest, err := s.history.Find(0)
		if err != nil {
			return nil, err
		}
		record := history.Record{Name: r.name, Namespace: r.namespace, Version: latest.Version, Content: &history.Content{}}
		switch {
		case len(s.Records) > 0:
			record = *s.Records[len(s.Records)-1]
			record.Hooks = slices.Clone(record.Hooks)
		case len(s.Corrupt) > 0 && !opts.KeepObjects:
			return nil, fmt.Errorf("%w\nIts objects are not known. Upgrade it with its chart first, or delete only its history with --keep-objects", errors.Join(s.Corrupt...))
		case opts.KeepHistory:
			return nil, fmt.Errorf("%s is uninstalled already\nLeave --keep-history out to delete its history", r.name)
		}
		op, err := r.newOperation(s, Uninstall, opts.Options, &record)
		if err != nil {
			return nil, err
		}
		op.request.KeepObjects, op.request.Cascade, op.plan.Reasons = opts.KeepObjects, opts.Cascade, []string{"the release is removed"}
		op.commit = func(ctx context.Context) error {
			record.Info.Status = history.Uninstalled
			if opts.KeepHistory {
				return op.lock.Retire(ctx, r.Secrets.Text(opts.Description), record.Hooks)
			}
			return op.lock.Purge(ctx)
		}
		if err := op.makePlan(ctx, false); err != nil {
			return nil, err
		}
		return op.carryOut(ctx)
	})
}
