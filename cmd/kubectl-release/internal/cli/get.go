package cli

import (
	"fmt"
	"io"
	"maps"
	"strings"
	"text/template"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/history"
)

func getCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get",
		Short: "Print what a revision recorded: values, manifest, hooks, notes or metadata",
		Long:  "Print what a revision recorded. Secrets in the values and manifests are not masked.",
		Example: `  kubectl release get values web --origin
  kubectl release get manifest web --revision 2`,
	}
	return withSubcommands(cmd, getAllCommand(a), getValuesCommand(a), getMetadataCommand(a),
		getPart(a, "manifest", "Print the objects as they were rendered", func(_ *history.Revision, r *history.Record) error {
			return a.printStored(r.Manifest + "\n")
		}),
		getPart(a, "hooks", "Print the hooks as they were rendered", func(_ *history.Revision, r *history.Record) error {
			return a.printStored(view.HookManifests(r.Hooks))
		}),
		getPart(a, "notes", "Print the chart's notes", func(_ *history.Revision, r *history.Record) error {
			if r.Info.Notes == "" {
				return nil
			}
			return a.printStored("NOTES:\n" + r.Info.Notes + "\n")
		}))
}

// getPart returns a subcommand of get, which reads one revision and hands it to show.
func getPart(a *app, name, short string, show func(*history.Revision, *history.Record) error) *cobra.Command {
	var version int
	cmd := &cobra.Command{
		Use:               name + " NAME",
		Short:             short,
		Example:           fmt.Sprintf("  kubectl release get %[1]s web\n  kubectl release get %[1]s web --revision 2", name),
		Args:              argsBetween(1, 1),
		ValidArgsFunction: completeArgs(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			a.showSecrets()
			revision, err := a.revision(cmd.Context(), args[0], version)
			if err != nil {
				return err
			}
			record, err := revision.Record(cmd.Context())
			if err != nil {
				return err
			}
			return show(revision, record)
		},
	}
	a.addRevisionFlag(cmd, &version)
	return cmd
}

// printStored writes the exact bytes to a pipe or a file. On a terminal, it escapes control characters.
func (a *app) printStored(text string) error {
	if isTerminal(a.Out) {
		text = view.Text(strings.ReplaceAll(text, "\r\n", "\n"))
	}
	_, err := io.WriteString(a.Out, text)
	return err
}

func getAllCommand(a *app) *cobra.Command {
	var layout string
	cmd := getPart(a, "all", "Print everything that a revision recorded", func(_ *history.Revision, r *history.Record) error {
		if layout == "" {
			return view.Status{Record: r, Style: a.style(a.Out), Chart: true, Values: true, Manifest: true}.Print(a.Out)
		}
		var out strings.Builder
		parsed, err := template.New("").Parse(layout)
		if err == nil {
			err = parsed.Execute(&out, map[string]any{"Release": r})
		}
		if err != nil {
			return fmt.Errorf("--template: %w", err)
		}
		return a.printStored(out.String())
	})
	cmd.Flags().StringVar(&layout, "template", "", "a Go template to print instead, such as '{{.Release.Chart.Metadata.Version}}'")
	return cmd
}

func getMetadataCommand(a *app) *cobra.Command {
	var format string
	cmd := getPart(a, "metadata", "Print the chart, labels and status of a revision", func(revision *history.Revision, r *history.Record) error {
		metadata := view.NewMetadata(r, revision.Labels())
		return printAs(a.Out, format, metadata, func() error { return metadata.Print(a.Out) })
	})
	addOutputFlag(cmd, &format)
	return cmd
}

func getValuesCommand(a *app) *cobra.Command {
	var format string
	var all, origin bool
	cmd := getPart(a, "values", "Print the values that a revision was given", func(_ *history.Revision, r *history.Record) error {
		table := r.Config
		if all {
			table = values.Coalesce(r.Chart.Values, r.Config)
		}
		if origin {
			entries := recordedOrigins(r).List(table, "the chart's defaults")
			return printAs(a.Out, format, entries, func() error { return view.Origins(a.Out, a.style(a.Out), entries) })
		}
		return printAs(a.Out, format, table, func() error { return view.Values(a.Out, table, all) })
	})
	cmd.Example += "\n  kubectl release get values web --all --origin"
	cmd.Flags().BoolVarP(&all, "all", "a", false, "include the chart's defaults")
	cmd.Flags().BoolVar(&origin, "origin", false, "say where each value was set: a file and line, or a flag")
	addOutputFlag(cmd, &format)
	return cmd
}

// recordedOrigins names an origin for each of the user's values, although Helm's records hold none.
func recordedOrigins(r *history.Record) values.Origins {
	origins := values.Origins{}
	maps.Copy(origins, r.Extra.Origins)
	for _, entry := range origins.List(r.Config, "the user (file or flag not recorded)") {
		origins[entry.Path] = entry.Origin
	}
	return origins
}
