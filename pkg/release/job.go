package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

const dryRunDescription = "Dry run complete"

// job is one operation on its way from a request to a record.
type job struct {
	*Release
	opts    Options
	past    *snapshot
	request apply.Request
	record  *history.Record // the revision that it records, or a copy of the one that it works on
	plan    *Plan
	indexes []objectIndex // of request.Applied; see recorded

	preview      bool // the plan is only looked at
	undoing      bool // it follows a failure, and so does all that it can
	allLogs      bool // read the logs of every hook, whatever its policy
	crds         crdDocuments
	origins      func() values.Origins
	newNamespace *kube.Object
	cascade      metav1.DeletionPropagation
	// commit ends the lock after success, if that is not done by recording the revision.
	commit func(context.Context) error

	lock       *history.Lock
	touched    bool // the release's objects may have been written to
	ranPreJob  bool // a pre- hook has run code, which may have migrated data
	hookFailed bool
	outcome    *rollout.Outcome
	reported   bool // its failure has gone out as an event
}

// newJob starts a request from what the history says. The caller adds the wanted objects.
func (r *Release) newJob(ctx context.Context, s *snapshot, operation Operation, opts Options, record *history.Record) (*job, error) {
	applied, err := s.applied()
	if err != nil {
		return nil, err
	}
	j := &job{Release: r, opts: opts, past: s, record: record}
	j.plan = &Plan{Plan: &apply.Plan{}, Operation: operation, Name: r.name, Namespace: r.namespace, Revision: record.Version}
	if operation.addsRevision() {
		j.plan.Revision = s.history.NextVersion()
	}
	j.request = apply.Request{
		Options: opts.Options,
		Owner:   apply.Owner{Name: r.name, Namespace: r.namespace},
		Applied: applied,
		Older:   func() []apply.Revision { return r.older(ctx, s) },
	}
	for _, err := range s.Corrupt {
		j.plan.Notices = append(j.plan.Notices, err.Error()+"; what only that revision made is left alone")
	}
	if latest := s.history.Latest(); latest != nil && latest.Holder() != nil {
		j.plan.Notices = append(j.plan.Notices, latest.Holder().String())
	}
	return j, j.planHooks()
}

// makePlan completes the plan from the request, and has the server check it.
func (j *job) makePlan(ctx context.Context) error {
	earlier := j.plan.Notices
	plan, err := j.compute(ctx, j.past.reader, j.request)
	if err != nil {
		return err
	}
	j.plan.Plan = plan
	plan.Notices = slices.Concat(earlier, plan.Notices)
	if onlyLooksForDrift := j.preview && j.plan.Operation == Repair; !onlyLooksForDrift {
		plan.Notices = append(plan.Notices, j.notRestarted()...)
	}
	return nil
}

func (j *job) compute(ctx context.Context, reader *apply.Reader, request apply.Request) (*apply.Plan, error) {
	observation, err := reader.Observe(ctx, request)
	if err != nil {
		return nil, err
	}
	plan := apply.Compute(observation)
	if j.opts.DryRun == NoDryRun && (j.plan.Operation == Install || !plan.Empty()) {
		go j.record.Compress() // while the server is busy with the dry runs
	}
	if j.opts.DryRun != DryRunClient {
		if err := apply.Preflight(ctx, j.client, plan, j.preview); err != nil {
			return nil, err
		}
	}
	if j.undoing {
		plan.SkipProblems()
	}
	return plan, nil
}

// run takes a job with a plan through the rest of the workflow.
func (j *job) run(ctx context.Context) (*Result, error) {
	if err := j.plan.Err(); err != nil {
		return nil, fmt.Errorf("cannot %s %s; nothing was changed:\n%w", j.plan.Operation.verb(), j.name, err)
	}
	if j.plan.Unchanged() && j.opts.DryRun == NoDryRun {
		j.plan.Hooks, j.plan.Revision = nil, j.past.Good.Version
		j.emit(Event{Type: EventPlan, Plan: j.plan})
		if err := j.watch(ctx); err != nil {
			return nil, fmt.Errorf("nothing changed, and %s is not ready: %w", j.name, j.report(err))
		}
		return &Result{Plan: j.plan, Record: j.past.Good}, nil
	}
	if j.plan.Operation.addsRevision() {
		j.markPending()
	}
	if j.opts.DryRun != NoDryRun {
		j.record.Info.Description = dryRunDescription
		return &Result{Plan: j.plan, Record: j.record}, nil
	}
	if j.opts.Confirm != nil {
		if err := j.opts.Confirm(j.plan); err != nil {
			return nil, err
		}
	}
	if err := j.begin(ctx); err != nil {
		return nil, err
	}
	result := &Result{Plan: j.plan, Record: j.record}
	if err := j.execute(j.lock.Context()); err != nil {
		return result, j.fail(ctx, err)
	}
	if err := j.succeed(ctx); err != nil {
		return result, &FailedError{Operation: j.plan.Operation, Cause: err}
	}
	return result, nil
}

// markPending fills in what the record says while its revision is under way, in Helm's words.
func (j *job) markPending() {
	record := j.record
	record.Name, record.Namespace, record.Version = j.name, j.namespace, j.plan.Revision
	record.Info.LastDeployed = history.Now()
	record.Info.FirstDeployed = record.Info.LastDeployed
	if before := j.past.current(); before != nil {
		record.Info.FirstDeployed = before.Info.FirstDeployed
	}
	switch j.plan.Operation {
	case Install:
		record.Info.Status, record.Info.Description = history.PendingInstall, "Initial install underway"
	case Upgrade:
		record.Info.Status, record.Info.Description = history.PendingUpgrade, "Preparing upgrade"
	default:
		record.Info.Status = history.PendingRollback
	}
	if j.origins != nil {
		record.Extra.Origins = j.origins()
	}
	j.noteAdopted()
}

// noteAdopted records, before any write, which objects a later undo or uninstall must not take for ours.
func (j *job) noteAdopted() {
	j.record.Extra.Adopted = nil
	for _, c := range j.plan.Filter(func(c *apply.Change) bool { return c.Adopted }) {
		j.record.Extra.Adopted = append(j.record.Extra.Adopted, c.Ref)
	}
}

func (j *job) begin(ctx context.Context) (err error) {
	switch j.plan.Operation {
	case Uninstall:
		j.lock, err = j.store.Hold(ctx, j.past.history, history.ForUninstall)
	case Repair:
		j.lock, err = j.store.Hold(ctx, j.past.history, history.ForRepair)
	default:
		if err = j.createNamespace(ctx); err == nil {
			j.lock, err = j.store.Begin(ctx, j.past.history, j.record)
		}
	}
	return err
}

func (j *job) succeed(ctx context.Context) error {
	if j.commit != nil {
		return j.commit(ctx)
	}
	info := &j.record.Info
	usual := map[Operation]string{Install: "Install complete", Upgrade: "Upgrade complete"}[j.plan.Operation]
	info.Status, info.Description = history.Deployed, cmp.Or(j.opts.Description, usual, info.Description)
	return j.finish(ctx)
}

// finish stores the record with its final status, and ends the lock.
func (j *job) finish(ctx context.Context) error {
	err := j.lock.Finish(ctx, j.record, j.opts.MaxHistory, j.unpruned()...)
	if errors.Is(err, history.ErrUntidy) {
		j.notice(err.Error())
		return nil
	}
	return err
}
