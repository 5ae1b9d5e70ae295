package merge

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// The corrections in this file remove a field because of the outcome for another field.

// exclusiveFields returns those fields of a built-in type of which at most one may be set.
func exclusiveFields(goType string, fields map[string]*Schema) []string {
	switch goType {
	case "VolumeSource", "PersistentVolumeSource", "ProbeHandler", "LifecycleHandler", "EnvVarSource", "IngressBackend",
		"ServiceBackendPort":
		return slices.Sorted(maps.Keys(fields))
	case "EnvVar":
		return []string{"value", "valueFrom"}
	case "VolumeMount":
		return []string{"subPath", "subPathExpr"}
	case "PodResourceClaim":
		return []string{"resourceClaimName", "resourceClaimTemplateName"}
	case "PodDisruptionBudgetSpec":
		return []string{"minAvailable", "maxUnavailable"}
	case "WebhookClientConfig":
		return []string{"url", "service"}
	case "ParamRef":
		return []string{"name", "selector"}
	}
	return nil
}

func excluded(_ *merger, p *place) verdict {
	if p.wanted() || p.live == nil || p.wasOurs() {
		return verdict{}
	}
	for _, name := range p.schema.excludes {
		if other := p.parent.field(name); other.wanted() {
			return verdict{Remove, "cannot be set together with " + name}
		}
	}
	// An empty value is a choice too: `value: ""` is not a variable that comes from somewhere else.
	if p.name == "valueFrom" && len(p.schema.excludes) > 0 && dig(p.parent.desired, "value") == "" {
		return verdict{Remove, "cannot be set together with value"}
	}
	if twin := otherDataField(p); twin != "" && dig(p.parent.parent.desired, twin, p.name) != nil {
		return verdict{Remove, "the chart has this key in " + twin}
	}
	return verdict{}
}

// otherDataField names the second map of a ConfigMap, with which the one around p may share no key.
func otherDataField(p *place) string {
	switch p.parent.schema.id {
	case "ConfigMap.data":
		return "binaryData"
	case "ConfigMap.binaryData":
		return "data"
	}
	return ""
}

// onlyFor says for which values of a field beside it a built-in field may be set.
func onlyFor(id string) (selector, values string) {
	switch id {
	case "DeploymentStrategy.rollingUpdate", "StatefulSetUpdateStrategy.rollingUpdate", "DaemonSetUpdateStrategy.rollingUpdate":
		return "type", "RollingUpdate"
	case "SeccompProfile.localhostProfile", "AppArmorProfile.localhostProfile":
		return "type", "Localhost"
	case "ServiceSpec.externalName":
		return "type", "ExternalName"
	case "ServiceSpec.clusterIP", "ServiceSpec.clusterIPs", "ServiceSpec.ipFamilies", "ServiceSpec.ipFamilyPolicy",
		"ServiceSpec.internalTrafficPolicy":
		return "type", "ClusterIP NodePort LoadBalancer"
	case "ServiceSpec.externalTrafficPolicy", "ServicePort.nodePort":
		return "type", "NodePort LoadBalancer"
	case "ServiceSpec.allocateLoadBalancerNodePorts", "ServiceSpec.loadBalancerClass", "ServiceSpec.loadBalancerSourceRanges",
		"ServiceSpec.healthCheckNodePort":
		return "type", "LoadBalancer"
	case "ServiceSpec.sessionAffinityConfig":
		return "sessionAffinity", "ClientIP"
	case "PriorityLevelConfigurationSpec.limited":
		return "type", "Limited"
	case "PriorityLevelConfigurationSpec.exempt":
		return "type", "Exempt"
	case "LimitResponse.queuing":
		return "type", "Queue"
	case "CustomResourceConversion.webhook":
		return "strategy", "Webhook"
	}
	return "", ""
}

func leftByOldType(_ *merger, p *place) verdict {
	if p.wanted() || p.live == nil {
		return verdict{}
	}
	if selector, values := onlyFor(p.schema.id); selector != "" {
		holder := p.parent
		if p.schema.id == "ServicePort.nodePort" {
			holder = holder.parent.parent
		}
		fallback := text(holder.schema.field(selector).fallback)
		was, now := cmp.Or(text(dig(holder.live, selector)), fallback), cmp.Or(text(holder.merged[selector]), fallback)
		if now != was && !slices.Contains(strings.Fields(values), now) {
			return verdict{Remove, "is not valid with the new " + selector}
		}
	}
	return conflictingSelector(p)
}

// conflictingSelector is the other direction: the chart has settings for the default type, and someone else has
// chosen another type.
func conflictingSelector(p *place) verdict {
	if p.schema.fallback == nil || !p.liveOnly() || text(p.live) == "" {
		return verdict{}
	}
	for name, value := range object(p.parent.desired) {
		selector, values := onlyFor(p.parent.schema.field(name).id)
		if selector == p.name && !isZero(value) && values == p.schema.fallback && values != p.live {
			return verdict{Remove, "is not valid with " + name}
		}
	}
	return verdict{}
}

// twinOf names the field that the server keeps in sync with a built-in one.
func twinOf(id string) string {
	switch id {
	case "PodSpec.serviceAccount":
		return "serviceAccountName"
	case "PodSpec.serviceAccountName":
		return "serviceAccount"
	case "ServiceSpec.clusterIPs":
		return "clusterIP"
	case "ServiceSpec.clusterIP":
		return "clusterIPs"
	case "PersistentVolumeClaimSpec.dataSourceRef":
		return "dataSource"
	case "PersistentVolumeClaimSpec.dataSource":
		return "dataSourceRef"
	}
	return ""
}

func alias(_ *merger, p *place) verdict {
	name := twinOf(p.schema.id)
	if name == "" || p.wanted() || p.live == nil {
		return verdict{}
	}
	twin := p.parent.field(name)
	switch {
	case twin.turn() >= p.turn():
		return verdict{}
	case !equal(p.parent.merged[name], twin.live):
		return verdict{Remove, "the server's copy of " + name}
	case !p.liveOnly():
		return verdict{Keep, "the server's copy of " + name}
	}
	return verdict{}
}

func staleDefault(m *merger, p *place) verdict {
	if p.schema.derive == nil || p.wanted() || p.wasOurs() || p.live == nil || m.Desired["kind"] == "Pod" { // a Pod's cannot change
		return verdict{}
	}
	if p.schema.isDefault(p.live, object(p.parent.live)) && !p.schema.isDefault(p.live, p.parent.merged) && m.outsider(p).name == "" {
		return verdict{Remove, "the server derived it from a field that changes"}
	}
	return verdict{}
}

// nameClash covers ports, which merge by number and must also differ in name.
func nameClash(_ *merger, p *place) verdict {
	if !p.isItem || !p.liveOnly() {
		return verdict{}
	}
	name, id := text(dig(p.live, "name")), p.parent.schema.id
	if id != "ServiceSpec.ports" && (id != "Container.ports" || name == "") {
		return verdict{}
	}
	if slices.ContainsFunc(list(p.parent.desired), func(port any) bool { return text(dig(port, "name")) == name }) {
		return verdict{Remove, "the chart has a port of this name"}
	}
	return verdict{}
}
