package apply

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
)

// CheckOptions say what a plan is checked for.
type CheckOptions struct {
	// Preview says that the plan is only looked at, so that missing write permission is not a problem.
	Preview bool
	// HooksRun says that the hooks run even if no object changes.
	HooksRun bool
	// OnCheck, if set, sees each plan just before its dry runs are sent.
	OnCheck func(*plan.Plan)
}

// CheckedPlan makes a plan, and has the server try it as a dry run. Anything that blocks it is in the plan's Err.
func (r *Reader) CheckedPlan(ctx context.Context, planner plan.Planner, opts CheckOptions) (*plan.Plan, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		p, err := r.Plan(ctx, planner)
		if err != nil {
			return nil, err
		}
		if opts.OnCheck != nil {
			opts.OnCheck(p)
		}
		if p, err = r.check(ctx, p, opts); err != nil || p.Err() == nil || attempt == attempts {
			return p, err
		}
		// A patch is right only for the object that it was made from, so another client's write can cause a refusal.
		r = r.Fresh()
		if outdated, err := resolve(ctx, r, plan.NewObservation(), p.Outdated); err != nil || !outdated {
			return p, err
		}
	}
}

func (r *Reader) check(ctx context.Context, p *plan.Plan, opts CheckOptions) (*plan.Plan, error) {
	steps := p.DryRuns(opts.HooksRun)
	if len(steps) == 0 {
		return p, nil
	}
	results := make([]plan.Entry, len(steps))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i, step := range steps {
		group.Go(func() error {
			results[i] = dryRun(ctx, r.client, step)
			if _, answered := errors.AsType[*apierrors.StatusError](results[i].Err); answered {
				return nil
			}
			return results[i].Err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return p.Checked(results, opts.Preview), nil
}

func dryRun(ctx context.Context, client *kube.Client, step plan.Step) plan.Entry {
	result := send(ctx, client, step)
	if step.Options.Apply && (result.Err != nil || step.Managers != nil) {
		// A dry run cannot store the managers first. The patch has the same outcome, and gets clearer refusals.
		step.Options.Apply = false
		plain := dryRun(ctx, client, step)
		if plain.Err == nil && (step.Managers == nil || kube.IsUnappliable(result.Err)) {
			return result
		}
		return plain
	}
	cause, _ := apierrors.StatusCause(result.Err, metav1.CauseTypeFieldValueInvalid)
	if cause.Field == "patch" {
		// The server does not say which field of a patch has the wrong type. Of a whole object, it does.
		step.Verb, step.Body = plan.VerbCreate, step.Change.Predicted
		if whole := send(ctx, client, step).Err; whole != nil && words.Mentions(whole.Error(), "cannot unmarshal") {
			result.Err = whole
		}
	}
	return result
}
