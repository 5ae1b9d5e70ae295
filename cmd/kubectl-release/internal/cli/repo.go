package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/pkg/repo"
)

var errNoRepositories = errors.New("no repositories are configured\nAdd one with 'kubectl release repo add NAME URL'")

func repoCommand(a *app) *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "repo",
		Short: "Add, list, update, remove and index chart repositories",
		Long:  "Manage chart repositories. The list and its cache are shared with Helm.",
		Example: `  kubectl release repo add podinfo https://stefanprodan.github.io/podinfo
  kubectl release repo update`,
	}, repoAddCommand(a), repoListCommand(a), repoUpdateCommand(a), repoRemoveCommand(a), repoIndexCommand(a))
}

func repoAddCommand(a *app) *cobra.Command {
	var (
		r                        repo.Repository
		password                 passwordFlags
		timeout                  indexTimeout
		replace, allowDeprecated bool
	)
	cmd := &cobra.Command{
		Use:   "add NAME URL",
		Short: "Add a chart repository, and download its index",
		Example: `  kubectl release repo add podinfo https://stefanprodan.github.io/podinfo
  kubectl release repo add team https://charts.example.com --username ci --password-stdin <token.txt`,
		Args:              argsBetween(2, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			r.Name, r.URL = args[0], args[1]
			if successor := retiredRepository(r.URL); successor != "" && !allowDeprecated {
				return fmt.Errorf("%s has been shut down\nUse %s, or add --allow-deprecated-repos to use the old address", r.URL, successor)
			}
			if err := password.complete(cmd.Context(), a, &r.Access); err != nil {
				return err
			}
			ctx, cancel := timeout.limit(cmd.Context())
			defer cancel()
			switch added, err := a.repos().Add(ctx, r, replace); {
			case err != nil:
				return err
			case added:
				printLine(a.Out, "%q has been added to your repositories", r.Name)
			default:
				printLine(a.Out, "%q already exists with the same configuration, skipping", r.Name)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	addLoginFlags(flags, &r.Access, "", "")
	addTLSFlags(flags, &r.TLS, "insecure-skip-tls-verify")
	addPassCredentialsFlag(flags, &r.Access)
	password.addFlags(flags)
	timeout.addFlags(cmd)
	flags.BoolVar(&replace, "force-update", false, "replace a repository of the same name")
	flags.Bool("no-update", false, "")
	_ = flags.MarkDeprecated("no-update", "a repository is replaced only with --force-update")
	flags.BoolVar(&allowDeprecated, "allow-deprecated-repos", false, "allow the old addresses of the stable and incubator repositories")
	return cmd
}

// retiredRepository returns the address to which a repository has moved, or "".
func retiredRepository(url string) string {
	switch {
	case strings.Contains(url, "//kubernetes-charts.storage.googleapis.com"):
		return "https://charts.helm.sh/stable"
	case strings.Contains(url, "//kubernetes-charts-incubator.storage.googleapis.com"):
		return "https://charts.helm.sh/incubator"
	}
	return ""
}

// indexTimeout bounds the download of one index. Without it, a download fails only if the server stops sending.
type indexTimeout struct{ time.Duration }

func (t *indexTimeout) addFlags(cmd *cobra.Command) {
	cmd.Flags().DurationVar(&t.Duration, "timeout", 0, "maximum time to download an index (default: no limit while data arrives)")
}

func (t *indexTimeout) limit(ctx context.Context) (context.Context, context.CancelFunc) {
	if t.Duration <= 0 {
		return context.WithCancel(ctx)
	}
	return context.WithTimeoutCause(ctx, t.Duration, fmt.Errorf("the download took longer than --timeout %s", t.Duration))
}

func repoListCommand(a *app) *cobra.Command {
	var format string
	var noHeaders bool
	cmd := &cobra.Command{
		Use:               "list",
		Aliases:           []string{"ls"},
		Short:             "List the chart repositories",
		Example:           "  kubectl release repo list -o json",
		Args:              argsBetween(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			list, err := a.repos().Repositories()
			if err != nil {
				return err
			}
			items, rows := []map[string]string{}, [][]string{{"NAME", "URL"}}
			for _, r := range list {
				url := repo.Redacted(r.URL)
				items, rows = append(items, map[string]string{"name": r.Name, "url": url}), append(rows, []string{r.Name, url})
			}
			return printAs(a.Out, format, items, func() error {
				if len(list) == 0 {
					printLine(a.ErrOut, "no repositories to show")
					return nil
				}
				if noHeaders {
					rows = rows[1:]
				}
				return printClipped(a.Out, rows, 0)
			})
		},
	}
	addOutputFlag(cmd, &format)
	cmd.Flags().BoolVar(&noHeaders, "no-headers", false, "leave out the table's first line")
	return cmd
}

func repoUpdateCommand(a *app) *cobra.Command {
	var timeout indexTimeout
	cmd := &cobra.Command{
		Use:     "update [NAME...]",
		Aliases: []string{"up"},
		Short:   "Download the latest index of each repository",
		Long:    "Download the indexes of the named repositories, or of all. If a download fails, that repository keeps its old index and the exit code is 1.",
		Example: `  kubectl release repo update
  kubectl release repo update podinfo`,
		ValidArgsFunction: a.completeRepositories,
		RunE: func(cmd *cobra.Command, names []string) error {
			list, err := a.repos().Repositories(names...)
			if err != nil {
				return err
			} else if len(list) == 0 {
				return errNoRepositories
			}
			errs := make([]error, len(list))
			var group errgroup.Group
			group.SetLimit(8)
			for i, r := range list {
				group.Go(func() error {
					ctx, cancel := timeout.limit(cmd.Context())
					defer cancel()
					if _, err := a.repos().Update(ctx, r); err != nil {
						errs[i] = fmt.Errorf("update the repository %q: %w", r.Name, err)
					}
					return nil
				})
			}
			_ = group.Wait() // errs has them all
			for i, r := range list {
				if errs[i] == nil {
					printLine(a.Out, "Successfully got an update from the %q chart repository", r.Name)
				}
			}
			return errors.Join(errs...)
		},
	}
	timeout.addFlags(cmd)
	cmd.Flags().Bool("fail-on-repo-update-fail", true, "accepted for Helm 3 scripts; it is always on")
	_ = cmd.Flags().MarkDeprecated("fail-on-repo-update-fail", "a failed update always gives exit code 1")
	return cmd
}

func repoRemoveCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME...",
		Aliases:           []string{"rm"},
		Short:             "Remove chart repositories from the list",
		Example:           "  kubectl release repo remove podinfo",
		Args:              argsBetween(1, math.MaxInt),
		ValidArgsFunction: a.completeRepositories,
		RunE: func(cmd *cobra.Command, names []string) error {
			if err := a.repos().Remove(cmd.Context(), names...); err != nil {
				return err
			}
			for _, name := range names {
				printLine(a.Out, "%q has been removed from your repositories", name)
			}
			return nil
		},
	}
}

func (a *app) completeRepositories(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return completeFrom(cmd, typed, func(context.Context) (names []string, err error) {
		list, err := a.repos().Repositories()
		for _, r := range list {
			names = append(names, r.Name+"\t"+repo.Redacted(r.URL))
		}
		return names, err
	})
}

// completeCharts completes REPOSITORY/CHART, and falls back on file names.
func (a *app) completeCharts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var matches []string
	name, prefix, qualified := strings.Cut(typed, "/")
	list, _ := a.repos().Repositories() // a shell has nowhere to show an error
	for _, r := range list {
		if qualified && r.Name == name {
			for _, chartName := range a.repos().ChartNames(name) {
				if strings.HasPrefix(chartName, prefix) {
					matches = append(matches, name+"/"+chartName)
				}
			}
		} else if !qualified && strings.HasPrefix(r.Name, name) {
			matches = append(matches, r.Name+"/")
		}
	}
	if !qualified && len(matches) > 0 {
		return matches, cobra.ShellCompDirectiveNoSpace
	}
	return matches, cobra.ShellCompDirectiveDefault
}
