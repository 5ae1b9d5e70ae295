package release

import (
	"context"
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
)

// Rollback restores a recorded revision, as a new one. Revision 0 means the last good one before the latest.
func (r *Release) Rollback(ctx context.Context, revision int, opts Options) (*Result, error) {
	r.askWhoDeploys(ctx, opts)
	return r.retryIfStale(ctx, opts, func(s *snapshot) (*Result, error) {
		latest, err := s.history.Find(0)
		if err != nil {
			return nil, err
		}
		if revision == 0 && s.settled() && s.Good.Extra.UndoOf != 0 {
			// As in `upgrade || rollback`: going back once more would replace the version that works.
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
		r.decoder.noteSecrets(r.Secrets, target)
		op, err := r.newOperation(s, Rollback, opts, restored(target, s.current()))
		if err != nil {
			return nil, err
		}
		op.plan.Reasons = []string{fmt.Sprintf("back to revision %d", target.Version)}
		op.request.OtherCRDs = crdNames(target.Extra.CRDs)
		if op.request.Desired, err = r.decoder.recorded(target); err != nil {
			return nil, fmt.Errorf("read the manifest of revision %d: %w", target.Version, err)
		}
		if err := op.makePlan(ctx, false); err != nil {
			return nil, err
		}
		return op.carryOut(ctx)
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
		Info:    history.Info{Notes: target.Info.Notes, Description: fmt.Sprintf("Rollback to %d", target.Version), RollbackRevision: target.Version},
		Hooks:   slices.Clone(target.Hooks),
		Labels:  target.Labels,
		Content: target.Content,
		Extra:   history.Extra{Ordered: target.Extra.Ordered, Templates: target.Extra.Templates, Origins: target.Extra.Origins, Generated: target.Extra.Generated},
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

// undoRollouts is the rollback of a first revision. Workloads that it adopted may have an earlier pod template.
func (r *Release) undoRollouts(ctx context.Context, s *snapshot, opts Options) (*Result, error) {
	nothingEarlier := fmt.Errorf("%s has no earlier revision that succeeded\nName one from '%s', or remove the release with '%s'", r.name, r.command("history"), r.command("uninstall"))
	// After a later revision, the earlier pod template belongs to a revision that failed.
	if s.current() == nil || s.history.Latest().Version > 1 {
		return nil, nothingEarlier
	}
	op, err := r.newWorkloadOperation(s, Rollback, plan.ToUndoRollouts, opts, s.current())
	if err != nil {
		return nil, err
	}
	op.hold, op.plan.Reasons = history.ForRepair, []string{"no earlier revision succeeded, so each workload that has an earlier pod template goes back to it"}
	if err := op.makePlan(ctx, false); err != nil {
		return nil, err
	}
	if op.plan.Empty() {
		return nil, nothingEarlier
	}
	return op.carryOut(ctx)
}
