package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/release"
)

func historyCommand(a *app) *cobra.Command {
	var format string
	var limit int
	var wide, showRollback bool
	cmd := &cobra.Command{
		Use:     "history NAME",
		Aliases: []string{"hist"},
		Short:   "List the revisions of a release",
		Example: `  kubectl release history web
  kubectl release history web --wide
  kubectl release history web --max 3 --output json`,
		Args:              argsBetween(1, 1),
		ValidArgsFunction: completeArgs(a.completeReleases),
		RunE: func(cmd *cobra.Command, args []string) error {
			table, err := a.history(cmd.Context(), args[0], limit, wide || format == "wide")
			if err != nil {
				return err
			}
			table.ShowRollback = showRollback
			return printAs(a.Out, format, table, func() error { return table.Print(a.Out) })
		},
	}
	cmd.Flags().IntVar(&limit, "max", 256, "list only this many of the newest revisions; 0 lists all")
	cmd.Flags().BoolVar(&showRollback, "show-rollback-revision", false, "add a column with the revision that each rollback restored")
	cmd.Flags().BoolVar(&wide, "wide", false, "add who deployed each revision, and what it changed")
	addChoiceFlag(cmd, &format, "output", "o", "output format", "table", "wide", "json", "yaml")
	return cmd
}

func (a *app) history(ctx context.Context, name string, limit int, wide bool) (*view.History, error) {
	store, err := a.store(a.namespace())
	if err != nil {
		return nil, err
	}
	h, err := store.ReadAll(ctx, name)
	if err != nil {
		return nil, err
	}
	if _, err := h.Find(0); err != nil {
		return nil, err
	}
	first := 0
	if limit > 0 {
		first = max(0, len(h.Revisions)-limit)
	}
	table := &view.History{Style: a.style(a.Out)}
	if wide { // the first row is compared with the revision before it
		if table.Changelog, err = release.Changelog(ctx, h.Revisions[max(0, first-1):], a.secrets); err != nil {
			return nil, err
		}
	}
	table.Rows, err = a.historyRows(ctx, h.Revisions[first:])
	return table, err
}

func (a *app) historyRows(ctx context.Context, revisions []*history.Revision) ([]view.Revision, error) {
	rows := make([]view.Revision, len(revisions))
	for i, revision := range revisions {
		rows[i].Revision = revision
	}
	err := a.summarize(ctx, rows)
	for _, row := range rows {
		// Helm and our first version stored descriptions that may quote a secret.
		if !isDefaultDescription(row.Info.Description) {
			if record, err := row.Revision.Record(ctx); err == nil {
				release.NoteSecrets(a.secrets, record)
			}
		}
	}
	for i, row := range rows {
		rows[i].Info.Description = a.secrets.Text(row.Info.Description) // before the table reshapes it
	}
	return rows, err
}

func isDefaultDescription(text string) bool {
	before, number, isRollback := strings.Cut(text, "Rollback to ")
	return text == "Install complete" || text == "Upgrade complete" || isRollback && before+strings.Trim(number, "0123456789") == ""
}
