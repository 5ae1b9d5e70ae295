package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// Helm's words in hook annotations.
const (
	testEvent      = "test"
	beforeCreation = "before-hook-creation"
	whenSucceeded  = "hook-succeeded"
	whenFailed     = "hook-failed"
)

// hookEvent gives the event for the phase "pre" or "post". A repair has none that a chart could name.
func (o Operation) hookEvent(phase string) string {
	if o == Uninstall {
		return phase + "-delete"
	}
	return phase + "-" + string(o)
}

func (j *job) hooksFor(phase string) []*history.Hook {
	if j.opts.NoHooks {
		return nil
	}
	return hooksOn(j.record, j.plan.Operation.hookEvent(phase))
}

// hooksOn returns a record's hooks for an event, in the order in which they run.
func hooksOn(record *history.Record, event string) []*history.Hook {
	var hooks []*history.Hook
	for i := range record.Hooks {
		if slices.Contains(record.Hooks[i].Events, event) {
			hooks = append(hooks, &record.Hooks[i])
		}
	}
	slices.SortStableFunc(hooks, func(a, b *history.Hook) int {
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return hooks
}

func runsCode(hook *history.Hook) bool {
	return hook.Kind == kube.Jobs.Kind || hook.Kind == kube.Pods.Kind
}

// planHooks tells the plan and the request about the hooks that will run, and about what earlier ones changed.
func (j *job) planHooks() error {
	for _, phase := range []string{"pre", "post"} {
		for _, hook := range j.hooksFor(phase) {
			objects, err := j.decoder.decode(hookDocument(*hook))
			if err != nil {
				return err
			}
			if phase == "pre" {
				j.request.Earlier = append(j.request.Earlier, objects...)
			}
			j.request.Hooks = append(j.request.Hooks, objects...)
			j.plan.Hooks = append(j.plan.Hooks, chart.Hook{
				Document: hookDocument(*hook), Name: hook.Name, Kind: hook.Kind, Events: []string{j.plan.Operation.hookEvent(phase)},
				Weight: hook.Weight, DeletePolicies: hook.DeletePolicies, LogPolicies: hook.LogPolicies,
			})
		}
	}
	// An edit lasts only while the chart has a hook that could make it.
	editors := slices.Concat(hooksOn(j.record, "post-install"), hooksOn(j.record, "post-upgrade"), hooksOn(j.record, "post-rollback"))
	if j.past.Good != nil && slices.ContainsFunc(editors, runsCode) {
		j.request.HookEdits = map[kube.Ref][]string{}
		for _, edit := range j.past.Good.Extra.HookEdits {
			j.request.HookEdits[edit.Ref] = edit.Paths
		}
	}
	return nil
}

// hookRun is a hook with the objects that it has made.
type hookRun struct {
	*history.Hook
	made []*apply.Transient
}

// runHooks runs hooks one after the other, and then deletes those whose policies say so.
func (j *job) runHooks(ctx context.Context, event string, hooks []*history.Hook) error {
	var runs []*hookRun
	var failure error
	for _, hook := range hooks {
		run := &hookRun{Hook: hook}
		runs = append(runs, run)
		if failure = j.runHook(ctx, event, run); failure != nil {
			// The evidence goes out before a policy can delete what it came from.
			failure = j.report(fmt.Errorf("%s hook %w", event, failure))
			j.hookFailed = true
			break
		}
	}
	if ctx.Err() != nil {
		return cmp.Or(failure, context.Cause(ctx))
	}
	var group errgroup.Group
	for _, run := range runs {
		if slices.Contains(run.DeletePolicies, outcomePolicy(run.LastRun.Phase)) {
			for _, object := range run.made {
				group.Go(func() error { return j.executor().Discard(ctx, object, j.opts.Wait == WaitForAll) })
			}
		}
	}
	if err := group.Wait(); err != nil && failure == nil {
		return fmt.Errorf("delete the %s hook %w", event, err)
	}
	return failure
}

func outcomePolicy(phase history.Phase) string {
	if phase == history.HookSucceeded {
		return whenSucceeded
	}
	return whenFailed
}

func (j *job) runHook(ctx context.Context, event string, run *hookRun) error {
	report := HookEvent{Event: event, Ref: kube.Ref{Kind: run.Kind, Namespace: j.namespace, Name: run.Name}}
	enter := func(phase history.Phase) {
		run.LastRun.Phase, report.Phase = phase, string(phase)
		j.emit(Event{Type: EventHook, Hook: new(report)})
	}
	run.LastRun = history.HookRun{StartedAt: history.Now()}
	enter(history.HookRunning)
	err := j.startAndAwait(ctx, run)
	run.LastRun.CompletedAt = history.Now()
	phase := history.HookSucceeded
	if err != nil {
		phase = history.HookFailed
	}
	if runsCode(run.Hook) && (j.allLogs || slices.Contains(run.LogPolicies, outcomePolicy(phase))) {
		for _, object := range run.made {
			logs, err := rollout.Logs(ctx, j.client, object.Object)
			if err != nil {
				j.notice(fmt.Sprintf("cannot read the logs of %s: %v", report.Ref, err))
			}
			report.Logs = append(report.Logs, j.redactContainers(logs)...)
		}
	}
	enter(phase)
	return err
}

func (j *job) startAndAwait(ctx context.Context, run *hookRun) error {
	manifests, err := j.decoder.decode(hookDocument(*run.Hook))
	if err != nil {
		return err
	}
	for _, m := range manifests {
		// With no policy Helm deletes what the last run left. That default must not cost anyone a claim.
		anew := slices.Contains(run.DeletePolicies, beforeCreation) || len(run.DeletePolicies) == 0 && !apply.HoldsData(kube.RefOf(m.Object))
		object, err := j.executor().Launch(ctx, j.plan.Plan, m, anew)
		if err != nil {
			return err
		}
		run.made = append(run.made, object)
	}
	for _, object := range run.made {
		err := rollout.AwaitCompletion(ctx, j.client, object.Object, cmp.Or(j.opts.Timeout, apply.DefaultTimeout), j.emitRollout)
		if _, isVerdict := errors.AsType[*rollout.Failure](err); isVerdict {
			return err
		} else if err != nil {
			return fmt.Errorf("%s: %w", kube.RefOf(object.Object), err)
		}
	}
	return nil
}
