package cli

import (
	"context"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
)

// noteRelease tells the redactor the secrets of each revision whose objects or pods may still be there, as far as we
// may read their records.
func (a *app) noteRelease(ctx context.Context, owner plan.Owner) {
	store, err := a.store(owner.Namespace)
	if err != nil || owner.Name == "" || owner.Namespace == "" {
		return
	}
	h, err := store.Read(ctx, owner.Name)
	if err != nil {
		return
	}
	recent, err := h.Recent(ctx)
	if err != nil {
		return
	}
	release.NoteSecrets(a.secrets, recent.Records...)
	if recent.Good == nil {
		return
	}
	if replaced, _ := h.LastGood(ctx, recent.Good.Version); replaced != nil {
		release.NoteSecrets(a.secrets, replaced)
	}
}

// noteOwners is noteRelease for the releases that own live objects. Nil objects are passed over.
func (a *app) noteOwners(ctx context.Context, objects ...*kube.Object) {
	noted := map[plan.Owner]bool{}
	for _, obj := range objects {
		if obj != nil && !noted[plan.OwnerOf(obj)] {
			noted[plan.OwnerOf(obj)] = true
			a.noteRelease(ctx, plan.OwnerOf(obj))
		}
	}
}
