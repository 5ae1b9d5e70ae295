package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/printers"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/chart"
)

func showCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show",
		Aliases: []string{"inspect"},
		Short:   "Print a chart's definition, values, README or CRDs",
		Example: `  kubectl release show values ./chart
  kubectl release show values ./chart -f prod.yaml --origin`,
	}
	return withSubcommands(cmd,
		showPart(a, "all", "Print a chart's definition, values, README and CRDs", showAll),
		showPart(a, "chart", "Print a chart's Chart.yaml", showMetadata),
		showValuesCommand(a),
		showPart(a, "readme", "Print a chart's README", showReadme),
		showPart(a, "crds", "Print the files under crds/, including those of subcharts", showCRDs),
	)
}

func showPart(a *app, name, short string, text func(*chart.Chart) string) *cobra.Command {
	var source sourceFlags
	cmd := &cobra.Command{
		Use:               name + " CHART",
		Short:             short,
		Example:           "  kubectl release show " + name + " ./chart",
		Args:              argsBetween(1, 1),
		ValidArgsFunction: completeArgs(a.completeCharts),
		RunE: func(cmd *cobra.Command, args []string) error {
			loaded, err := source.load(cmd.Context(), a, args[0])
			if err != nil {
				return err
			}
			return a.printStored(text(loaded))
		},
	}
	source.addFlags(cmd.Flags())
	return cmd
}

type showValuesOptions struct {
	source           sourceFlags
	values           valueFlags
	origin           bool
	jsonPath, format string
}

func showValuesCommand(a *app) *cobra.Command {
	o := &showValuesOptions{}
	cmd := &cobra.Command{
		Use:   "values CHART",
		Short: "Print a chart's values.yaml, or where each value comes from",
		Long: `Print a chart's values.yaml. With --origin, list every value that the templates would see, with the file and
line or the flag that set it. This includes the values of subcharts, -f and --set.`,
		Example: `  kubectl release show values ./chart
  kubectl release show values ./chart --jsonpath '{.image.tag}'
  kubectl release show values ./chart -f prod.yaml --set image.tag=1.5 --origin`,
		Args:              argsBetween(1, 1),
		ValidArgsFunction: completeArgs(a.completeCharts),
		RunE:              func(cmd *cobra.Command, args []string) error { return o.run(cmd, a, args[0]) },
	}
	o.source.addFlags(cmd.Flags())
	o.values.addFlags(cmd)
	cmd.Flags().BoolVar(&o.origin, "origin", false, "list each value with where it was set")
	cmd.Flags().StringVar(&o.jsonPath, "jsonpath", "", "print only what this JSONPath expression selects")
	addOutputFlag(cmd, &o.format)
	cmd.MarkFlagsMutuallyExclusive("origin", "jsonpath")
	return cmd
}

func (o *showValuesOptions) run(cmd *cobra.Command, a *app, ref string) error {
	user, err := o.values.read(cmd.Context(), a, o.source.fetch)
	if err != nil {
		return err
	}
	if !o.origin && (len(user.Map()) > 0 || cmd.Flags().Changed("output")) {
		return errors.New("-f, --set and --output need --origin: without it, the chart's own values.yaml is printed")
	}
	loaded, err := o.source.load(cmd.Context(), a, ref)
	switch {
	case err != nil:
		return err
	case o.origin:
		entries, err := chart.ValueOrigins(loaded, user)
		if err != nil {
			return err
		}
		return printAs(a.Out, o.format, entries, func() error { return view.Origins(a.Out, a.style(a.Out), entries) })
	case o.jsonPath != "":
		var selected strings.Builder
		printer, err := printers.NewJSONPathPrinter(o.jsonPath)
		if err == nil {
			err = printer.Execute(&selected, loaded.Values)
		}
		if err != nil {
			return fmt.Errorf("--jsonpath: %w", err)
		}
		return a.printStored(selected.String())
	}
	return a.printStored(showValues(loaded))
}

func showMetadata(c *chart.Chart) string {
	text, _ := yamldata.Encode(c.Metadata) // it was read from YAML
	return text + "\n"
}

func showValues(c *chart.Chart) string {
	if c.Values == nil {
		return ""
	}
	return string(textenc.UTF8(c.RawFile("values.yaml"))) + "\n"
}

func showReadme(c *chart.Chart) string {
	for _, file := range c.Files {
		if slices.Contains([]string{"readme.md", "readme.txt", "readme"}, strings.ToLower(file.Name)) {
			return string(textenc.UTF8(file.Data)) + "\n"
		}
	}
	return ""
}

func showCRDs(c *chart.Chart) string {
	var text strings.Builder
	for _, file := range c.CRDFiles() {
		if !strings.HasPrefix(string(file.Data), "---") {
			text.WriteString("---\n")
		}
		text.WriteString(string(file.Data) + "\n")
	}
	return text.String()
}

func showAll(c *chart.Chart) string {
	parts := slices.DeleteFunc([]string{showMetadata(c), showValues(c), showReadme(c)}, func(part string) bool { return part == "" })
	return strings.Join(parts, "---\n") + showCRDs(c)
}
