package apply

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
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

// crdLoss says which versions and fields live has that desired lacks, or "" if it loses nothing.
func crdLoss(live, desired *kube.Object) string {
	var lost []string
	before, after := crdVersions(live), crdVersions(desired)
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if after[name] == nil || nested.Get[bool](before[name], "served") && !nested.Get[bool](after[name], "served") {
			lost = append(lost, "version "+name)
			continue
		}
		schemaOf := func(version map[string]any) map[string]any {
			return nested.Get[map[string]any](version, "schema", "openAPIV3Schema")
		}
		for _, path := range lostFields(schemaOf(before[name]), schemaOf(after[name]), "") {
			lost = append(lost, fmt.Sprintf("field %s of %s", strings.TrimPrefix(path, "."), name))
		}
	}
	return someOf(lost)
}

// lostFields lists the fields that the server keeps under the schema before, and would prune under after.
func lostFields(before, after map[string]any, path string) []string {
	const keepsUnknown = "x-kubernetes-preserve-unknown-fields"
	var lost []string
	open := nested.Get[bool](after, keepsUnknown) || after["additionalProperties"] != nil
	if nested.Get[bool](before, keepsUnknown) && !open && after["properties"] == nil {
		lost = append(lost, path+".*")
	}
	properties := nested.Get[map[string]any](before, "properties")
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		switch child := nested.Get[map[string]any](after, "properties", name); {
		case child != nil:
			lost = append(lost, lostFields(nested.Get[map[string]any](properties, name), child, path+"."+name)...)
		case !open && (path != "" || !slices.Contains([]string{"apiVersion", "kind", "metadata"}, name)):
			lost = append(lost, path+"."+name)
		}
	}
	for _, key := range []string{"items", "additionalProperties"} {
		if child := nested.Get[map[string]any](before, key); child != nil && !nested.Get[bool](after, keepsUnknown) {
			lost = append(lost, lostFields(child, nested.Get[map[string]any](after, key), path+"[]")...)
		}
	}
	return lost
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

// established reports whether the server serves a CRD's objects.
func established(crd *kube.Object) bool {
	return crd != nil && slices.ContainsFunc(nested.Items(crd.Object, "status", "conditions"), func(condition map[string]any) bool {
		return condition["type"] == "Established" && condition["status"] == "True"
	})
}

// nameClash returns why the server will never serve a CRD under its names, or "".
func nameClash(crd *kube.Object) string {
	for _, condition := range nested.Items(crd.Object, "status", "conditions") {
		if condition["type"] == "NamesAccepted" && condition["status"] == "False" {
			return nested.Get[string](condition, "message")
		}
	}
	return ""
}

func (r *run) awaitEstablished(ctx context.Context, c *Change) error {
	var clash string
	err := r.await(ctx, c, "become established", func(crd *kube.Object) bool {
		if crd != nil && !established(crd) {
			clash = nameClash(crd)
		}
		return clash != "" || established(crd)
	})
	if clash != "" {
		return fmt.Errorf("its names clash with another CRD's: %s", clash)
	}
	return err
}

// guardCRD holds back an update that would take something from a CRD that others may rely on.
func (p *Plan) guardCRD(c *Change) {
	if c.Action != Update || !isCRD(c.Ref) {
		return
	}
	loss := crdLoss(c.Live, c.Desired)
	owner := OwnerOf(c.Live)
	switch stored := lostStoredVersion(c.Live, c.Desired); {
	case c.FromCRDs && owner.Name != "" && owner != p.request.Owner:
		c.keep("belongs to " + owner.String())
	case c.FromCRDs && stored != "":
		c.keep("would lose version " + stored + ", in which objects are stored")
	case loss == "":
	case p.request.Restoring:
		c.keep("never downgraded: it would lose " + loss)
	case c.FromCRDs && !p.request.ForceCRDs:
		c.keep("would lose " + loss + "; --force-crds applies it anyway")
	default:
		c.Notes = append(c.Notes, "loses "+loss)
	}
}
