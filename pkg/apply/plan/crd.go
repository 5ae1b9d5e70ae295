package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// ResourcesOf returns the resources that a CustomResourceDefinition serves, one for each version.
func ResourcesOf(crd *kube.Object) []kube.Resource {
	var resources []kube.Resource
	for _, version := range nested.Items(crd.Object, "spec", "versions") {
		if nested.Get[bool](version, "served") {
			resources = append(resources, kube.Resource{
				Group:      nested.Get[string](crd.Object, "spec", "group"),
				Version:    nested.Get[string](version, "name"),
				Kind:       nested.Get[string](crd.Object, "spec", "names", "kind"),
				Plural:     nested.Get[string](crd.Object, "spec", "names", "plural"),
				Namespaced: nested.Get[string](crd.Object, "spec", "scope") == "Namespaced",
			})
		}
	}
	return resources
}

// crdName returns the name of the definition behind a custom resource.
func crdName(res kube.Resource) string { return res.Plural + "." + res.Group }

func crdVersions(crd *kube.Object) map[string]map[string]any {
	versions := map[string]map[string]any{}
	for _, version := range nested.Items(crd.Object, "spec", "versions") {
		versions[nested.Get[string](version, "name")] = version
	}
	return versions
}

// lostStoredVersion returns a version in which objects may still be stored and which desired lacks, or "".
func lostStoredVersion(live, desired *kube.Object) string {
	versions := crdVersions(desired)
	for _, stored := range nested.Get[[]any](live.Object, "status", "storedVersions") {
		if name, _ := stored.(string); versions[name] == nil {
			return name
		}
	}
	return ""
}

// crdUpdate is what an update removes from a CRD.
type crdUpdate struct {
	// lost names the versions and fields that are removed.
	lost []string
	// narrowed holds, by version, the places where the schema allows less than before.
	narrowed map[string][]narrowing
}

func schemaOfVersion(version map[string]any) map[string]any {
	return nested.Get[map[string]any](version, "schema", "openAPIV3Schema")
}

func compareCRDs(live, desired *kube.Object) crdUpdate {
	update := crdUpdate{narrowed: map[string][]narrowing{}}
	before, after := crdVersions(live), crdVersions(desired)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == nil || nested.Get[bool](before[name], "served") && !nested.Get[bool](after[name], "served") {
			update.lost = append(update.lost, "version "+name)
			continue
		}
		for _, n := range narrowings(schemaOfVersion(before[name]), schemaOfVersion(after[name]), nil) {
			update.narrowed[name] = append(update.narrowed[name], n)
			if n.lost {
				update.lost = append(update.lost, fmt.Sprintf("field %s of %s", n.field(), name))
			}
		}
	}
	return update
}

// guardCRDs blocks each update that would remove something from a CRD that others may rely on.
func (p *planner) guardCRDs(all []*Change) []*Change {
	for i, c := range all {
		if c.Action == Update && c.Problem == "" && isCRD(c.Ref) && p.isOpen(c.id) {
			all[i] = p.guardCRD(*c, all)
		}
	}
	return all
}

func (p *planner) guardCRD(c Change, all []*Change) *Change {
	const anyway = "; --force-crds applies it anyway"
	// A CRD from crds/ or from a hook belongs to no release. Its update is skipped, and the deploy continues.
	shared := c.FromCRDs || c.Hook != nil
	update := compareCRDs(c.Live, c.Predicted)
	loss := words.Some(update.lost)
	switch owner, stored := OwnerOf(c.Live), lostStoredVersion(c.Live, c.Predicted); {
	case shared && owner.Name != "" && owner != p.Owner:
		return c.kept("belongs to " + owner.String())
	case shared && stored != "":
		return c.kept("would lose version " + stored + ", in which objects are stored")
	case loss != "" && p.Goal.restores():
		return c.kept("never downgraded: it would lose " + loss)
	case loss != "" && shared && !p.ForceCRDs:
		return c.kept("would lose " + loss + anyway)
	}
	if loss != "" {
		c = *c.noted("loses " + loss)
	}
	switch invalid := p.invalidatedObjects(c.Live, update, all); {
	case invalid == "":
		return &c
	case p.Goal.restores():
		return c.kept("never downgraded: " + invalid)
	case p.ForceCRDs:
		return c.noted(invalid)
	case shared:
		return c.kept(invalid + anyway)
	default:
		return c.refused(invalid + ". Change those objects first" + anyway)
	}
}

// invalidatedObjects names the stored objects that an updated schema no longer fits, or is "". The release's own are
// judged as the plan leaves them.
func (p *planner) invalidatedObjects(crd *kube.Object, update crdUpdate, all []*Change) string {
	if len(update.narrowed) == 0 {
		return ""
	}
	planned := map[kube.Ref]*Change{}
	for _, c := range all {
		if c.id.role == roleObject && c.Writes() && holds(kube.RefOf(crd), c.Ref, c.Resource) {
			planned[c.Ref] = c
		}
	}
	var harms []string
	for _, res := range ResourcesOf(crd) {
		narrowed := update.narrowed[res.Version]
		if len(narrowed) == 0 {
			continue
		}
		list := p.list(Query{Resource: res})
		if list.Err != nil {
			return fmt.Sprintf("its schema of %s %s, and its objects cannot be listed to check them", narrowed[0].field(), narrowed[0].change)
		}
		for _, n := range narrowed {
			var harmed []string
			for _, obj := range list.Items {
				ref := kube.RefOf(obj)
				if c := planned[ref]; c != nil && (c.Action == Delete || c.Resource == res) {
					obj = c.Predicted
				}
				if obj != nil && n.harms(obj.Object) {
					harmed = append(harmed, strings.TrimPrefix(ref.Namespace+"/"+ref.String(), "/"))
				}
			}
			if len(harmed) > 0 {
				harms = append(harms, fmt.Sprintf("%s %s, which does not fit %s", n.field(), n.change, words.Some(harmed)))
			}
		}
	}
	return strings.Join(words.Shorten(harms, 3), "; ")
}
