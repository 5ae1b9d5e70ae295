package merge

import (
	"reflect"
	"slices"
	"strings"
)

// isAtomicType holds the structs that the API marks with x-kubernetes-map-type: atomic, which their Go types do not
// show. A test checks it and isAtomicField against the API server's OpenAPI.
func isAtomicType(t reflect.Type) bool {
	switch t.Name() {
	case "LabelSelector", "NodeSelector", "NodeSelectorTerm", "ScopeSelector", "TopologySelectorTerm",
		"ConfigMapKeySelector", "SecretKeySelector", "FileKeySelector", "ObjectFieldSelector", "ResourceFieldSelector",
		"ObjectReference", "LocalObjectReference", "TypedLocalObjectReference", "SecretReference", "OwnerReference",
		"MatchResources", "ParamKind", "ParamRef", "Variable", "RoleRef", "ServiceBackendPort":
		return true
	case "CrossVersionObjectReference":
		return strings.HasSuffix(t.PkgPath(), "/v1")
	}
	return false
}

// isAtomicField holds the fields that differ from their type.
func isAtomicField(id string, byType bool) bool {
	switch id {
	case "ServiceSpec.selector", "ReplicationControllerSpec.selector", "PodSpec.nodeSelector", "Scheduling.nodeSelector":
		return true
	case "PersistentVolumeSpec.claimRef":
		return false
	}
	return byType
}

// inAtomicMap removes what someone else has put in a map that is one value, and that the chart sets.
func inAtomicMap(m *merger, p *place) verdict {
	if !p.liveOnly() || p.schema.unset(p.live) || p.schema.isDefault(p.live, object(p.parent.live)) {
		return verdict{}
	}
	whole := m.atomicAround(p)
	switch {
	case whole == nil, m.belongsInAtomicMap(p, whole):
		return verdict{}
	case whole.chartUnchanged():
		return verdict{Revert, "reverts " + m.edit(p)}
	}
	return verdict{Remove, "the chart sets all of " + whole.name}
}

// atomicAround returns the atomic map above p that the chart sets or has set, or nil.
func (m *merger) atomicAround(p *place) *place {
	for above := p.parent; above.parent != nil; above = above.parent {
		// To leave out a struct that is always there, such as a policy's podSelector, is to ask for an empty one.
		implied := above.schema.omitsZero && above.schema.isStruct() && above.parent.desired != nil
		if (!above.liveOnly() || implied) && (above.schema.atomic || !m.schema.builtIn && m.ownedWhole(above)) {
			return above
		}
	}
	return nil
}

// ownedWhole reports whether managedFields show the map at p as one value that an outsider has set. That shows an edit
// in an atomic map of a custom resource without its schema, which an unchanged release does not read.
func (m *merger) ownedWhole(p *place) bool {
	setsWhole := func(o owner) bool {
		return o.subresource == "" && !slices.Contains(m.ours, o.name) && o.ownsWhole(p.managedPath())
	}
	setsPart := func(o owner) bool {
		depth, leaf := o.reach(p.managedPath())
		return depth > 0 && !leaf
	}
	return object(p.live) != nil && slices.ContainsFunc(m.owners, setsWhole) && !slices.ContainsFunc(m.owners, setsPart)
}

// belongsInAtomicMap holds the additions to an atomic map that a deploy must not remove.
func (m *merger) belongsInAtomicMap(p, whole *place) bool {
	if _, appended := m.splitAppended(p); len(appended) > 0 {
		return true
	}
	switch whole.schema.id {
	case "JobSpec.selector", "PodSpec.nodeSelector":
		return whole.parent.is("spec") // the server adds to those of a Job and a Pod, and refuses to change them
	case "ServiceSpec.selector":
		// Argo Rollouts points a Service at one revision's pods. Without the key, all revisions would get traffic.
		return p.name == "rollouts-pod-template-hash"
	}
	return false
}
