package plan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/rollout"
)

const (
	resourcePolicy = "helm.sh/resource-policy"
	keptByPolicy   = resourcePolicy + ": keep"
	keptForData    = "holds data; --delete-data deletes it"
)

// planDeletions decides what happens to the objects that the release no longer has.
func (p *planner) planDeletions() []*Change {
	var changes []*Change
	for _, at := range p.dropped {
		c := p.decide(changeID{ref: at.ref}, func() *Change { return p.decideDeletion(at) })
		if c == nil {
			continue
		}
		var claims []*Change
		if c.Action == Delete && isStatefulSet(c.Ref) {
			c, claims = p.planClaimsOf(c)
		}
		changes = append(append(changes, c), claims...)
	}
	slices.SortStableFunc(changes, func(a, b *Change) int {
		return cmp.Or(cmp.Compare(chart.UninstallRank(a.Ref.Kind), chart.UninstallRank(b.Ref.Kind)), cmp.Compare(a.Ref.Kind, b.Ref.Kind))
	})
	if p.undo != nil {
		changes = p.keepAfterFailure(changes)
	}
	for i, c := range changes {
		if c.Action == Delete && p.isOpen(c.id) && (isNamespace(c.Ref) || isCRD(c.Ref)) {
			changes[i] = p.decideHolder(*c, changes)
		}
	}
	var recorded []located
	for _, at := range p.dropped {
		recorded = append(recorded, at.located)
	}
	return p.putInOrder(changes, recorded, false)
}

func (p *planner) decideDeletion(at *past) *Change {
	c := p.start(changeID{ref: at.ref}, at.located)
	if p.undo != nil {
		if restored := p.decideRestore(c); restored != nil {
			return restored
		}
	}
	if c.Live == nil {
		return nil
	}
	if reason := p.reasonToKeep(at, c.Live); reason != "" {
		return c.kept(reason)
	}
	c.deleteFirst = p.recreate[c.Ref]
	return c.deleted(map[Goal]string{ToDeploy: "dropped from the chart", ToRollBack: "not in the restored revision"}[p.Goal])
}

// reasonToKeep says why a dropped object stays, or "".
func (p *planner) reasonToKeep(at *past, live *kube.Object) string {
	uninstalls := p.Goal == ToUninstall
	owner := OwnerOf(live)
	if owner.Name == "" && p.madeHook(live) {
		owner = p.Owner // a hook of the same name has replaced it
	}
	first, tried := p.tried[changeID{ref: at.ref}]
	switch {
	case p.KeepObjects:
		return "--keep-objects"
	case tried && first.Before.GetUID() != live.GetUID():
		return "someone else has recreated it"
	case !uninstalls && slices.ContainsFunc(p.hooks, func(hook located) bool { return hook.ref == at.ref }):
		return "it is a hook now"
	case owner.Name == "":
		return "it is not marked as part of this release"
	case owner != p.Owner:
		return "it now belongs to " + owner.String()
	case hasKeepPolicy(live), hasKeepPolicy(at.Object):
		return keptByPolicy
	case uninstalls && kube.Annotation(at.Object, resourcePolicy) != "":
		return keptByPolicy // on uninstall, Helm takes any value to mean that
	case at.wasFound(live):
		return "it was there before this release"
	}
	return p.reasonToKeepData(at.ref)
}

func (p *planner) reasonToKeepData(ref kube.Ref) string {
	if !holdsData(ref) {
		return ""
	}
	for _, at := range p.desired {
		if holds(ref, at.ref, at.resource) || isClaim(ref) && usesClaim(at.Object, ref) {
			return "still needed by " + at.ref.String()
		}
	}
	switch {
	case p.Goal != ToUninstall && ref == p.namespaceRef():
		return "still needed by the release's records"
	case p.DeleteData, isCRD(ref): // see decideHolder
		return ""
	}
	return keptForData
}

// decideHolder keeps a Namespace or a CRD whose deletion would also delete an object that is kept.
func (p *planner) decideHolder(c Change, dropped []*Change) *Change {
	going := map[kube.Ref]bool{}
	for _, other := range dropped {
		switch {
		case !holds(c.Ref, other.Ref, other.Resource):
		case other.Action == Delete:
			going[other.Ref] = true
		default:
			return c.kept(fmt.Sprintf("it holds %s, which is kept", other.Ref))
		}
	}
	if !isCRD(c.Ref) || p.DeleteData {
		return &c
	}
	// Someone may create an object before the deletion, which does not change the CRD's version.
	c.readAgain = true
	resources := ResourcesOf(c.Live)
	if len(resources) == 0 {
		return c.kept("it serves no version, so its objects cannot be counted; --delete-data deletes it")
	}
	list := p.list(Query{Resource: resources[0], ListOptions: kube.ListOptions{Limit: len(going) + 1}})
	if list.Err != nil {
		return c.kept("its objects could not be listed; --delete-data deletes it and all its objects")
	}
	for _, obj := range list.Items {
		if ref := kube.RefOf(obj); !going[ref] || p.moved[c.id] {
			return c.kept(fmt.Sprintf("it still has objects, such as %s; --delete-data deletes it with them", ref))
		}
	}
	return &c
}

// holds reports whether the server deletes an object along with holder: its Namespace or its CRD.
func holds(holder, ref kube.Ref, res kube.Resource) bool {
	return isNamespace(holder) && holder.Name == ref.Namespace || isCRD(holder) && holder.Name == crdName(res)
}

func hasKeepPolicy(obj *kube.Object) bool {
	return strings.EqualFold(strings.TrimSpace(kube.Annotation(obj, resourcePolicy)), "keep")
}

func mayBeOperator(c *Change) bool { return rollout.IsWorkload(c.Ref) || isCRD(c.Ref) }

// needsController reports whether deleting an object may need the help of a controller outside Kubernetes itself.
func needsController(c *Change) bool {
	return isCustom(c.Resource) || !rollout.IsWorkload(c.Ref) && !holdsData(c.Ref) &&
		slices.ContainsFunc(c.Live.GetFinalizers(), func(finalizer string) bool {
			return !strings.Contains(finalizer, "kubernetes.io/") && strings.Contains(finalizer, "/")
		})
}
