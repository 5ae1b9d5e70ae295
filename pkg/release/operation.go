package release

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/history"
)

const dryRunDescription = "Dry run complete"

// operation is one install, upgrade, rollback, repair, test, restart or uninstall, from its request to its record.
type operation struct {
	*Release
	opts    Options
	past    *snapshot
	request plan.Request
	record  *history.Record // the revision that it records, or a copy of the one that it works on
	// plan is the first plan, which the user has seen. Later ones belong to run.
	plan *Plan

	// hold is set if it locks the release without adding a revision.
	hold history.Purpose
	// commit ends such a lock after success, if that takes more than releasing it.
	commit  func(context.Context) error
	allLogs bool // read the logs of every hook, whatever its policy
	crds    crdDocuments
	origins func() values.Origins
	// approved, if set, is the only plan that it may carry out.
	approved *Fingerprint

	lock *history.Lock
	run  *apply.Run
	logs *podLogs
	// undoRuns are the runs that have undone this operation.
	undoRuns []*apply.Run
}

// newOperation starts a request from what the history says. The caller adds the wanted objects.
func (r *Release) newOperation(s *snapshot, kind Operation, opts Options, record *history.Record) (*operation, error) {
	applied, err := s.applied()
	if err != nil {
		return nil, err
	}
	op := &operation{Release: r, opts: opts, past: s, record: record, plan: r.emptyPlan(kind, record)}
	op.request = plan.Request{
		Options: opts.Options, Goal: kind.goal(), Owner: r.owner(), Applied: applied,
		Wait: opts.Wait, WaitForJobs: opts.WaitForJobs, RunID: rand.Text(),
	}
	switch kind {
	case Uninstall:
		op.hold = history.ForUninstall
	case Repair:
		op.hold = history.ForRepair
	default:
		op.plan.Revision = s.history.NextVersion()
		op.plan.compareHooks = r.hookComparer(s.discovery, s.current(), record)
	}
	// Uninstall and rollback follow the ordering that the revision was applied with.
	record.Extra.Ordered = record.Extra.Ordered || opts.Ordered
	op.request.Revision, op.request.Ordered = op.plan.Revision, record.Extra.Ordered
	if err := op.chooseMode(); err != nil {
		return nil, err
	}
	for _, err := range s.Corrupt {
		op.addNotices(err.Error() + "; objects that only that revision created are not changed")
	}
	if latest := s.history.Latest(); latest != nil && latest.Holder() != nil {
		op.addNotices(latest.Holder().String())
	}
	op.request.HookEdits = op.recordedHookEdits()
	op.request.Hooks, err = op.chooseHooks()
	return op, err
}

func (op *operation) addNotices(notices ...string) { op.plan.Plan = op.plan.WithNotices(notices...) }

// makePlan plans the request, and has the server check it. Set the plan's Reasons first.
func (op *operation) makePlan(ctx context.Context, preview bool) (err error) {
	notices := op.plan.Notices
	check := apply.CheckOptions{Preview: preview, HooksRun: len(op.plan.Reasons) > 0, OnCheck: func(p *plan.Plan) {
		noteLiveSecrets(op.Secrets, p) // before the server can quote one in a warning
		if op.opts.DryRun == NoDryRun && op.hold == "" && (op.plan.Operation == Install || !p.Empty()) {
			go op.record.Compress() // while the server is busy with the dry runs
		}
	}}
	var p *plan.Plan
	if op.opts.DryRun == DryRunClient {
		if p, err = op.past.reader.Plan(ctx, op.request.Plan); err == nil {
			noteLiveSecrets(op.Secrets, p)
		}
	} else {
		p, err = op.past.reader.CheckedPlan(ctx, op.request.Plan, check)
	}
	if err != nil {
		return err
	}
	op.plan.Plan = p.WithNotices(slices.Concat(notices, p.OrderNotices())...)
	if onlyLooksForDrift := preview && op.plan.Operation == Repair; !onlyLooksForDrift {
		op.addNotices(op.notRestarted()...)
	}
	return nil
}

// carryOut takes an operation with a plan through the rest of the workflow.
func (op *operation) carryOut(ctx context.Context) (*Result, error) {
	if err := op.plan.Err(); err != nil {
		return nil, op.refusal(ctx, err)
	}
	if err := op.checkApproved(); err != nil {
		return nil, err
	}
	ctx = op.waitOutOutages(ctx)
	if op.plan.Unchanged() && op.opts.DryRun == NoDryRun {
		op.plan.Hooks, op.plan.Revision = nil, op.past.Good.Version
		op.emit(Event{Type: EventPlan, Plan: op.plan})
		if err := op.start(ctx).Finish(ctx); err != nil {
			return nil, fmt.Errorf("nothing changed, and %s is not ready: %w", op.name, op.report(ctx, err))
		}
		return &Result{Plan: op.plan, Record: op.past.Good}, nil
	}
	if op.hold == "" {
		op.markPending()
	}
	result := &Result{Plan: op.plan, Record: op.record}
	if op.opts.DryRun != NoDryRun {
		op.record.Info.Description = dryRunDescription
		return result, nil
	}
	if op.opts.Confirm != nil {
		if err := op.opts.Confirm(op.plan); err != nil {
			return nil, fmt.Errorf("%w; nothing was changed", err)
		}
	}
	if err := op.begin(ctx); err != nil {
		return nil, err
	}
	defer func() {
		for _, run := range append([]*apply.Run{op.run}, op.undoRuns...) {
			result.Journal = append(result.Journal, run.Journal()...)
		}
	}()
	if err := op.execute(op.lock.Context()); err != nil {
		return result, op.fail(ctx, err)
	}
	if err := op.succeed(ctx); err != nil {
		return result, &FailedError{Operation: op.plan.Operation, Cause: err}
	}
	return result, nil
}

// refusal returns the error for a plan that cannot run. A deploy that came between the plan and its check may be
// the cause, and the error is then history.ErrStale.
func (op *operation) refusal(ctx context.Context, cause error) error {
	if now, err := op.store.Read(ctx, op.name); err == nil && !sameLatest(op.past.history, now) {
		return history.ErrStale
	}
	err := fmt.Errorf("cannot %s %s; nothing was changed:\n%w", op.plan.Operation.verb(), op.name, cause)
	refused, ok := errors.AsType[*plan.Error](cause)
	if ok && op.request.Goal != plan.ToDeploy && slices.ContainsFunc(refused.Changes, func(c *plan.Change) bool { return c.Hook != nil }) {
		err = fmt.Errorf("%w\nAdd --no-hooks to %s it without its hooks", err, op.plan.Operation.verb())
	}
	return err
}

func sameLatest(a, b *history.History) bool {
	return a.NextVersion() == b.NextVersion() && (a.Latest() == nil || a.Latest().Status == b.Latest().Status)
}

// begin takes the lock, which is stored in the release's Namespace.
func (op *operation) begin(ctx context.Context) (err error) {
	if err := op.start(ctx).Through(ctx, plan.PhaseNamespace); err != nil {
		return fmt.Errorf("cannot create namespace %s:\n%w", op.namespace, op.plan.redactError(err))
	}
	if op.hold != "" {
		op.lock, err = op.store.Hold(ctx, op.past.history, op.hold)
	} else {
		op.lock, err = op.store.Begin(ctx, op.past.history, op.record)
	}
	return err
}
