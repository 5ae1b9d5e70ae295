package cli

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/history"
)

type listFlags struct {
	allNamespaces, anyStatus bool
	// statuses holds the flags that each ask for one status, by name.
	statuses         map[string]*bool
	filter, selector string
	byDate, reverse  bool
	offset, limit    int
	short, noHeaders bool
	format           string
	timeFormat       string
}

func listCommand(a *app) *cobra.Command {
	f := &listFlags{statuses: map[string]*bool{}}
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List releases",
		Long:    "List the latest revision of each release in a namespace, in any status. You can combine status flags, such as --failed --pending.",
		Example: `  kubectl release list
  kubectl release list --all-namespaces --failed --pending
  kubectl release list --selector team=shop --output json`,
		Args:              argsBetween(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), a) },
	}
	flags := cmd.Flags()
	flags.BoolVarP(&f.allNamespaces, "all-namespaces", "A", false, "list the releases of every namespace")
	flags.BoolVarP(&f.anyStatus, "all", "a", false, "list releases in any status, and ignore the status flags")
	for _, status := range []string{"deployed", "failed", "pending", "uninstalled", "uninstalling"} {
		f.statuses[status] = flags.Bool(status, false, "list the releases that are "+status)
	}
	f.statuses["superseded"] = flags.Bool("superseded", false, "list superseded revisions")
	flags.StringVarP(&f.filter, "filter", "f", "", "a regular expression that the name must match")
	flags.StringVarP(&f.selector, "selector", "l", "", "labels that the release must have, as in team=shop,tier!=db")
	flags.BoolVarP(&f.byDate, "date", "d", false, "sort by the time of the last deploy, not by name")
	flags.BoolVarP(&f.reverse, "reverse", "r", false, "reverse the order")
	flags.IntVar(&f.offset, "offset", 0, "number of releases to skip at the start")
	flags.IntVarP(&f.limit, "max", "m", 256, "maximum number of releases to list; 0 lists all")
	flags.BoolVarP(&f.short, "short", "q", false, "print only the names")
	flags.BoolVar(&f.noHeaders, "no-headers", false, "leave out the table's heading")
	flags.StringVar(&f.timeFormat, "time-format", "", `a Go time layout, such as "2006-01-02 15:04"`)
	addOutputFlag(cmd, &f.format)
	return cmd
}

func (f *listFlags) run(ctx context.Context, a *app) error {
	if f.offset < 0 {
		return errors.New("--offset must not be negative")
	}
	revisions, err := f.find(ctx, a)
	if err != nil {
		return err
	}
	rows := make([]view.Revision, len(revisions))
	for i, revision := range revisions {
		rows[i].Revision = revision
	}
	if f.byDate {
		if err := a.summarize(ctx, rows); err != nil {
			return err
		}
		slices.SortStableFunc(rows, func(x, y view.Revision) int { return x.Info.LastDeployed.Compare(y.Info.LastDeployed.Time) })
	}
	if f.reverse {
		slices.Reverse(rows)
	}
	rows = rows[min(f.offset, len(rows)):]
	if f.limit > 0 && len(rows) > f.limit {
		a.warn(fmt.Sprintf("%d more releases are not listed; use --max 0 for all", len(rows)-f.limit))
		rows = rows[:f.limit]
	}
	if !f.short && !f.byDate {
		if err := a.summarize(ctx, rows); err != nil {
			return err
		}
	}
	list := view.Releases{Rows: rows, Style: a.style(a.Out), Short: f.short, NoHeaders: f.noHeaders, TimeFormat: f.timeFormat}
	return printAs(a.Out, f.format, list, func() error { return list.Print(a.Out) })
}

// find returns the revisions that pass the filters, by name.
func (f *listFlags) find(ctx context.Context, a *app) ([]*history.Revision, error) {
	filter, err := regexp.Compile(f.filter)
	if err != nil {
		return nil, fmt.Errorf("--filter: %w", err)
	}
	selector, err := labels.Parse(f.selector)
	if err != nil {
		return nil, fmt.Errorf("--selector: %w", err)
	}
	namespace := ""
	if !f.allNamespaces {
		namespace = a.namespace()
	}
	store, err := a.store(namespace)
	if err != nil {
		return nil, err
	}
	var releases []*history.History
	switch name, isOneName := onlyMatch(f.filter); {
	case isOneName: // helmfile asks like this after each deploy
		releases, err = store.ListNamed(ctx, name)
	case f.short && !f.byDate:
		releases, err = store.Index(ctx)
	default:
		releases, err = store.List(ctx)
	}
	if err != nil {
		return nil, err
	}
	var found []*history.Revision
	wanted := f.wantedStatuses()
	for _, release := range releases {
		candidates := []*history.Revision{release.Latest()}
		if slices.Equal(wanted, []string{"superseded"}) { // the latest revision is almost never superseded
			candidates = release.Revisions
		}
		for _, r := range candidates {
			if hasStatus(r.Status, wanted) && filter.MatchString(r.Name) && selector.Matches(labels.Set(r.Labels())) {
				found = append(found, r)
			}
		}
	}
	return found, nil
}

// onlyMatch returns the one text that a pattern such as ^web$ matches.
func onlyMatch(pattern string) (string, bool) {
	text := strings.Trim(pattern, "^$")
	return text, pattern == "^"+regexp.QuoteMeta(text)+"$"
}

func (f *listFlags) wantedStatuses() (names []string) {
	for name, set := range f.statuses {
		if *set && !f.anyStatus {
			names = append(names, name)
		}
	}
	return names
}

func hasStatus(status history.Status, wanted []string) bool {
	if status.IsPending() {
		status = "pending"
	}
	return len(wanted) == 0 || slices.Contains(wanted, string(status))
}
