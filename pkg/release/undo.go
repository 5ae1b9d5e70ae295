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

// afterFailure starts a job that takes the failed one's work back. Each of its waits gets the full timeout again.
func (j *job) afterFailure(ctx context.Context, operation Operation, record *history.Record) (*job, error) {
	discovery, err := j.client.Rediscover(ctx)
	if err != nil {
		return nil, err
	}
	past := *j.past
	past.discovery, past.reader = discovery, apply.NewReader(j.client)
	past.Recent = &history.Recent{Good: j.past.Good, Records: j.past.Records}
	opts := Options{Options: apply.Options{LaxFields: true}, NoHooks: j.opts.NoHooks, Timeout: j.opts.Timeout, MaxHistory: j.opts.MaxHistory}
	if j.opts.Wait == WaitForHooks {
		opts.Wait = WaitForHooks
	}
	next, err := j.newJob(ctx, &past, operation, opts, record)
	if err != nil {
		return nil, err
	}
	next.undoing, next.lock = true, j.lock
	return next, nil
}

// undo returns to the last good revision, as a new one.
func (j *job) undo(ctx context.Context, failed *FailedError) {
	good := j.past.Good
	j.emit(Event{Type: EventUndo, Message: fmt.Sprintf("going back to revision %d", good.Version)})
	u, err := j.planUndo(j.lock.Context())
	if err != nil {
		failed.say("The undo could not be planned: %v", j.report(err))
		j.suggestWayBack(failed)
		j.recordFailure(ctx, failed)
		return
	}
	if u.lock, err = j.lock.Next(ctx, j.record, u.record); err != nil {
		failed.say("The undo could not be recorded: %v", err)
		j.suggestWayBack(failed)
		return
	}
	// Adopted workloads go first, while what their new pods use is still there.
	j.lock = u.lock
	j.giveBack(u.lock.Context(), failed)
	if err = u.execute(u.lock.Context()); err != nil {
		second := u.fail(ctx, err)
		failed.say("The undo failed too: %v", second.Cause)
		failed.Aftermath = append(failed.Aftermath, second.Aftermath...)
		failed.say("See '%s'.", j.command("status"))
		return
	}
	if err := u.succeed(ctx); err != nil {
		failed.say("The objects of revision %d are back, but that could not be recorded: %v", good.Version, err)
		return
	}
	failed.Undone = true
	failed.say("The release was rolled back to revision %d, as revision %d.", good.Version, u.record.Version)
	u.listLasting(failed)
}

func (j *job) planUndo(ctx context.Context) (*job, error) {
	u, err := j.afterFailure(ctx, Rollback, restored(j.past.Good, j.record))
	if err != nil {
		return nil, err
	}
	u.plan.Revision, u.record.Extra.UndoOf = j.plan.Revision+1, j.plan.Revision
	u.request.Applied = append(slices.Clip(j.request.Applied), apply.Revision{Objects: j.request.Desired, Adopted: j.record.Extra.Adopted, Failed: true})
	u.request.Desired, u.request.Restoring = j.request.Applied[0].Objects, true
	u.request.OtherCRDs = crdNames(j.past.Good.Extra.CRDs)
	for _, c := range j.plan.Changes {
		// What had to be made anew on the way there has to be on the way back.
		if c.Action == apply.Recreate && c.Done || c.Action == apply.Create && c.Done && j.replacesDeleted(c) {
			u.request.Recreate = append(u.request.Recreate, c.Ref.Pattern())
		}
	}
	if err := u.makePlan(ctx); err != nil {
		return nil, err
	}
	u.markPending()
	return u, nil
}

// replacesDeleted reports whether --recreate deleted another object of c's kind to make room.
func (j *job) replacesDeleted(c *apply.Change) bool {
	return len(j.opts.Recreate) > 0 && !rollout.IsWorkload(c.Ref) && slices.ContainsFunc(j.plan.Changes, func(old *apply.Change) bool {
		return old.Action == apply.Delete && old.Done && old.Ref.Is(c.Ref.Group, c.Ref.Kind)
	})
}

