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
	return r.inTurn(ctx, opts.Options, func(s *snapshot) (*Result, error) {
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
			return nil, fmt.Errorf("%w\nIts objects are not known. Upgrade it with its chart first, or forget it with --keep-objects", errors.Join(s.Corrupt...))
		case opts.KeepHistory:
			return nil, fmt.Errorf("%s is uninstalled already\nLeave --keep-history out to delete its history", r.name)
		}
		j, err := r.newJob(ctx, s, Uninstall, opts.Options, &record)
		if err != nil {
			return nil, err
		}
		j.request.KeepObjects, j.cascade, j.plan.Reasons = opts.KeepObjects, opts.Cascade, []string{"the release goes"}
		j.commit = func(ctx context.Context) error {
			record.Info.Status = history.Uninstalled
			if opts.KeepHistory {
				return j.lock.Retire(ctx, opts.Description, record.Hooks)
			}
			return j.lock.Purge(ctx)
		}
		if err := j.makePlan(ctx); err != nil {
			return nil, err
		}
		return j.run(ctx)
	})
}
