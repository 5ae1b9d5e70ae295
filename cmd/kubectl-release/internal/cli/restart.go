package cli

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

type restartFlags struct {
	watchFlags
	wait bool
}

func restartCommand(a *app) *cobra.Command {
	var f restartFlags
	cmd := &cobra.Command{
		Use:   "restart NAME [KIND/NAME...]",
		Short: "Replace a release's pods with a rolling restart",
		Long: `Restart a release's Deployments, StatefulSets and DaemonSets, or the named ones, within their
own limits, and watch the rollout. It adds no revision, and the next deploy does not revert it.`,
		Example: `  kubectl release restart web
  kubectl release restart web deployment/web-worker`,
		Args:              argsBetween(1, math.MaxInt),
		ValidArgsFunction: completeArgs(a.completeReleases, a.completeWorkloads),
		RunE:              func(cmd *cobra.Command, args []string) error { return f.run(cmd.Context(), a, args[0], args[1:]) },
	}
	f.addFlags(cmd)
	cmd.Flags().BoolVar(&f.wait, "wait", true, "watch the rollout to its end")
	return cmd
}

func (f *restartFlags) run(ctx context.Context, a *app, name string, chosen []string) error {
	if strings.Contains(name, "/") {
		return fmt.Errorf("%q is not the name of a release\nName the release first: kubectl release restart NAME %s", name, name)
	}
	if err := f.begin(a); err != nil {
		return err
	}
	revision, err := a.revision(ctx, name, 0)
	if err != nil {
		return err
	}
	if holder := revision.Holder(); holder != nil {
		return fmt.Errorf("%s\nRestart it when that has finished", holder)
	} else if revision.Status == history.Uninstalled {
		return fmt.Errorf("%s is uninstalled, so it has no pods to restart", name)
	}
	record, err := revision.Record(ctx)
	if err != nil {
		return err
	}
	refs, err := chooseWorkloads(record, chosen)
	if err != nil {
		return err
	}
	client, err := a.cluster()
	if err != nil {
		return err
	}
	targets, err := restartAll(ctx, client, apply.Owner{Name: name, Namespace: revision.Namespace}, refs)
	if f.redact = release.Redactor(record); err == nil && f.wait {
		_, err = f.watch(ctx, client, targets, false)
	}
	if err != nil {
		return err
	}
	for _, ref := range refs {
		_, _ = fmt.Fprintln(a.Out, view.Line(ref.String()), "restarted")
	}
	return nil
}

func recordedWorkloads(record *history.Record) ([]kube.Ref, error) {
	manifests, err := release.Manifests(chart.ParseManifest(record.Manifest))
	var refs []kube.Ref
	for _, m := range manifests {
		ref := kube.RefOf(m.Object)
		if ref.Namespace = cmp.Or(ref.Namespace, record.Namespace); rollout.IsWorkload(ref) && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs, err
}

// chooseWorkloads returns those of a record's workloads that are named as KIND/NAME, or all if none is.
func chooseWorkloads(record *history.Record, chosen []string) ([]kube.Ref, error) {
	all, err := recordedWorkloads(record)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s has no Deployment, StatefulSet or DaemonSet to restart", record.Name)
	}
	names := func(arg string, ref kube.Ref) bool {
		kind, name, _ := strings.Cut(arg, "/")
		return workloadResource(kind).Kind == ref.Kind && name == ref.Name
	}
	for _, arg := range chosen {
		if !slices.ContainsFunc(all, func(ref kube.Ref) bool { return names(arg, ref) }) {
			return nil, fmt.Errorf("%s has no workload %q\nIt has %s", record.Name, arg, strings.Join(kindsAndNames(all), ", "))
		}
	}
	return slices.DeleteFunc(all, func(ref kube.Ref) bool {
		return len(chosen) > 0 && !slices.ContainsFunc(chosen, func(arg string) bool { return names(arg, ref) })
	}), nil
}

func kindsAndNames(refs []kube.Ref) []string {
	names := make([]string, len(refs))
	for i, ref := range refs {
		names[i] = strings.ToLower(ref.Kind) + "/" + ref.Name
	}
	return names
}

// restartAll restarts nothing unless every workload exists, is still the release's, and can be restarted.
func restartAll(ctx context.Context, client *kube.Client, owner apply.Owner, refs []kube.Ref) ([]rollout.Target, error) {
	targets := make([]rollout.Target, len(refs))
	var reads, writes errgroup.Group
	for i, ref := range refs {
		reads.Go(func() error {
			res := workloadResource(ref.Kind)
			obj, err := client.Get(ctx, res, ref.Namespace, ref.Name)
			if err != nil {
				return fmt.Errorf("read %s: %w", ref, err)
			}
			if other := apply.OwnerOf(obj); other.Name != "" && other != owner {
				return fmt.Errorf("%s now belongs to %s\nName the workloads to restart", ref, other)
			}
			targets[i] = rollout.Target{Resource: res, Object: obj}
			return rollout.CanRestart(obj)
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, fmt.Errorf("nothing was restarted: %w", err)
	}
	for i := range targets {
		writes.Go(func() (err error) {
			targets[i], err = rollout.Restart(ctx, client, targets[i])
			return err
		})
	}
	return targets, writes.Wait()
}

func (a *app) completeWorkloads(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	record, err := a.record(cmd.Context(), args[0], 0)
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	refs, _ := recordedWorkloads(record)
	return kindsAndNames(refs), cobra.ShellCompDirectiveNoFileComp
}
