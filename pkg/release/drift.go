package release

import (
	"context"
	"fmt"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/history"
)

// Drift returns the plan that would bring the cluster back to the deployed revision, and writes nothing.
func (r *Release) Drift(ctx context.Context) (*Plan, error) { return r.drift(ctx, DriftOptions{}) }

func (r *Release) drift(ctx context.Context, opts DriftOptions) (*Plan, error) {
	s, err := r.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.needsGoodRevision(s); err != nil {
		return nil, err
	}
	op, err := r.planRepair(ctx, s, Options{Options: plan.Options{KeptFields: true, Outside: opts}, DryRun: DryRunServer})
	if err != nil {
		return nil, err
	}
	if latest := s.history.Latest(); !s.settled() {
		op.addNotices(fmt.Sprintf("revision %d is %s, so what it changed shows as drift from revision %d", latest.Version, latest.Status, s.Good.Version))
	}
	return op.plan, nil
}

// Repair puts back what has drifted from the deployed revision. It runs no hook, and records no revision.
func (r *Release) Repair(ctx context.Context, opts Options) (*Result, error) {
	return r.retryIfStale(ctx, opts, func(s *snapshot) (*Result, error) {
		if err := r.needsGoodRevision(s); err != nil {
			return nil, err
		}
		if latest := s.history.Latest(); !s.settled() {
			return nil, fmt.Errorf("cannot repair %s, because its latest revision, %d, is %s\nUpgrade it again, or go back with '%s'", r.name, latest.Version, latest.Status, r.command("rollback"))
		}
		op, err := r.planRepair(ctx, s, opts)
		if err != nil {
			return nil, err
		}
		return op.carryOut(ctx)
	})
}

func (r *Release) needsGoodRevision(s *snapshot) error {
	if _, err := s.history.Find(0); err != nil || s.Good != nil {
		return err
	}
	return fmt.Errorf("%s has no deployed revision to compare with\nSee '%s'", r.name, r.command("history"))
}

// planRepair plans the way back to the last good revision, with no new one.
func (r *Release) planRepair(ctx context.Context, s *snapshot, opts Options) (*operation, error) {
	op, err := r.newOperation(s, Repair, opts, new(*s.Good))
	if err != nil {
		return nil, err
	}
	op.request.Desired = op.request.Applied[0].Objects
	return op, op.makePlan(ctx, opts.DryRun != NoDryRun)
}

// Between returns the differences between two recorded revisions, as a plan from the first to the second.
func (r *Release) Between(ctx context.Context, from, to int) (*Plan, error) {
	s, err := r.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	var records [2]*history.Record
	for i, version := range []int{from, to} {
		revision, err := s.history.Find(version)
		if err == nil {
			records[i], err = revision.Record(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	r.decoder.noteSecrets(r.Secrets, records[:]...)
	revisions, err := r.revisions(s.history, records[:])
	if err != nil {
		return nil, err
	}
	p := r.emptyPlan(Upgrade, records[1])
	p.Plan = plan.Between(s.discovery, r.namespace, revisions[0], revisions[1])
	p.Reasons = r.recordChanges(records[0], records[1])
	p.compareHooks = r.hookComparer(s.discovery, records[0], records[1])
	if !sameValues(records[0].Config, records[1].Config) {
		p.Causes = &cause.Report{} // the chart need not be the cause
	}
	return p, nil
}
