package cli

import (
	"context"

	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
)

// inspector reports on the releases of the current namespace, or of all. onEvent may be nil.
func (a *app) inspector(allNamespaces bool, onEvent func(release.Event)) (*release.Inspector, error) {
	client, err := a.cluster()
	if err != nil {
		return nil, err
	}
	store, err := a.store(a.namespace())
	if err != nil {
		return nil, err
	}
	if allNamespaces {
		store = store.In("")
	}
	in := release.NewInspector(client, store, onEvent)
	in.Secrets, in.CommandFlags = a.secrets, a.commandFlags()
	return in, nil
}

// noteOwners adds the secrets of the releases that own the objects to the redactor. It skips unreadable releases.
func (a *app) noteOwners(ctx context.Context, objects ...*kube.Object) {
	if in, err := a.inspector(false, nil); err == nil {
		in.NoteOwners(ctx, objects...)
	}
}
