package cli

import (
	"context"
	"os"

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
