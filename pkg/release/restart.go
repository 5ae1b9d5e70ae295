package release

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

// RestartOptions are the choices about a restart.
type RestartOptions struct {
	// Workloads names the workloads to restart, as KIND/NAME; all if it is empty.
	Workloads []string
	NoWait    bool
	Timeout   time.Duration
	Settle    *time.Duration // as in Options
}

// Restart replaces the pods of the release's workloads within their own limits, and returns those workloads. It adds
// no revision and takes no lock. Nothing is restarted unless each of them can be.
func (r *Release) Restart(ctx context.Context, opts RestartOptions) ([]kube.Ref, error) {
	s, err := r.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	latest, err := s.history.Find(0)
	switch {
	case err != nil:
		return nil, err
	case latest.Holder() != nil:
		return nil, fmt.Errorf("%s\nRestart it when that has finished", latest.Holder())
	case latest.Status == history.Uninstalled:
		return nil, fmt.Errorf("%s is uninstalled, so it has no pods to restart", r.name)
	}
	record, err := latest.Record(ctx)
	if err != nil {
		return nil, err
	}
	shared := Options{Timeout: opts.Timeout, Settle: opts.Settle}
	if opts.NoWait {
		shared.Wait = WaitForHooks
	}
	op, err := r.newWorkloadOperation(s, Restart, plan.ToRestart, shared, record)
	if err != nil {
		return nil, err
	}
	if op.request.Desired, err = r.chooseWorkloads(s.discovery, op.request.Desired, opts.Workloads); err != nil {
		return nil, err
	}
	if op.plan.Plan, err = s.reader.Plan(ctx, op.request.Plan); err != nil {
		return nil, err
	}
	if err := op.plan.Err(); err != nil {
		return nil, fmt.Errorf("nothing was restarted:\n%w", err)
	}
	ctx = op.waitOutOutages(ctx)
	if err := op.start(ctx).Finish(ctx); ctx.Err() != nil {
		return nil, errInterrupted
	} else if err != nil {
		return nil, op.report(ctx, err)
	}
	var refs []kube.Ref
	for _, c := range op.plan.Changes {
		refs = append(refs, c.Ref)
	}
	return refs, nil
}

var errInterrupted = errors.New("interrupted; the rollout continues in the cluster")

// newWorkloadOperation starts an operation on a record's workloads, which leaves its other objects alone.
func (r *Release) newWorkloadOperation(s *snapshot, kind Operation, goal plan.Goal, opts Options, record *history.Record) (*operation, error) {
	objects, err := r.decoder.recorded(record)
	op := &operation{Release: r, opts: opts, past: s, record: new(*record), plan: r.emptyPlan(kind, record)}
	op.request = plan.Request{
		Goal: goal, Owner: r.owner(), Desired: workloadsIn(objects), Wait: opts.Wait, Now: time.Now(),
		Options: plan.Options{SkipPreflight: opts.SkipPreflight},
	}
	return op, err
}

func workloadsIn(objects []plan.Manifest) []plan.Manifest {
	return slices.DeleteFunc(objects, func(m plan.Manifest) bool { return !rollout.IsWorkload(kube.RefOf(m.Object)) })
}

// Workloads names a record's Deployments, StatefulSets and DaemonSets, as Restart takes them.
func Workloads(record *history.Record) ([]string, error) {
	objects, err := new(decoder).recorded(record)
	return namesOf(workloadsIn(objects)), err
}

func namesOf(objects []plan.Manifest) []string {
	names := make([]string, len(objects))
	for i, m := range objects {
		names[i] = strings.ToLower(m.Object.GetKind()) + "/" + m.Object.GetName()
	}
	return names
}

// chooseWorkloads returns those of all that are named, or all if none is.
func (r *Release) chooseWorkloads(discovery *kube.Discovery, all []plan.Manifest, chosen []string) ([]plan.Manifest, error) {
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no Deployment, StatefulSet or DaemonSet to restart", r.name)
	}
	names := func(arg string, m plan.Manifest) bool {
		kind, name, _ := strings.Cut(arg, "/")
		kind, _, _ = strings.Cut(kind, ".")
		res, _ := discovery.Find(kind + "." + kube.Deployments.Group)
		return res.Kind == m.Object.GetKind() && name == m.Object.GetName()
	}
	for _, arg := range chosen {
		if !slices.ContainsFunc(all, func(m plan.Manifest) bool { return names(arg, m) }) {
			return nil, fmt.Errorf("%s has no workload %q\nIt has %s", r.name, arg, strings.Join(namesOf(all), ", "))
		}
	}
	return slices.DeleteFunc(all, func(m plan.Manifest) bool {
		return len(chosen) > 0 && !slices.ContainsFunc(chosen, func(arg string) bool { return names(arg, m) })
	}), nil
}
