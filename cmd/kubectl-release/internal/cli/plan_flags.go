package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/release"
)

// changeFlags decide what a plan may do to objects.
type changeFlags struct {
	opts        plan.Options
	serverSide  string
	noHooks     bool
	showSecrets bool
}

func (f *changeFlags) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.noHooks, "no-hooks", false, "run no hooks")
	flags.BoolVar(&f.opts.DeleteData, "delete-data", false, "also delete PersistentVolumeClaims, PersistentVolumes, Namespaces, and CRDs that still have objects")
	flags.BoolVar(&f.opts.Ordered, "ordered", false, "apply and delete in the order of Argo CD's sync waves and werf's weights")
	flags.BoolVar(&f.opts.SkipPreflight, "skip-preflight", false, "skip the dry run before the first write; use it if an admission policy rejects an object until others exist")
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "print the values of Secrets")
}

// addWriteFlags adds what only the commands that create and update objects have.
func (f *changeFlags) addWriteFlags(cmd *cobra.Command) {
	f.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringSliceVar(&f.opts.Recreate, "recreate", nil, "delete this `KIND[.GROUP]/NAME` and create it again; needed to change an immutable field")
	flags.BoolVar(&f.opts.RestartOnChange, "restart-on-change", false, "restart the pods that use a ConfigMap or a Secret that this deploy changes")
	flags.BoolVar(&f.opts.TakeOwnership, "take-ownership", false, "adopt existing objects that do not belong to this release")
	flags.BoolVar(&f.opts.ForceReplace, "force-replace", false, "replace objects instead of patching them; this removes the fields that others added")
	flags.BoolVar(&f.opts.ForceReplace, "force", false, "the same as --force-replace")
	_ = flags.MarkHidden("force")
	f.serverSide = "false"
	flags.Var(choice{&f.serverSide, []string{"false", "true", "auto"}}, "server-side", "use server-side apply instead of the three-way merge (auto keeps the mode that this plugin last used)")
	if cmd.Name() == "install" { // in Helm's other commands, this flag needs a value
		flags.Lookup("server-side").NoOptDefVal = "true"
	}
	flags.BoolVar(&f.opts.ForceConflicts, "force-conflicts", false, "with server-side apply, overwrite fields that other field managers own; the three-way merge always does this")
}

func (f *changeFlags) fill(opts *release.Options) {
	opts.Options, opts.NoHooks = f.opts, f.noHooks
	opts.ServerSide, opts.KeepMode = f.serverSide == "true", f.serverSide == "auto"
}

// planFlags decide the plan of an install or an upgrade. diff and explain share them, so that a preview is the
// plan that the deploy would run.
type planFlags struct {
	changeFlags
	source sourceFlags
	values valueFlags
	render renderFlags
	spec   release.Spec

	resetValues, reuseValues, resetThenReuse bool
}

func (f *planFlags) addFlags(cmd *cobra.Command) {
	f.addInstallFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.resetValues, "reset-values", false, "do not reuse the last revision's values, even if you give no new values")
	flags.BoolVar(&f.reuseValues, "reuse-values", false, "start from the last revision's values and from its chart's defaults")
	flags.BoolVar(&f.resetThenReuse, "reset-then-reuse-values", false, "start from the last revision's values and from the new chart's defaults")
	flags.BoolVar(&f.spec.AllowEmpty, "allow-empty", false, "continue if the chart renders no objects; this deletes all of the release's objects")
	flags.BoolVar(&f.spec.ForceRevision, "force-revision", false, "record a revision and run hooks even if nothing changes")
}

func (f *planFlags) addInstallFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	f.addWriteFlags(cmd)
	flags.StringSliceVar(&f.spec.Regenerate, "regenerate", nil, "replace the passwords and certificates that the chart generated for this `Secret/NAME`")
	f.source.addFlags(flags)
	f.values.addFlags(cmd)
	f.render.addFlags(cmd)
	flags.BoolVar(&f.spec.CreateNamespace, "create-namespace", false, "create the release's namespace if it does not exist")
	flags.BoolVar(&f.spec.SkipCRDs, "skip-crds", false, "do not apply the chart's crds/ folder")
	flags.BoolVar(&f.opts.ForceCRDs, "force-crds", false, "update a CRD even if it loses a version or a field, or if stored objects do not match its new schema")
	flags.BoolVar(&f.opts.LaxFields, "disable-openapi-validation", false, "let the API server drop unknown fields instead of rejecting them")
	flags.StringToStringVarP(&f.spec.Labels, "labels", "l", nil, "labels for the release's record; key=null removes one")
}

// read loads the chart and the values.
func (f *planFlags) read(ctx context.Context, a *app, chartRef string) (release.Spec, error) {
	spec := f.spec
	spec.Secrets = a.secrets
	spec.SkipSchema = f.render.skipSchema
	f.fill(&spec.Options)
	switch {
	case f.resetValues:
		spec.Reuse = release.ReuseNothing
	case f.reuseValues:
		spec.Reuse = release.ReuseAllValues
	case f.resetThenReuse:
		spec.Reuse = release.ReuseUserValues
	}
	user, err := f.values.read(ctx, a, f.source.fetch)
	if err != nil {
		return spec, err
	}
	spec.Values, spec.Origins = user.Map(), user.Origins
	if spec.Render, err = f.render.options(a); err != nil {
		return spec, err
	}
	spec.Chart, err = f.source.load(ctx, a, chartRef)
	return spec, err
}

// preview returns the plan of an upgrade, or of an install if there is no such release. It includes kept fields.
func (f *planFlags) preview(ctx context.Context, a *app, name, chartRef string) (*release.Plan, error) {
	r, err := a.openRelease(ctx, name, nil)
	if err != nil {
		return nil, err
	}
	spec, err := f.read(ctx, a, chartRef)
	if err != nil {
		return nil, err
	}
	spec.KeptFields = true
	return r.Plan(ctx, spec)
}

// openRelease starts to read a release of the current namespace.
func (a *app) openRelease(ctx context.Context, name string, onEvent func(release.Event)) (*release.Release, error) {
	return a.openReleaseIn(ctx, a.namespace(), name, onEvent)
}

func (a *app) openReleaseIn(ctx context.Context, namespace, name string, onEvent func(release.Event)) (*release.Release, error) {
	client, err := a.cluster()
	if err != nil {
		return nil, err
	}
	store, err := a.store(namespace)
	if err != nil {
		return nil, err
	}
	r, err := release.Open(ctx, client, store, name, onEvent)
	if err != nil {
		return nil, err
	}
	r.Secrets, r.CommandFlags, r.Job = a.secrets, a.commandFlags(), ciJob()
	return r, nil
}

// commandFlags returns what a command that the user copies from a message needs to reach the same cluster.
func (a *app) commandFlags() string {
	var flags []string
	for _, flag := range [][2]string{{"kubeconfig", *a.kubeFlags.KubeConfig}, {"context", *a.kubeFlags.Context}, {"server", *a.kubeFlags.APIServer}} {
		if flag[1] != "" {
			flags = append(flags, "--"+flag[0], shellWord(flag[1]))
		}
	}
	return strings.Join(flags, " ")
}

// shellWord quotes text, if it needs that to stay one word in a shell.
func shellWord(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789@%+=:,./_-"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
