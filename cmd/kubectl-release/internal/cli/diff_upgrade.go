package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	planner "example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/release"
)

// errHelmDiffChanges is helm-diff's exit code for a change, with --detailed-exitcode. Every error exits with 1.
var errHelmDiffChanges = &exitError{code: 2}

func (o *helmDiffOptions) run(ctx context.Context, a *app, name, chartRef string) error {
	r, err := a.openRelease(ctx, name, nil)
	if err != nil {
		return err
	}
	spec, err := o.plan.read(ctx, a, chartRef)
	if err != nil {
		return err
	}
	if spec.Assumed, err = o.assumedCapabilities(ctx, a); err != nil {
		return err
	}
	plan, err := r.Plan(ctx, spec)
	if err != nil {
		return err
	}
	if err := o.check(a, plan); err != nil {
		return err
	}
	var hooks []*planner.Change
	// If the plan has no such reason, hooks can differ only in generated values, such as the name of a test.
	if !o.plan.noHooks && slices.ContainsFunc(plan.Reasons, mayChangeHooks) {
		hooks = plan.HookChanges(o.includeTests)
	}
	diff := view.NewHelmDiff(plan, hooks, slices.DeleteFunc(slices.Clone(plan.Reasons), isAboutInput), o.view)
	if diff.Empty() {
		return nil
	}
	switch o.format {
	case "simple":
		err = diff.PrintSimple(a.Out, a.style(a.Out))
	case "json":
		err = diff.PrintJSON(a.Out)
	default:
		err = diff.Print(a.Out, a.style(a.Out))
	}
	if err == nil && o.detailedExitCode {
		return errHelmDiffChanges
	}
	return err
}

const hooksChanged = "hooks changed"

// isAboutInput reports whether a reason for a revision is a changed input. helm-diff counts those only if they change
// an object or a hook. Any other reason, such as a failed latest revision, is a change by itself.
func isAboutInput(reason string) bool {
	return strings.HasPrefix(reason, "chart ") ||
		slices.Contains([]string{"app version changed", "values changed", "notes changed", hooksChanged}, reason)
}

func mayChangeHooks(reason string) bool { return reason == hooksChanged || !isAboutInput(reason) }

// check prints what the user should know beside the diff, and fails if the upgrade would.
func (o *helmDiffOptions) check(a *app, plan *release.Plan) error {
	for _, notice := range plan.Notices {
		_, _ = fmt.Fprintln(a.ErrOut, "Note:", view.Text(notice))
	}
	switch refusal := plan.Err(); {
	case refusal != nil && !o.disableValidation:
		return fmt.Errorf("the %s would be refused:\n%w\n"+
			"If another release installs what is missing first, add --disable-validation (disableValidationOnInstall in helmfile)", plan.Operation, refusal)
	case refusal != nil:
		a.warn(fmt.Sprintf("as the cluster is now, the %s would be refused:\n%v", plan.Operation, refusal))
	}
	return nil
}

// assumedCapabilities follows helm-diff: --kube-version and --api-versions count only with --disable-validation.
// helmfile gives them to the diff and not to the upgrade, so they can show a change that no upgrade makes.
func (o *helmDiffOptions) assumedCapabilities(ctx context.Context, a *app) (none chart.Capabilities, err error) {
	client, err := a.cluster()
	if err != nil {
		return none, err
	}
	cluster, err := client.Discover(ctx) // already requested when the release was opened
	if err != nil {
		return none, err
	}
	served := cluster.APIVersions()
	assumed := chart.Capabilities{APIVersions: slices.DeleteFunc(o.apiVersions, func(api string) bool { return slices.Contains(served, api) })}
	// helmfile passes the cluster's own version without its vendor's suffix, which templates must still see.
	actual, _ := chart.ParseKubeVersion(cluster.Version.GitVersion)
	if o.kubeVersion.Major != actual.Major || o.kubeVersion.Minor != actual.Minor {
		assumed.KubeVersion = o.kubeVersion
	}
	if o.disableValidation {
		return assumed, nil
	}
	if assumed.KubeVersion.Version != "" {
		a.warn(fmt.Sprintf("without --disable-validation, templates see the cluster's version %s, and not %s", actual.Version, o.kubeVersion.Version))
	}
	if len(assumed.APIVersions) > 0 {
		a.warn("without --disable-validation, templates see the cluster's APIs, and not " + strings.Join(assumed.APIVersions, ", "))
	}
	return none, nil
}
