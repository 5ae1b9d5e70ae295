package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/release"
)

type templateOptions struct {
	source sourceFlags
	values valueFlags
	render renderFlags
	name   nameFlags
	output templateOutput

	dryRun              string
	kubeVersion         chart.KubeVersion
	apiVersions         []string
	isUpgrade, validate bool
}

func templateCommand(a *app) *cobra.Command {
	o := &templateOptions{}
	cmd := &cobra.Command{
		Use:   "template [NAME] CHART",
		Short: "Render a chart and print its manifests",
		Long: `Render a chart and print its manifests, byte for byte as 'helm template' does.

It uses the cluster only with --dry-run=server. Otherwise lookup finds nothing, and .Capabilities describes
Kubernetes ` + chart.KubeVersion{}.OrDefault().Version + `. The output includes the values of Secrets.`,
		Example: `  kubectl release template web ./chart -f prod.yaml
  kubectl release template web ./chart --show-only templates/deployment.yaml
  kubectl release template web ./chart --kube-version 1.33 --api-versions monitoring.coreos.com/v1`,
		Args:              argsBetween(1, 2),
		ValidArgsFunction: completeArgs(a.completeCharts, a.completeCharts),
		RunE: func(cmd *cobra.Command, args []string) error {
			for _, name := range slices.Concat(deployOnlySwitches, deployOnlyOptions) {
				if cmd.Flags().Changed(name) {
					a.warn(fmt.Sprintf("--%s only affects a deploy, and does not change what template prints", name))
				}
			}
			return o.run(cmd.Context(), a, args)
		},
	}
	o.addFlags(cmd)
	// Here -s is Helm's --show-only, so kubectl's --server has no shorthand.
	cmd.Flags().StringVar(a.kubeFlags.APIServer, "server", "", "the address of the API server, for --dry-run=server")
	return cmd
}

// Helm's template takes all of install's flags, so that scripts can give both commands one list.
var (
	deployOnlySwitches = []string{
		"atomic", "create-namespace", "disable-openapi-validation", "force", "force-conflicts", "force-replace", "hide-notes",
		"replace", "rollback-on-failure", "server-side", "skip-crds", "take-ownership", "wait", "wait-for-jobs",
	}
	deployOnlyOptions = []string{"description", "labels", "timeout"}
)

func (o *templateOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	o.source.addFlags(flags)
	o.values.addFlags(cmd)
	o.render.addFlags(cmd)
	o.name.addFlags(cmd)
	o.output.addFlags(flags)
	flags.Var(kubeVersionFlag{&o.kubeVersion}, "kube-version", "the Kubernetes version that templates see")
	flags.StringSliceVarP(&o.apiVersions, "api-versions", "a", nil, "more APIs for .Capabilities.APIVersions: group/version or group/version/Kind")
	flags.BoolVar(&o.isUpgrade, "is-upgrade", false, "set .Release.IsUpgrade instead of .Release.IsInstall")
	o.dryRun = "client"
	flags.Var(choice{&o.dryRun, []string{"client", "server", "true"}}, "dry-run", "client, or server to let templates see the cluster")
	flags.Lookup("dry-run").NoOptDefVal = "client"
	flags.BoolVar(&o.validate, "validate", false, "the same as --dry-run=server")
	cmd.MarkFlagsMutuallyExclusive("validate", "dry-run")
	for _, name := range slices.Concat(deployOnlySwitches, deployOnlyOptions) {
		flags.StringP(name, map[string]string{"labels": "l"}[name], "", "")
		if flags.Lookup(name).Hidden = true; slices.Contains(deployOnlySwitches, name) {
			flags.Lookup(name).NoOptDefVal = "true"
		}
	}
}

func (o *templateOptions) run(ctx context.Context, a *app, args []string) error {
	if len(args) == 1 && o.name.template == "" {
		args, o.name.generate = []string{"release-name", args[0]}, false // as in Helm, --generate-name makes no difference
	}
	name, ref, err := o.name.nameAndChart(args)
	if err != nil {
		return err
	}
	spec, err := o.read(ctx, a, name, ref)
	if err != nil {
		return err
	}
	rendered, err := o.renderSpec(ctx, a, spec)
	if broken, ok := errors.AsType[*chart.DocumentError](err); ok {
		if !a.debug {
			return fmt.Errorf("%w\nAdd --debug to print all of that file", err)
		}
		return errors.Join(err, a.printStored(chart.JoinManifest([]chart.Document{{Source: broken.Source, Content: broken.Output}})))
	} else if err != nil {
		return err
	}
	for _, warning := range rendered.Warnings {
		a.warn(warning)
	}
	return o.output.write(a, name, rendered)
}

func (o *templateOptions) read(ctx context.Context, a *app, name, ref string) (spec release.Spec, err error) {
	a.showSecrets()
	if spec.Render, err = o.render.options(a); err != nil {
		return spec, err
	}
	user, err := o.values.read(ctx, a, o.source.fetch)
	if err != nil {
		return spec, err
	}
	spec.Values, spec.Origins, spec.SkipSchema, spec.Reuse = user.Map(), user.Origins, o.render.skipSchema, release.ReuseNothing
	spec.Render.Release = chart.Release{Name: name, Namespace: a.namespace(), Revision: 1, IsInstall: !o.isUpgrade, IsUpgrade: o.isUpgrade}
	spec.Render.Capabilities = chart.Capabilities{KubeVersion: o.kubeVersion, APIVersions: append(chart.DefaultAPIVersions(), o.apiVersions...)}
	spec.Chart, err = o.source.load(ctx, a, ref)
	return spec, err
}

func (o *templateOptions) renderSpec(ctx context.Context, a *app, spec release.Spec) (*chart.Rendered, error) {
	if o.dryRun != "server" && !o.validate {
		prepared, err := chart.Prepare(spec.Chart, spec.Values, chart.PrepareOptions{SkipSchema: spec.SkipSchema, Origins: spec.Origins})
		if err != nil {
			return nil, err
		}
		return prepared.Render(ctx, spec.Render)
	}
	if o.kubeVersion.Version != "" || len(o.apiVersions) > 0 {
		a.warn("with --dry-run=server, the cluster's version and APIs are used instead of --kube-version and --api-versions")
	}
	r, err := a.openRelease(ctx, spec.Render.Release.Name, nil)
	if err != nil {
		return nil, err
	}
	return r.Render(ctx, spec)
}
