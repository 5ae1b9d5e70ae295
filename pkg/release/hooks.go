package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// hookEvents returns the events before and after an operation. A repair has none that a chart could name.
func (o Operation) hookEvents() []string {
	name := string(o)
	if o == Uninstall {
		name = "delete"
	}
	return []string{chart.PreHook(name), chart.PostHook(name)}
}

// hooksOn returns the positions of a record's hooks for an event, in the order in which they run.
func hooksOn(record *history.Record, event string) []int {
	var positions []int
	for i, hook := range record.Hooks {
		if slices.Contains(hook.Events, event) {
			positions = append(positions, i)
		}
	}
	slices.SortStableFunc(positions, func(i, j int) int {
		a, b := record.Hooks[i], record.Hooks[j]
		return cmp.Or(cmp.Compare(a.Weight, b.Weight), cmp.Compare(a.Name, b.Name))
	})
	return positions
}

// chooseHooks returns the hooks that the operation runs, and lists them in its plan.
func (op *operation) chooseHooks() ([]plan.Hook, error) {
	if op.opts.NoHooks {
		return nil, nil
	}
	var all []plan.Hook
	for _, event := range op.plan.Operation.hookEvents() {
		hooks, err := op.planHooks(event, hooksOn(op.record, event))
		if err != nil {
			return nil, err
		}
		all = append(all, hooks...)
	}
	return all, nil
}

func (op *operation) planHooks(event string, positions []int) ([]plan.Hook, error) {
	var hooks []plan.Hook
	for _, i := range positions {
		hook := op.record.Hooks[i]
		objects, err := op.decoder.decode(hookDocument(hook))
		if err != nil {
			return nil, err
		}
		for _, m := range objects {
			hooks = append(hooks, plan.Hook{Manifest: m, Event: event, DeletePolicies: hook.DeletePolicies, Index: i})
		}
		op.plan.Hooks = append(op.plan.Hooks, chart.Hook{
			Document: hookDocument(hook), Name: hook.Name, Kind: hook.Kind, Events: []string{event},
			Weight: hook.Weight, DeletePolicies: hook.DeletePolicies, LogPolicies: hook.LogPolicies,
		})
	}
	return hooks, nil
}

// recordedHookEdits returns what earlier hooks have changed. An edit lasts only while the chart has a hook that
// could make it.
func (op *operation) recordedHookEdits() map[kube.Ref][]string {
	mayEdit := func(hook history.Hook) bool {
		return chart.RunsPods(hook.Kind) && slices.ContainsFunc([]Operation{Install, Upgrade, Rollback}, func(o Operation) bool {
			return slices.Contains(hook.Events, chart.PostHook(string(o)))
		})
	}
	edits := map[kube.Ref][]string{}
	if op.past.Good != nil && slices.ContainsFunc(op.record.Hooks, mayEdit) {
		for _, edit := range op.past.Good.Extra.HookEdits {
			edits[edit.Ref] = edit.Paths
		}
	}
	return edits
}

// noteHookEdits records the fields that the post- hooks have changed, so that later plans leave them.
func (op *operation) noteHookEdits(ctx context.Context) (err error) {
	var edits map[kube.Ref][]string
	if len(op.run.Journal().Programs(plan.PhasePostHooks)) > 0 {
		if edits, err = op.run.HookEdits(ctx); err != nil {
			return fmt.Errorf("read what the hooks changed: %w", err)
		}
	}
	// A hook that finds its earlier edit still in place changes nothing, so those edits carry over.
	op.record.Extra.HookEdits = nil
	for _, c := range op.plan.Changes {
		if paths := slices.Concat(op.request.HookEdits[c.Ref], edits[c.Ref]); len(paths) > 0 && c.Desired != nil {
			slices.Sort(paths)
			op.record.Extra.HookEdits = append(op.record.Extra.HookEdits, history.HookEdit{Ref: c.Ref, Paths: slices.Compact(paths)})
		}
	}
	return nil
}

// hookReporter turns the steps of hooks into events, and into the results that the record stores.
type hookReporter struct {
	op      *operation
	ctx     context.Context // for reading logs
	running bool            // hooks run one at a time
}

func (h *hookReporter) started(step plan.Step) {
	if hook := step.Hook(); hook != nil && !h.running {
		h.running = true
		h.op.record.Hooks[hook.Index].LastRun = history.HookRun{StartedAt: history.Now()}
		h.enter(step, history.HookRunning, nil)
	}
}

func (h *hookReporter) ended(e plan.Entry) {
	hook := e.Step.Hook()
	if hook == nil || !h.running || e.Outcome != plan.Failed && e.Step.Until != plan.UntilComplete {
		return
	}
	h.running = false
	recorded := &h.op.record.Hooks[hook.Index]
	recorded.LastRun.CompletedAt = history.Now()
	phase, policy := history.HookSucceeded, chart.HookSucceeded
	if e.Outcome == plan.Failed {
		phase, policy = history.HookFailed, chart.HookFailed
	}
	showsLogs := h.op.logs == nil && (h.op.allLogs || slices.Contains(recorded.LogPolicies, policy))
	if showsLogs || e.Outcome == plan.Failed {
		h.op.podSecrets.note(h.ctx, h.op.client, h.op.Secrets, e.After)
	}
	var logs []rollout.Container
	if e.After != nil && e.Step.Ref.RunsOnce() && showsLogs {
		var err error
		if logs, err = rollout.Logs(h.ctx, h.op.client, e.After); err != nil {
			h.op.notice(fmt.Sprintf("cannot read the logs of %s: %v", e.Step.Ref, err))
		}
	}
	h.enter(e.Step, phase, logs)
}

func (h *hookReporter) enter(step plan.Step, phase history.Phase, logs []rollout.Container) {
	hook := step.Hook()
	h.op.record.Hooks[hook.Index].LastRun.Phase = phase
	h.op.emit(Event{Type: EventHook, Hook: &HookEvent{Event: hook.Event, Ref: step.Change.Ref, Phase: string(phase), Logs: logs}})
}
