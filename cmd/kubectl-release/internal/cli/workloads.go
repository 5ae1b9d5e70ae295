package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

// watchFlags are for the commands that follow a rollout outside a deploy.
type watchFlags struct {
	progressFlags
	timeout time.Duration
	settle  *time.Duration
	display *view.Display
	secrets *redact.Redactor
}

func (f *watchFlags) addFlags(cmd *cobra.Command) {
	f.progressFlags.addFlags(cmd)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "hard limit on the wait (default: none, while there is progress)")
	addSettleFlag(cmd, &f.settle)
}

func (f *watchFlags) begin(a *app) error {
	if f.timeout < 0 {
		return fmt.Errorf("--timeout must not be negative, as %s is", f.timeout)
	}
	f.display, f.secrets = f.start(a), a.secrets
	return nil
}

// watch shows the targets until the blocking ones are ready, or one has failed.
func (f *watchFlags) watch(ctx context.Context, client *kube.Client, targets []rollout.Target, waitForJobs bool) (*rollout.Outcome, error) {
	defer f.display.Settle()
	ctx = kube.WaitOutOutages(ctx, f.timeout, func(message string) {
		f.display.Release(release.Event{Type: release.EventNotice, Message: message})
	})
	outcome, err := rollout.Watch(ctx, client, targets, rollout.Options{Timeout: f.timeout, Settle: f.settle, WaitForJobs: waitForJobs}, func(e rollout.Event) {
		f.display.Rollout(redact.Strings(f.secrets, e))
	})
	if failure, ok := errors.AsType[*rollout.Failure](err); ok {
		f.display.Failure(redact.Strings(f.secrets, failure))
	} else if ctx.Err() != nil {
		err = errors.New("interrupted; the rollout goes on in the cluster")
	}
	return outcome, err
}

// survey says where the targets stand: each workload, and anything else that keep accepts.
func (f *watchFlags) survey(ctx context.Context, a *app, targets []rollout.Target, keep func(rollout.Event) bool) ([]rollout.Event, error) {
	client, err := a.cluster()
	if err != nil {
		return nil, err
	}
	outcome, err := rollout.Survey(ctx, client, targets)
	var events []rollout.Event
	for _, result := range outcome.Results {
		if result.IsWorkload() || keep(result.Event) {
			events = append(events, redact.Strings(f.secrets, result.Event))
		}
	}
	return events, err
}

// workloadResource knows kubectl's spellings of the kinds of workload, which spares a discovery. For any other
// kind it returns the zero Resource.
func workloadResource(kind string) kube.Resource {
	switch strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(kind), ".apps"), ".v1") {
	case "deploy", "deployment", "deployments":
		return kube.Deployments
	case "sts", "statefulset", "statefulsets":
		return kube.StatefulSets
	case "ds", "daemonset", "daemonsets":
		return kube.DaemonSets
	}
	return kube.Resource{}
}

// resolveObject reads KIND/NAME as kubectl does.
func resolveObject(ctx context.Context, client *kube.Client, arg string) (kube.Resource, string, error) {
	kind, name, _ := strings.Cut(arg, "/")
	if kind == "" || name == "" || strings.Contains(name, "/") {
		return kube.Resource{}, "", fmt.Errorf("%q is not KIND/NAME, such as deployment/web", arg)
	}
	if res := workloadResource(kind); res.Kind != "" {
		return res, name, nil
	}
	discovery, err := client.Discover(ctx)
	if err != nil {
		return kube.Resource{}, "", err
	}
	res, ok := discovery.Find(kind)
	if !ok {
		return kube.Resource{}, "", fmt.Errorf("the cluster has no kind %q\n'kubectl api-resources' lists the kinds", kind)
	}
	return res, name, nil
}

// objectStatus is status for one object, whether a release has it or not.
func (f *statusFlags) objectStatus(ctx context.Context, a *app, arg string) error {
	if f.version != 0 {
		return errors.New("--revision is for a release, not for KIND/NAME")
	}
	client, err := a.cluster()
	if err != nil {
		return err
	}
	res, name, err := resolveObject(ctx, client, arg)
	if err != nil {
		return err
	}
	obj, err := client.Get(ctx, res, a.namespace(), name)
	if apierrors.IsNotFound(err) && res.Namespaced {
		return fmt.Errorf("%s/%s is not in namespace %q\n'kubectl get %s --all-namespaces' shows what there is", res.Kind, name, a.namespace(), res.Plural)
	} else if err != nil {
		return err
	}
	a.secrets.AddObject(obj.Object)
	if progress := rollout.Report(obj); progress.State != rollout.Ready || !progress.IsWorkload() { // only then is the cluster quoted
		a.noteOwners(ctx, obj)
	}
	targets := []rollout.Target{{Resource: res, Object: obj, Blocking: true}}
	// What is ready has nothing to watch, and is worth a drawing.
	if f.follow && (rollout.Report(obj).State != rollout.Ready || f.events == "json" || f.settle != nil) {
		outcome, err := f.watch(ctx, client, targets, true)
		if err != nil {
			return err
		}
		last := outcome.Results[0].Progress
		return printAs(a.Out, f.format, last, func() error { return nil }) // the display has said it
	}
	events, err := f.survey(ctx, a, targets, func(rollout.Event) bool { return true })
	if err != nil {
		return err
	}
	return printAs(a.Out, f.format, events[0].Progress, func() error { return view.Rollouts(a.Out, a.style(a.Out), events) })
}

