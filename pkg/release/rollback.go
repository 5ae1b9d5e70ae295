package release

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/rollout"
)

// Rollback restores a recorded revision, as a new one. Revision 0 means the last good one before the latest.
func (r *Release) Rollback(ctx context.Context, revision int, opts Options) (*Result, error) {
	return r.inTurn(ctx, opts, func(s *snapshot) (*Result, error) {
		latest, err := s.history.Find(0)
		if err != nil {
			return nil, err
		}
		if revision == 0 && s.settled() && s.Good.Extra.UndoOf != 0 {
			// As in `upgrade || rollback`: going back once more would leave the version that works.
			r.notice(fmt.Sprintf("revision %d failed and has been undone already, by revision %d; nothing was changed. To go further back, name a revision.", s.Good.Extra.UndoOf, s.Good.Version))
			return &Result{Plan: r.emptyPlan(Rollback, s.Good), Record: s.Good}, nil
		}
		target, err := rollbackTarget(ctx, s, latest, revision)
		if err != nil {
			return nil, err
		}
		if target == nil {
			return r.undoRollouts(ctx, s, opts)
		}
		j, err := r.newJob(ctx, s, Rollback, opts, restored(target, s.current()))
		if err != nil {
			return nil, err
		}
		j.request.Restoring, j.plan.Reasons = true, []string{fmt.Sprintf("back to revision %d", target.Version)}
		j.request.OtherCRDs = crdNames(target.Extra.CRDs)
		if j.request.Desired, err = r.decoder.recorded(target); err != nil {
			return nil, fmt.Errorf("read the manifest of revision %d: %w", target.Version, err)
		}
		if err := j.makePlan(ctx); err != nil {
			return nil, err
		}
		return j.run(ctx)
	})
}

func rollbackTarget(ctx context.Context, s *snapshot, latest *history.Revision, version int) (*history.Record, error) {
	if version == 0 && latest.Status != history.Uninstalled {
		return s.history.LastGood(ctx, latest.Version)
	}
	revision, err := s.history.Find(version)
	if err != nil {
		return nil, err
	}
	return revision.Record(ctx)
}

// restored returns a record with the content of target, for a revision that follows current, which may be nil.
func restored(target, current *history.Record) *history.Record {
	record := &history.Record{
		Info:    history.Info{Notes: target.Info.Notes, Description: fmt.Sprintf("Rollback to %d", target.Version)},
		Hooks:   slices.Clone(target.Hooks),
		Labels:  target.Labels,
		Content: target.Content,
		Extra:   history.Extra{Templates: target.Extra.Templates, Origins: target.Extra.Origins},
		Unknown: target.Unknown,
	}
	for i := range record.Hooks {
		record.Hooks[i].LastRun = history.HookRun{}
	}
	if current != nil {
		record.Extra.CRDs = current.Extra.CRDs // a rollback leaves crds/ alone
	}
	return record
}

func (r *Release) emptyPlan(operation Operation, record *history.Record) *Plan {
	plan := apply.Unplanned(apply.Request{})
	return &Plan{Plan: plan, Operation: operation, Name: r.name, Namespace: r.namespace, Revision: record.Version}
}

// undoRollouts is the rollback of a first revision. Workloads that it adopted may have an earlier pod template.
func (r *Release) undoRollouts(ctx context.Context, s *snapshot, opts Options) (*Result, error) {
	nothingEarlier := fmt.Errorf("%s has no earlier revision that succeeded\nName one from '%s', or remove the release with '%s'", r.name, r.command("history"), r.command("uninstall"))
	// After a later revision, the earlier pod template is that of one which failed.
	if s.current() == nil || s.history.Latest().Version > 1 {
		return nil, nothingEarlier
	}
	j, err := r.planReturnTo(ctx, s, s.current(), opts)
	if err != nil {
		return nil, err
	}
	workloads := j.plan.Filter(func(c *apply.Change) bool {
		return rollout.IsWorkload(c.Ref) && c.Live != nil && apply.OwnerOf(c.Live) == j.request.Owner
	})
	if len(workloads) == 0 {
		return nil, nothingEarlier
	}
	result := &Result{Plan: r.emptyPlan(Rollback, s.current()), Record: s.current()}
	result.Plan.Reasons = []string{"no earlier revision succeeded, so each workload that has an earlier pod template goes back to it"}
	if opts.DryRun != NoDryRun {
		return result, nil
	}
	if opts.Confirm != nil {
		if err := opts.Confirm(result.Plan); err != nil {
			return nil, err
		}
	}
	if err := j.begin(ctx); err != nil {
		return nil, err
	}
	defer func() { _ = j.lock.Release(ctx) }() // if this fails, the next deploy takes the lock over
	var targets []rollout.Target
	for _, c := range workloads {
		target, err := rollout.Undo(j.lock.Context(), r.client, rollout.Target{Resource: c.Resource, Object: c.Live})
		if errors.Is(err, rollout.ErrNoEarlierRevision) {
			continue
		} else if err != nil {
			return nil, &FailedError{Operation: Rollback, Cause: j.report(err)}
		}
		r.emit(Event{Type: EventUndo, Message: fmt.Sprintf("there is no earlier revision, so %s goes back to its earlier pod template", c.Ref)})
		target.Blocking = opts.Wait != WaitForHooks
		targets = append(targets, target)
	}
	if len(targets) == 0 {
		return nil, nothingEarlier
	}
	if _, err := rollout.Watch(j.lock.Context(), r.client, targets, rollout.Options{Timeout: opts.Timeout, DeleteStuckPod: j.podDeleter(ctx)}, j.emitRollout); err != nil {
		return nil, &FailedError{Operation: Rollback, Cause: j.report(err)}
	}
	return result, nil
}
