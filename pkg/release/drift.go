package release

import (
	"context"
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/history"
)

// Drift returns the plan that would bring the cluster back to the deployed revision, and writes nothing.
func (r *Release) Drift(ctx context.Context) (*Plan, error) {
	s, err := r.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.needsGoodRevision(s); err != nil {
		return nil, err
	}
	j, err := r.planReturnTo(ctx, s, s.Good, Options{Options: apply.Options{KeptFields: true}, DryRun: DryRunServer})
	if err != nil {
		return nil, err
	}
	if latest := s.history.Latest(); !s.settled() {
		j.plan.Notices = append(j.plan.Notices, fmt.Sprintf("revision %d is %s, so what it changed shows as drift from revision %d", latest.Version, latest.Status, s.Good.Version))
	}
	return j.plan, nil
}

// Repair puts back what has drifted from the deployed revision. It runs no hook, and records no revision.
func (r *Release) Repair(ctx context.Context, opts Options) (*Result, error) {
	return r.inTurn(ctx, opts, func(s *snapshot) (*Result, error) {
		if err := r.needsGoodRevision(s); err != nil {
			return nil, err
		}
		if latest := s.history.Latest(); !s.settled() {
			return nil, fmt.Errorf("cannot repair %s, because its latest revision, %d, is %s\nUpgrade it again, or go back with '%s'", r.name, latest.Version, latest.Status, r.command("rollback"))
		}
		j, err := r.planReturnTo(ctx, s, s.Good, opts)
		if err != nil {
			return nil, err
		}
		return j.run(ctx)
	})
}

func (r *Release) needsGoodRevision(s *snapshot) error {
	if _, err := s.history.Find(0); err != nil || s.Good != nil {
		return err
	}
	return fmt.Errorf("%s has no deployed revision to compare with\nSee '%s'", r.name, r.command("history"))
}

// planReturnTo plans a repair: the wanted state is that of a record, and no new one is made.
func (r *Release) planReturnTo(ctx context.Context, s *snapshot, record *history.Record, opts Options) (*job, error) {
	j, err := r.newJob(ctx, s, Repair, opts, new(*record))
	if err != nil {
		return nil, err
	}
	j.preview, j.request.Restoring = opts.DryRun != NoDryRun, true
	j.commit = func(ctx context.Context) error { return j.lock.Release(ctx) }
	if j.request.Desired, err = r.decoder.recorded(record); err != nil {
		return nil, err
	}
	if err := j.makePlan(ctx); err != nil {
		return nil, err
	}
	for _, c := range j.plan.Changes {
		// An object that Helm applied lacks only our annotation, and a Job that has expired has done its work.
		onlyAnnotation := c.Action == apply.Update && !slices.ContainsFunc(c.Fields, func(f merge.Field) bool { return f.Action != merge.Keep })
		if c.Problem == "" && (onlyAnnotation || c.Expired) {
			c.Action = apply.Unchanged
		}
	}
	return j, nil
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
	revisions, err := r.revisions(s.history, records[:])
	if err != nil {
		return nil, err
	}
	plan := r.emptyPlan(Upgrade, records[1])
	plan.Plan = apply.Between(s.discovery, r.namespace, revisions[0].Objects, revisions[1].Objects)
	plan.Reasons = r.recordChanges(records[0], records[1])
	return plan, nil
}
