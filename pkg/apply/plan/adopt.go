package plan

import (
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/lastapplied"
)

// takesFrom returns the other release from which the plan may take an object, if there is one.
func (p *planner) takesFrom(live *kube.Object) (Owner, bool) {
	owner := OwnerOf(live)
	return owner, p.TakeOwnership && owner != p.Owner && owner.Name != ""
}

// readFormerOwners finds what the releases that own some of the objects have applied.
func (p *planner) readFormerOwners(existing []located) map[Owner]map[kube.Ref]*past {
	owners := map[Owner]map[kube.Ref]*past{}
	for _, at := range existing {
		owner, taken := p.takesFrom(p.live(at))
		// Anyone who may write the object can put any text in its ownership annotations.
		readable := owner.Namespace != "" && nameProblem(kube.Ref{Namespace: owner.Namespace, Name: owner.Name}) == ""
		if taken && readable && owners[owner] == nil {
			owners[owner], _ = newLocator(p.seen.Kinds, owner.Namespace).placeApplied(p.release(owner))
		}
	}
	return owners
}

// formerVersions returns what another release applied to an object that this one adopts, so that the fields that only
// that release set are removed. If its record is gone or cannot be read, the object's annotation is used instead, or
// else the fields that Helm manages.
func (p *planner) formerVersions(ref kube.Ref, live *kube.Object) []map[string]any {
	owner, taken := p.takesFrom(live)
	leftByNamesake := owner.Name != "" && owner == p.Owner && p.past[ref] == nil
	if !taken && !leftByNamesake {
		return nil
	}
	if former := p.formerOwners[owner][ref]; former != nil {
		return former.versions
	}
	version, _ := lastapplied.Read(live.Object) // a corrupt annotation is treated as missing
	if version == nil {
		version = merge.ManagedBy(live.Object, kube.FieldManager)
	}
	if version == nil {
		return nil
	}
	return []map[string]any{version}
}
