package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/kubectl-release/cmd/kubectl-release/internal/teach"
	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
)

type explainOptions struct {
	plan   planFlags
	view   view.ExplainOptions
	format string

	lastApplied, crds []string
	live, desired     string
}

const explainHelp = `Show how each object is merged: its last-applied, live and desired versions side by side, the rule that
decides each field, the patch, and the annotation before and after. Nothing is changed, and Secrets are masked.

  explain KIND/NAME                  an object in the cluster: who owns each field, and what applying it again would do
  explain KIND/NAME PATH             how a field has changed across the revisions of its release
  explain NAME CHART [KIND/NAME]     an upgrade, with upgrade's flags; -f gives values
  explain -f FILE [KIND/NAME]        manifests that belong to no release, as with kubectl apply -f
  explain --last-applied A --live B --desired C [KIND/NAME]
                                     three files, with no cluster`

func explainCommand(a *app) *cobra.Command {
	var o explainOptions
	cmd := &cobra.Command{
		Use:   "explain (KIND/NAME [PATH] | NAME CHART | -f FILE | --live FILE --desired FILE) [KIND/NAME]",
		Short: "Show how each field is merged, and by which rule",
		Long:  explainHelp,
		Example: `  kubectl release explain deployment/web
  kubectl release explain deployment/web 'containers[app].image'
  kubectl release explain web ./chart Deployment/web --set image.tag=1.5
  kubectl release explain -f deployment.yaml --compare
  kubectl release explain --last-applied v1.yaml --live live.yaml --desired v2.yaml -o html > merge.html`,
		Args:              argsBetween(0, 3),
		ValidArgsFunction: completeArgs(a.completeReleases, a.completeCharts),
	}
	flags := cmd.Flags()
	o.plan.addFlags(cmd)
	var chartFlags []*pflag.Flag
	flags.VisitAll(func(f *pflag.Flag) { chartFlags = append(chartFlags, f) })
	flags.StringArrayVar(&o.lastApplied, "last-applied", nil, "`file` that was applied last; repeat it for a history, oldest first (default: the annotation in --live)")
	flags.StringVar(&o.live, "live", "", "`file` with the live object, such as the output of kubectl get -o yaml")
	flags.StringVar(&o.desired, "desired", "", "`file` that you want to apply")
	flags.StringArrayVar(&o.crds, "crd", nil, "`file` with the CRD of a custom resource in --desired")
	flags.BoolVar(&o.view.Compare, "compare", false, "also show what kubectl apply, a two-way merge, a replace and server-side apply would each do")
	flags.BoolVar(&o.view.All, "all", false, "also show unchanged objects, and fields that are unchanged or filled in by the server")
	addChoiceFlag(cmd, &o.format, "output", "o", "output format", "text", "json", "html")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// The chart flags have no effect without a chart, so they are rejected.
		refuse := func(allowed ...string) error {
			if i := slices.IndexFunc(chartFlags, func(f *pflag.Flag) bool { return f.Changed && !slices.Contains(allowed, f.Name) }); i >= 0 {
				return fmt.Errorf("--%s works only with 'explain NAME CHART'", chartFlags[i].Name)
			}
			return nil
		}
		o.view.ShowSecrets = o.plan.showSecrets
		var p *release.Plan
		var err error
		switch offline := o.live != "" || o.desired != "" || len(o.lastApplied)+len(o.crds) > 0; {
		case offline && len(args) > 1:
			return errors.New("give either NAME and CHART, or --last-applied, --live and --desired, not both")
		case offline:
			if err = refuse("show-secrets", "server-side"); err == nil {
				p, err = o.planFiles(cmd.Context(), a)
			}
		case len(args) > 0 && strings.Contains(args[0], "/") && !flags.Changed("values"): // no release's name has a slash
			if err = refuse("show-secrets"); err == nil {
				return o.explainLive(cmd.Context(), a, args)
			}
		case len(args) >= 2:
			p, err = o.plan.preview(cmd.Context(), a, args[0], args[1])
			args = args[2:]
		case flags.Changed("values"):
			if err = refuse("show-secrets", "values"); err == nil {
				p, err = planManifests(cmd.Context(), a, o.plan.values.files)
			}
		default:
			return fmt.Errorf("say what to explain\nUsage: %s", cmd.UseLine())
		}
		if err != nil {
			return err
		}
		return o.print(a, p, args)
	}
	return cmd
}

