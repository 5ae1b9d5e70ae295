package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/release"
)

type helmDiffOptions struct {
	plan planFlags
	view view.HelmDiffOptions

	allowUnreleased, detailedExitCode, disableValidation bool
	includeTests, suppressSecrets                        bool
	color, noColor                                       bool
	suppressLines                                        []string
	format                                               string
	kubeVersion                                          chart.KubeVersion
	apiVersions                                          []string
}

// addHelmDiff adds 'diff upgrade' to the tree, and returns it.
func addHelmDiff(a *app, root *cobra.Command) *cobra.Command {
	var o helmDiffOptions
	cmd := &cobra.Command{
		Use:   "upgrade NAME CHART",
		Short: "Show what an upgrade would change, as the helm-diff plugin does",
		Long: `Show what an upgrade would change, with the same flags, output and exit codes as helm-diff. This form is for
helmfile, Ansible and scripts. It compares with the live objects. If nothing changes, standard output is empty.

Exits with 0, or with 1 on an error. With --detailed-exitcode, it exits with 2 if there is a change.
In this command, --context is a number of lines. Use --kube-context to choose the kubeconfig context.`,
		Example: `  kubectl release diff upgrade web ./chart -f prod.yaml --context 3
  kubectl release diff upgrade web ./chart --allow-unreleased --detailed-exitcode`,
		Args:              argsBetween(2, 2),
		ValidArgsFunction: completeArgs(a.completeReleases, a.completeCharts),
	}
	diff, _, _ := root.Find([]string{"diff"})
	diff.AddCommand(cmd)
	// Elsewhere --kube-context is a spelling of --context. AddCommand resets this function, so it is set afterwards.
	cmd.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "kube-context" {
			return pflag.NormalizedName(name)
		}
		return pflag.NormalizedName(cmp.Or(helmSpellings[name], name))
	})
	cmd.Flags().Func("kube-context", "the `name` of the kubeconfig's context", func(name string) error { return a.globalFlags.Set("context", name) })
	o.plan.addFlags(cmd)
	o.addFlags(cmd)
	addFixedHelmDiffFlags(cmd.Flags())
	noteIgnoredFlags := addIgnoredFlags(cmd, upgradeCommand(a))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// Go ends a panic with exit code 2, which would read as "changes found". This makes it a signal.
		debug.SetTraceback("crash")
		noteIgnoredFlags(a.ErrOut)
		if err := o.complete(a, cmd.Flags()); err != nil {
			return err
		}
		return o.run(cmd.Context(), a, args[0], args[1])
	}
	return cmd
}

func (o *helmDiffOptions) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&o.allowUnreleased, "allow-unreleased", false, "show a release that does not exist as new")
	flags.BoolVarP(&o.allowUnreleased, "install", "i", false, "the same as --allow-unreleased")
	flags.BoolVar(&o.detailedExitCode, "detailed-exitcode", false, "exit with 2 if there is a change")
	flags.BoolVar(&o.disableValidation, "disable-validation", false, "print a warning instead of failing if the cluster would reject an object, such as one whose CRD is not installed yet")
	flags.Var(kubeVersionFlag{&o.kubeVersion}, "kube-version", "with --disable-validation, the Kubernetes version that templates see")
	flags.StringSliceVarP(&o.apiVersions, "api-versions", "a", nil, "with --disable-validation, more APIs for .Capabilities.APIVersions")

	flags.BoolVar(&o.includeTests, "include-tests", false, "compare test hooks too")
	flags.BoolVar(&o.view.StripTrailingCR, "strip-trailing-cr", false, "ignore carriage returns at the ends of lines")
	flags.BoolVar(&o.view.DecodeSecrets, "show-secrets-decoded", false, "print the values of Secrets, decoded from base64")
	flags.BoolVarP(&o.suppressSecrets, "suppress-secrets", "q", false, "the same as --suppress Secret")
	flags.StringArrayVar(&o.view.SuppressKinds, "suppress", nil, "list the changed objects of this `KIND`, but hide their content")
	flags.StringArrayVar(&o.suppressLines, "suppress-output-line-regex", nil, "hide the lines that match this `pattern`")
	o.view.Context = -1
	flags.FuncP("context", "C", "`number` of unchanged lines around each change (default: all, or HELM_DIFF_OUTPUT_CONTEXT)", o.setContext)
	addChoiceFlag(cmd, &o.format, "output", "o", "output format", "diff", "simple", "json")
	flags.BoolVar(&o.color, "color", false, "colour the output (default: on a terminal, or HELM_DIFF_COLOR)")
	flags.BoolVar(&o.noColor, "no-color", false, "do not colour the output")
}

func (o *helmDiffOptions) setContext(text string) error {
	lines, err := strconv.Atoi(text)
	if err != nil {
		return errors.New("in this command it is a number of lines, as in helm-diff; use --kube-context to choose the kubeconfig context")
	}
	o.view.Context = lines
	return nil
}

// addFixedHelmDiffFlags adds the helm-diff flags whose behaviour is fixed here. Each flag accepts the values that
// match that behaviour, and rejects the others.
func addFixedHelmDiffFlags(flags *pflag.FlagSet) {
	for _, f := range []struct {
		name, shorthand, bare string
		accepted              []string
		reason                string
	}{
		{"three-way-merge", "", "true", []string{"true"}, "the chart is always merged with the live objects"},
		{"normalize-manifests", "", "true", []string{"true"}, "differences in YAML formatting are always ignored"},
		{"include-crds", "", "true", []string{"true"}, "an upgrade applies crds/; add --skip-crds to leave it out"},
		{"dry-run", "", "client", []string{"server", "none", "false"}, "this diff always reads the cluster; use 'template' to render without one"},
		{"find-renames", "D", "", []string{"0"}, "a renamed object is always shown as one deletion and one creation"},
	} {
		flags.FuncP(f.name, f.shorthand, f.reason, func(value string) error {
			if !slices.Contains(f.accepted, strings.ToLower(value)) {
				return errors.New("not supported: " + f.reason)
			}
			return nil
		})
		flag := flags.Lookup(f.name)
		flag.NoOptDefVal, flag.Hidden = f.bare, true
	}
}

// complete fills in what follows from the flags and from helm-diff's variables.
func (o *helmDiffOptions) complete(a *app, flags *pflag.FlagSet) error {
	for variable, name := range map[string]string{"HELM_DIFF_COLOR": "color", "HELM_DIFF_OUTPUT_CONTEXT": "context", "HELM_DIFF_OUTPUT": "output"} {
		if text := os.Getenv(variable); text != "" && !flags.Changed(name) {
			if err := flags.Set(name, text); err != nil {
				return fmt.Errorf("%s: %w", variable, err)
			}
		}
	}
	if o.noColor || flags.Changed("color") && !o.color {
		a.color = "never"
	} else if o.color {
		a.color = "always"
	}
	o.view.ShowSecrets = o.plan.showSecrets
	if o.view.DecodeSecrets {
		a.showSecrets()
	}
	if o.suppressSecrets {
		o.view.SuppressKinds = append(o.view.SuppressKinds, "Secret")
	}
	for _, text := range o.suppressLines {
		pattern, err := regexp.Compile(text)
		if err != nil {
			return fmt.Errorf("--suppress-output-line-regex: %w", err)
		}
		o.view.SuppressLines = append(o.view.SuppressLines, pattern)
	}
	if !o.allowUnreleased {
		o.plan.spec.Mode = release.UpgradeOnly
	}
	return nil
}
