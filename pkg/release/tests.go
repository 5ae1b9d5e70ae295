package release

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
)

// TestOptions are the choices about a run of a release's tests.
type TestOptions struct {
	Only    []string // the names of the tests to run; all if empty
	Skip    []string
	Logs    bool // put each test's logs in its last event
	Timeout time.Duration
}

// Test runs the test hooks of the latest revision, and stores their results in its record. The Result is set even
// if a test fails.
func (r *Release) Test(ctx context.Context, opts TestOptions) (*Result, error) {
	s, err := r.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	latest, err := s.history.Find(0)
	if err != nil {
		return nil, err
	}
	stored, err := latest.Record(ctx)
	if err != nil {
		return nil, err
	}
	if latest.Status == history.Uninstalled { // the snapshot has no record then
		r.decoder.noteSecrets(r.Secrets, stored)
	}
	record := *stored
	record.Hooks = slices.Clone(record.Hooks)
	op := &operation{Release: r, opts: Options{Timeout: opts.Timeout}, past: s, record: &record, plan: r.emptyPlan(Test, &record), allLogs: opts.Logs}
	tests, err := op.chooseTests(opts)
	if err != nil {
		return nil, err
	}
	op.request = plan.Request{Goal: plan.ToTest, Owner: r.owner(), RunID: rand.Text()}
	if op.request.Hooks, err = op.planHooks(chart.TestHook, tests); err != nil {
		return nil, err
	}
	// A test that has the name of an ordinary object replaces it, and that object is then applied again.
	if op.request.Desired, err = r.decoder.recorded(&record); err != nil {
		return nil, err
	}
	op.request.Applied = []plan.Revision{{Objects: op.request.Desired}}
	if op.plan.Plan, err = s.reader.Plan(ctx, op.request.Plan); err != nil {
		return nil, err
	}
	if err := op.plan.Err(); err != nil {
		return nil, fmt.Errorf("cannot test %s; nothing was changed:\n%w", r.name, err)
	}
	ctx = op.waitOutOutages(ctx)
	if err = op.start(ctx).Finish(ctx); err != nil {
		err = op.report(ctx, err)
	}
	if len(tests) > 0 {
		err = cmp.Or(err, latest.SaveHookRuns(context.WithoutCancel(ctx), record.Hooks))
	}
	return &Result{Plan: op.plan, Record: &record}, err
}

// chooseTests returns the positions of the test hooks to run.
func (op *operation) chooseTests(opts TestOptions) ([]int, error) {
	tests := hooksOn(op.record, chart.TestHook)
	for _, name := range opts.Only {
		if !slices.ContainsFunc(tests, func(i int) bool { return op.record.Hooks[i].Name == name }) {
			return nil, fmt.Errorf("revision %d of %s has no test named %q\nSee '%s'", op.record.Version, op.name, name, op.command("get hooks"))
		}
	}
	return slices.DeleteFunc(tests, func(i int) bool {
		name := op.record.Hooks[i].Name
		return slices.Contains(opts.Skip, name) || len(opts.Only) > 0 && !slices.Contains(opts.Only, name)
	}), nil
}