func planManifests(ctx context.Context, a *app, paths []string) (*release.Plan, error) {
	manifests, err := readManifests(ctx, a, paths...)
	if err != nil {
		return nil, err
	}
	client, err := a.cluster()
	if err != nil {
		return nil, err
	}
	p, err := release.PlanManifests(ctx, client, a.namespace(), manifests, a.secrets)
	if err != nil {
		return nil, err
	}
	var live []*kube.Object
	for _, c := range p.Changes {
		live = append(live, c.Live)
	}
	a.noteOwners(ctx, live...)
	return p, nil
}

func (o *explainOptions) planFiles(ctx context.Context, a *app) (*release.Plan, error) {
	if o.desired == "" || o.live == "" && len(o.lastApplied) > 0 {
		return nil, errors.New("give both --live and --desired\nIf nothing has changed since the last apply, --live can be the same file as --last-applied")
	}
	files := teach.Files{ServerSide: o.plan.serverSide == "true"}
	var firstErr error
	read := func(paths ...string) []plan.Manifest {
		manifests, err := readManifests(ctx, a, paths...)
		firstErr = cmp.Or(firstErr, err)
		return manifests
	}
	for _, path := range o.lastApplied {
		files.Applied = append(files.Applied, read(path))
	}
	if o.live != "" {
		files.Live = read(o.live)
	}
	if files.Desired, files.CRDs = read(o.desired), read(o.crds...); firstErr != nil {
		return nil, firstErr
	}
	p, err := files.Plan()
	return &release.Plan{Plan: p, Secrets: a.secrets}, err
}

// readManifests reads the objects in files, folders, kustomizations or URLs; - is standard input.
func readManifests(ctx context.Context, a *app, paths ...string) ([]plan.Manifest, error) {
	var all []plan.Manifest
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil && path != "-" && !strings.Contains(path, "://") {
			return nil, err
		}
		loaded, err := new(sourceFlags).load(ctx, a, path)
		if err != nil {
			return nil, err
		}
		if !loaded.Plain {
			return nil, fmt.Errorf("%s is a chart, not a manifest\nUse 'explain NAME CHART', or render it first with 'template'", path)
		}
		prepared, err := chart.Prepare(loaded, nil, chart.PrepareOptions{Redactor: a.secrets})
		if err != nil {
			return nil, err
		}
		rendered, err := prepared.Render(ctx, chart.RenderOptions{})
		if err != nil {
			return nil, err
		}
		documents := rendered.Documents
		for _, hook := range rendered.Hooks { // outside a release, a hook is an object like any other
			documents = append(documents, hook.Document)
		}
		manifests, err := release.Manifests(documents)
		if err != nil {
			return nil, err
		}
		if len(manifests) == 0 {
			return nil, fmt.Errorf("%s contains no Kubernetes object", path)
		}
		all = append(all, manifests...)
	}
	return all, nil
}

func (o *explainOptions) print(a *app, p *release.Plan, selector []string) error {
	if len(selector) > 0 {
		o.view.Only = selector[0]
	}
	explanation, err := view.NewExplanation(p, o.view)
	if err != nil {
		return err
	}
	if len(explanation.Objects) == 0 && o.view.Only != "" {
		var names []string
		for _, c := range p.Changes {
			names = append(names, c.Ref.String())
		}
		return fmt.Errorf("there is no object %s\nChoose from: %s", o.view.Only, view.Clip(strings.Join(names, ", "), 600))
	}
	if err = o.show(a, explanation); err == nil && p.Err() != nil {
		return fmt.Errorf("applying this would be refused:\n%w", p.Err())
	}
	return err
}

func (o *explainOptions) show(a *app, explanation *view.Explanation) error {
	switch o.format {
	case "json":
		return view.JSON(a.Out, explanation)
	case "html":
		return explanation.Page(a.Out)
	}
	return explanation.Print(a.Out, a.layout(a.Out))
}
