package release

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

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
	record := *stored
	record.Hooks = slices.Clone(record.Hooks)
	j := &job{Release: r, opts: Options{Timeout: opts.Timeout}, past: s, record: &record, plan: r.emptyPlan("", &record)}
	if j.plan.Plan, err = r.decoder.unplanned(&record); err != nil {
		return nil, err
	}

	tests := hooksOn(&record, testEvent)
	for _, name := range opts.Only {
		if !slices.ContainsFunc(tests, func(test *history.Hook) bool { return test.Name == name }) {
			return nil, fmt.Errorf("revision %d of %s has no test named %q\nSee '%s'", record.Version, r.name, name, r.command("get hooks"))
		}
	}
	tests = slices.DeleteFunc(tests, func(test *history.Hook) bool {
		return slices.Contains(opts.Skip, test.Name) || len(opts.Only) > 0 && !slices.Contains(opts.Only, test.Name)
	})
	j.allLogs = opts.Logs
	err = j.runHooks(ctx, testEvent, tests)
	if len(tests) > 0 {
		err = cmp.Or(err, latest.SaveHookRuns(context.WithoutCancel(ctx), record.Hooks))
	}
	return &Result{Plan: j.plan, Record: &record}, err
}