// listLasting names what an undo has left as the failed revision made it.
func (j *job) listLasting(failed *FailedError) {
	for _, c := range j.plan.Changes {
		switch {
		case c.Lasting != "":
			failed.say("Not restored: %s: %s", c.Ref, c.Lasting)
		case c.Action == apply.Keep && !slices.Contains(j.request.Applied[len(j.request.Applied)-1].Adopted, c.Ref):
			failed.say("Kept: %s: %s", c.Ref, c.Reason)
		}
	}
}

// giveBack restores the objects that the failed job adopted. No revision holds their earlier state, so workloads
// go back as with kubectl rollout undo.
func (j *job) giveBack(ctx context.Context, failed *FailedError) {
	var targets []rollout.Target
	for _, c := range j.plan.Filter(func(c *apply.Change) bool { return c.Adopted && c.Done && j.lastGood(c.Ref) == nil }) {
		effect, _ := c.Effect()
		err := j.guard()
		if err == nil && effect.Template && c.Action != apply.Recreate {
			_, err = rollout.Undo(ctx, j.client, rollout.Target{Resource: c.Resource, Object: c.Result, Before: c.Live, Blocking: true})
		}
		target := rollout.Target{Resource: c.Resource, Before: c.Result, Blocking: true}
		if err == nil || errors.Is(err, rollout.ErrNoEarlierRevision) {
			target.Object, err = j.executor().GiveBack(ctx, j.plan.Plan, c)
		}
		if err != nil {
			failed.say("Not restored: %s, which was adopted: %s", c.Ref, j.plan.Redact(err.Error()))
			continue
		}
		failed.say("%s, which was adopted, is as it was before.", c.Ref)
		if effect.Template {
			j.emit(Event{Type: EventUndo, Message: fmt.Sprintf("%s goes back to its earlier pod template", c.Ref)})
			targets = append(targets, target)
		}
	}
	if len(targets) == 0 || j.opts.Wait == WaitForHooks {
		return
	}
	if _, err := rollout.Watch(ctx, j.client, targets, rollout.Options{Timeout: j.opts.Timeout, DeleteStuckPod: j.podDeleter(ctx)}, j.emitRollout); err != nil {
		failed.say("It is not ready again: %s", j.plan.Redact(err.Error()))
	}
}

// planRemoval plans the deletion of what the failed job created, and of nothing else.
func (j *job) planRemoval(ctx context.Context, withHooks bool) (*job, error) {
	record := *j.record
	if !withHooks {
		record.Hooks = nil
	}
	u, err := j.afterFailure(ctx, Uninstall, &record)
	if err != nil {
		return nil, err
	}
	var created apply.Revision
	for _, c := range j.plan.Filter(func(c *apply.Change) bool { return c.Action == apply.Create && !c.FromCRDs }) {
		created.Objects = append(created.Objects, apply.Manifest{Object: c.Desired, Source: c.Source})
	}
	u.request.Applied = []apply.Revision{created}
	return u, u.makePlan(ctx)
}

// cleanUp deletes what the failed job created, and reports whether that went well.
func (j *job) cleanUp(ctx context.Context, failed *FailedError) bool {
	u, err := j.planRemoval(ctx, j.plan.Operation == Install && j.opts.Undo == UndoAlways && len(j.past.Records) == 0)
	if err == nil {
		err = u.execute(ctx)
	}
	if err != nil {
		failed.say("What it created could not be deleted: %s", j.plan.Redact(err.Error()))
		return false
	}
	failed.say("What it created was deleted.")
	u.listLasting(failed)
	return !slices.ContainsFunc(u.plan.Changes, func(c *apply.Change) bool { return c.Lasting != "" })
}

// remove takes a failed first install away. Its record goes too, unless that is needed to find what is left.
func (j *job) remove(ctx context.Context, failed *FailedError) {
	j.emit(Event{Type: EventUndo, Message: "removing the failed install"})
	j.giveBack(j.lock.Context(), failed)
	failed.Undone = j.cleanUp(j.lock.Context(), failed)
	if !failed.Undone || len(j.past.Records) > 0 {
		j.recordFailure(ctx, failed)
	} else if err := j.lock.Release(ctx); err != nil {
		failed.say("Its record could not be deleted: %v", err)
	} else {
		failed.say("The release was uninstalled.")
	}
}
