package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/repo/index"
)

func searchCommand(a *app) *cobra.Command {
	hub := &cobra.Command{
		Use:                "hub [KEYWORD]",
		Short:              "Not supported: search Artifact Hub in a browser",
		Example:            "  kubectl release search repo nginx   # searches the repositories that you have added",
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(*cobra.Command, []string) error {
			return errors.New("search hub is not supported: the plugin connects only to the servers that you configure\n" +
				"Search at https://artifacthub.io, then use 'kubectl release repo add' and 'kubectl release search repo'")
		},
	}
	return withSubcommands(&cobra.Command{
		Use:     "search",
		Short:   "Search the repositories for charts",
		Example: "  kubectl release search repo nginx",
	}, searchRepoCommand(a), hub)
}

type searchOptions struct {
	versionFlags
	pattern, allVersions, failOnNone bool
	format                           string
	width                            uint
}

func searchRepoCommand(a *app) *cobra.Command {
	var o searchOptions
	cmd := &cobra.Command{
		Use:   "repo [KEYWORD...]",
		Short: "Search the cached indexes by name, description and keyword",
		Long:  "Search the repositories that you have added. 'kubectl release repo update' brings their indexes up to date.",
		Example: `  kubectl release search repo nginx
  kubectl release search repo podinfo/podinfo --versions --version '^6'`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, words []string) error {
			matches, err := o.search(cmd.Context(), a, strings.Join(words, " "))
			if err != nil {
				return err
			}
			if len(matches) == 0 && o.failOnNone {
				return errors.New("no results found")
			}
			return o.print(a, matches)
		},
	}
	flags := cmd.Flags()
	o.addFlags(flags)
	addOutputFlag(cmd, &o.format)
	flags.BoolVarP(&o.pattern, "regexp", "r", false, "treat the keyword as a regular expression")
	flags.BoolVarP(&o.allVersions, "versions", "l", false, "list every version, not just the newest")
	flags.BoolVar(&o.failOnNone, "fail-on-no-result", false, "exit with 1 if nothing is found")
	flags.UintVar(&o.width, "max-col-width", 50, "maximum width of a table column; 0 means no limit")
	return cmd
}

func (o *searchOptions) search(ctx context.Context, a *app, text string) ([]index.Match, error) {
	within, err := index.ParseRange(o.within())
	if err != nil {
		return nil, err
	}
	query := index.Query{Text: text, Within: within, AllVersions: o.allVersions}
	if o.pattern {
		if query.Pattern, err = regexp.Compile(text); err != nil {
			return nil, err
		}
	}
	list, err := a.repos().Repositories()
	if err != nil {
		return nil, err
	} else if len(list) == 0 {
		return nil, errNoRepositories
	}
	catalogs := map[string]*index.Catalog{}
	for _, r := range list {
		if catalog, err := a.repos().Catalog(ctx, r); err != nil {
			a.warn(fmt.Sprintf("the repository %q is not searched: %v", r.Name, err))
		} else {
			catalogs[r.Name] = catalog
		}
	}
	return index.Search(catalogs, query)
}

func (o *searchOptions) print(a *app, matches []index.Match) error {
	type item struct {
		Name        string `json:"name"`
		Version     string `json:"version"`
		AppVersion  string `json:"app_version"`
		Description string `json:"description"`
	}
	items := make([]item, len(matches))
	for i, m := range matches {
		items[i] = item{m.Name, m.Version, m.AppVersion, m.Description}
	}
	return printAs(a.Out, o.format, items, func() error {
		if len(items) == 0 {
			printLine(a.Out, "No results found")
			return nil
		}
		rows := [][]string{{"NAME", "CHART VERSION", "APP VERSION", "DESCRIPTION"}}
		for _, item := range items {
			rows = append(rows, []string{item.Name, item.Version, item.AppVersion, item.Description})
		}
		return printClipped(a.Out, rows, o.width)
	})
}
