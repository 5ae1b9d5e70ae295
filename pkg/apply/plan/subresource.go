package plan

import (
	"slices"
	"strings"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// hasSubresource prefers a CRD in this plan to discovery.
func (p *planner) hasSubresource(res kube.Resource, name string) bool {
	if crd := p.places.definitions[res.GVK()]; crd != nil {
		return subresourceOf(crd, res, name) != nil
	}
	return p.seen.Kinds.HasSubresource(res, name)
}

func subresourceOf(crd *kube.Object, res kube.Resource, name string) map[string]any {
	return nested.Get[map[string]any](crdVersions(crd)[res.Version], "subresources", name)
}

// withStatus lets the merge have the status of a custom resource, if the chart sets it and the server stores it.
func (p *planner) withStatus(schema *merge.Schema, res kube.Resource, in merge.Input) *merge.Schema {
	hasStatus := func(version map[string]any) bool { return version["status"] != nil }
	inChart := hasStatus(in.Desired) || slices.ContainsFunc(in.Applied, hasStatus)
	if inChart && isCustom(res) && !p.hasSubresource(res, "status") {
		return schema.WithStatus()
	}
	return schema
}

// scalePath returns where a custom resource has its count, or nil if the user may not read its CRD.
func (p *planner) scalePath(res kube.Resource) []string {
	crd := p.places.definitions[res.GVK()]
	if crd == nil {
		crd = p.object(Address{Resource: kube.CRDs, Ref: crdRef(crdName(res))})
	}
	if crd == nil {
		return nil
	}
	path, named := strings.CutPrefix(nested.Get[string](subresourceOf(crd, res, "scale"), "specReplicasPath"), ".")
	if !named {
		return nil
	}
	return strings.Split(path, ".")
}
