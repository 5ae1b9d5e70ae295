package merge

import (
	"slices"
	"strings"
)

// The corrections in this file keep values that something other than the chart is meant to set.

func editedByHook(m *merger, p *place) verdict {
	if len(m.HookEdits) > 0 && !p.liveOnly() && p.chartUnchanged() && !p.same(p.desired, p.live) &&
		slices.Contains(m.HookEdits, p.path()) {
		return verdict{Keep, "the release's own hook set it"}
	}
	return verdict{}
}

func autoscaled(m *merger, p *place) verdict {
	if p.is(m.scalePath...) && m.Scaler.keeps(p.live, p.desired) && !equal(p.live, p.desired) {
		return verdict{Keep, m.Scaler.Name + " sets it"}
	}
	return verdict{}
}

func (s *Scaler) path(owners []owner) []string {
	if s != nil && s.Path != nil {
		return s.Path
	}
	for _, o := range owners {
		if s == nil || o.subresource != "scale" {
			continue
		}
		for path := range o.fields().Leaves().All() {
			return strings.Split(strings.TrimPrefix(path.String(), "."), ".")
		}
	}
	return []string{"spec", "replicas"}
}

// keeps reports whether the live count is decided by the autoscaler. Zero replicas switch most autoscalers off. So a
// chart that asks for zero gets zero, and a workload at zero gets the chart's count, or it would never scale up.
func (s *Scaler) keeps(live, desired any) bool {
	return s != nil && live != nil && !equal(desired, 0) && (s.LeavesZero || !equal(live, 0))
}

func aggregated(m *merger, p *place) verdict {
	if p.schema.id == "ClusterRole.rules" && m.Desired["aggregationRule"] != nil && m.Live["aggregationRule"] != nil {
		return verdict{Keep, "the aggregation controller sets it"}
	}
	return verdict{}
}

func injectedCA(m *merger, p *place) verdict {
	if p.name != "caBundle" || text(p.live) == "" || p.liveOnly() || p.liveIsOurs() || p.same(p.desired, p.live) {
		return verdict{}
	}
	// The field could not be empty in the past, so old charts have a newline in it, or the two characters \n.
	if isZero(p.desired) || p.desired == "Cg==" || p.desired == "XG4=" || asksForCA(m.Desired) {
		return verdict{Keep, "injected after the chart was applied"}
	}
	return verdict{}
}

func asksForCA(obj map[string]any) bool {
	for name := range annotationsOf(obj) {
		if strings.HasPrefix(name, "cert-manager.io/inject-") || name == "service.beta.openshift.io/inject-cabundle" {
			return true
		}
	}
	return false
}

// filledPlaceholder covers Secrets, ConfigMaps and custom resources. An empty value that a person replaced is
// an outside edit like any other, except for a certificate, which a chart never intends to be empty.
func filledPlaceholder(m *merger, p *place) verdict {
	if p.desired != "" || text(p.live) == "" || p.wasOursAndFilled() {
		return verdict{}
	}
	inData := holdsData(m.Desired) && p.parent.parent != nil && p.parent.parent.parent == nil && !p.parent.is("metadata")
	if !inData && m.schema.builtIn {
		return verdict{}
	}
	by := m.outsider(p)
	isCertificate := inData && slices.Contains([]string{"tls.crt", "tls.key", "ca.crt"}, p.name)
	if by.name != "" && (isCertificate || !by.isPerson()) {
		return verdict{Keep, "filled in by " + by.name}
	}
	return verdict{}
}

func (p *place) wasOursAndFilled() bool {
	return slices.ContainsFunc(p.applied, func(value any) bool { return !isZero(value) })
}

func grownClaim(m *merger, p *place) verdict {
	if !p.is("spec", "resources", "requests", "storage") || m.Desired["kind"] != "PersistentVolumeClaim" || !p.chartUnchanged() {
		return verdict{}
	}
	if order, ok := compareQuantities(p.live, p.desired); ok && order > 0 {
		return verdict{Keep, "a PVC cannot shrink"}
	}
	return verdict{}
}

func assigned(_ *merger, p *place) verdict {
	if !p.wanted() && !p.wasOurs() && !p.liveOnly() && p.live != nil && isAssigned(p) {
		return verdict{Keep, "the cluster assigned it"}
	}
	return verdict{}
}

// isAssigned reports whether the cluster chooses a value for the field at p when the manifest has none.
func isAssigned(p *place) bool {
	switch p.schema.id {
	case "ServiceSpec.clusterIP", "ServiceSpec.clusterIPs", "ServiceSpec.ipFamilies", "ServiceSpec.ipFamilyPolicy",
		"ServiceSpec.healthCheckNodePort", "ServicePort.nodePort", "NamespaceSpec.finalizers", "PersistentVolumeSpec.claimRef":
		return true
	case "PersistentVolumeClaimSpec.volumeName", "PersistentVolumeClaimSpec.storageClassName", "IngressSpec.ingressClassName",
		"JobSpec.selector", "PodSpec.nodeName", "PodSpec.priority", "PodSpec.preemptionPolicy", "PodSpec.tolerations",
		"PodSpec.serviceAccountName", "PodSpec.priorityClassName":
		return p.parent.is("spec") // of the object itself, and not of a template for others
	}
	return false
}
