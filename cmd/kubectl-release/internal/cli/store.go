package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/history"
)

// store returns the releases of a namespace, or of all for "", in the kind of object that HELM_DRIVER names.
func (a *app) store(namespace string) (*history.Store, error) {
	driver, err := history.ParseDriver(os.Getenv("HELM_DRIVER"))
	if err != nil {
		return nil, err
	}
	client, err := a.cluster()
	if err != nil {
		return nil, err
	}
	return history.NewStore(client, namespace, driver), nil
}

// revision finds a revision of a release in the current namespace; version 0 is the latest.
func (a *app) revision(ctx context.Context, name string, version int) (*history.Revision, error) {
	store, err := a.store(a.namespace())
	if err != nil {
		return nil, err
	}
	return store.Revision(ctx, name, version)
}

// record is revision for a caller that needs only the record.
func (a *app) record(ctx context.Context, name string, version int) (*history.Record, error) {
	revision, err := a.revision(ctx, name, version)
	if err != nil {
		return nil, err
	}
	return revision.Record(ctx)
}

// addRevisionFlag adds --revision to a command whose first argument is a release.
func (a *app) addRevisionFlag(cmd *cobra.Command, version *int) {
	cmd.Flags().IntVar(version, "revision", 0, "the revision to show, instead of the latest")
	_ = cmd.RegisterFlagCompletionFunc("revision", a.completeRevisions)
}

// summarize fills in the rows from their records. A corrupt record gets a warning, and its row keeps what the
// labels say.
func (a *app) summarize(ctx context.Context, rows []view.Revision) error {
	corrupt := make([]error, len(rows))
	var group errgroup.Group
	group.SetLimit(16) // most are in memory already, and some need a download
	for i := range rows {
		group.Go(func() error {
			summary, err := rows[i].Revision.Summary(ctx)
			if err == nil {
				rows[i].Summary = *summary
			} else if _, ok := errors.AsType[*history.CorruptError](err); ok {
				rows[i].Info.Description, corrupt[i] = "The record is corrupt", err
			} else if !errors.Is(err, history.ErrStale) { // deleted since it was listed
				return err
			}
			return nil
		})
	}
	err := group.Wait()
	for _, problem := range corrupt {
		if problem != nil {
			a.warn(problem.Error())
		}
	}
	return err
}