// releaseTargets returns a release's live objects. Its workloads block.
func releaseTargets(groups []*release.Resources) []rollout.Target {
	var targets []rollout.Target
	for _, group := range groups {
		for _, obj := range group.Objects {
			if !group.Related {
				targets = append(targets, rollout.Target{Resource: group.Resource, Object: obj, Blocking: rollout.IsWorkload(kube.RefOf(obj))})
			}
		}
	}
	return targets
}

// absentWorkload returns an error for the first workload of a release that could not be read.
func absentWorkload(groups []*release.Resources) error {
	for _, group := range groups {
		for _, name := range slices.Sorted(maps.Keys(group.Absent)) {
			if ref := (kube.Ref{Group: group.Resource.Group, Kind: group.Resource.Kind, Name: name}); rollout.IsWorkload(ref) {
				return fmt.Errorf("%s: %s", ref, group.Absent[name])
			}
		}
	}
	return nil
}

// printRollouts is the part of a release's status that shows its workloads, and whatever else is not ready.
func (f *statusFlags) printRollouts(ctx context.Context, a *app, status *view.Status) error {
	targets := releaseTargets(status.Resources)
	var events []rollout.Event
	var err error
	crashes := slices.ContainsFunc(status.Resources, func(group *release.Resources) bool {
		return group.Related && slices.ContainsFunc(group.Objects, rollout.HasCrashed)
	})
	for _, target := range targets {
		progress := rollout.Report(target.Object)
		if progress.State != rollout.Ready || crashes { // only then is it worth a round trip to ask the pods why
			a.noteRelease(ctx, plan.Owner{Name: status.Record.Name, Namespace: status.Record.Namespace})
			events, err = f.survey(ctx, a, targets, func(e rollout.Event) bool { return e.State != rollout.Ready })
			break
		} else if progress.IsWorkload() {
			events = append(events, rollout.Event{Progress: progress, Blocking: true})
		}
	}
	if err != nil || len(events) == 0 {
		return err
	}
	_, _ = fmt.Fprintln(a.Out, "ROLLOUTS:")
	err = view.Rollouts(a.Out, a.style(a.Out), events)
	_, _ = fmt.Fprintln(a.Out)
	return err
}

// watchRelease follows a release's workloads. A deploy that is under way may yet change them, so it is followed to
// its end.
func (f *statusFlags) watchRelease(ctx context.Context, a *app, name string) error {
	client, err := a.cluster()
	if err != nil {
		return err
	}
	for first := true; ; first = false {
		revision, err := a.revision(ctx, name, f.version)
		if err != nil {
			return err
		}
		record, groups, err := a.liveRelease(ctx, client, revision)
		if err != nil {
			return err
		}
		f.version = revision.Version
		// What is at rest is drawn in the status that follows.
		targets := slices.DeleteFunc(releaseTargets(groups), func(t rollout.Target) bool {
			return (f.events != "json" && f.settle == nil || !first) && (!t.Blocking || rollout.Report(t.Object).State != rollout.Waiting)
		})
		switch {
		case !first && revision.Status == history.Failed:
			return fmt.Errorf("revision %d has failed: %s", revision.Version, record.Info.Description)
		case revision.Status == history.Uninstalled:
			return nil
		}
		if _, err := f.watch(ctx, client, targets, false); err != nil {
			return err
		}
		if !revision.Status.IsPending() {
			return absentWorkload(groups)
		}
		if err := revision.AwaitChange(ctx); err != nil {
			return err
		}
	}
}

func (a *app) liveRelease(ctx context.Context, client *kube.Client, revision *history.Revision) (*history.Record, []*release.Resources, error) {
	record, err := revision.Record(ctx)
	if err != nil {
		return nil, nil, err
	}
	release.NoteSecrets(a.secrets, record)
	groups, err := release.LiveResources(ctx, client, record)
	release.NoteResources(a.secrets, groups)
	return record, groups, err
}
