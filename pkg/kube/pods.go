package kube

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"example.com/kubectl-release/internal/nested"
)

// IsJob reports whether r is a Job.
func (r Ref) IsJob() bool { return r.Is(Jobs.Group, Jobs.Kind) }

// IsPod reports whether r is a Pod.
func (r Ref) IsPod() bool { return r.Is(Pods.Group, Pods.Kind) }

// RunsOnce reports whether r is a Job or a Pod. Creating one runs a program, and no update can run it again.
func (r Ref) RunsOnce() bool { return r.IsJob() || r.IsPod() }

// Expires reports whether obj is a Job that its TTL removes once it has ended.
func Expires(obj *Object) bool {
	return RefOf(obj).IsJob() && nested.Get[any](obj.Object, "spec", "ttlSecondsAfterFinished") != nil
}

// PodSpec returns the spec of a Pod, or of the pods that a workload, a Job or a CronJob makes. Other kinds have none.
func PodSpec(obj *Object) map[string]any {
	switch ref := RefOf(obj); {
	case ref.IsPod():
		return nested.Get[map[string]any](obj.Object, "spec")
	case ref.Is(Jobs.Group, "CronJob"):
		return nested.Get[map[string]any](obj.Object, "spec", "jobTemplate", "spec", "template", "spec")
	}
	return nested.Get[map[string]any](obj.Object, "spec", "template", "spec")
}

// Containers returns the init containers and the containers in the PodSpec of obj.
func Containers(obj *Object) []map[string]any {
	spec := PodSpec(obj)
	return slices.Concat(nested.Items(spec, "initContainers"), nested.Items(spec, "containers"))
}

// Claim is a PersistentVolumeClaim that pods use.
type Claim struct {
	// Name is the PVC's name. For a StatefulSet's template it is the start of one, before the pod's ordinal.
	Name string
	// PerPod marks a StatefulSet's template.
	PerPod bool
	// Written is true if a container mounts it for writing.
	Written bool
}

// TemplateClaim stands for the PVCs that a StatefulSet makes from one of its templates.
func TemplateClaim(template, set string) Claim {
	return Claim{Name: template + "-" + set + "-", PerPod: true}
}

// ClaimsOf returns the PersistentVolumeClaims that a Pod, or the pods of obj, use.
func ClaimsOf(obj *Object) []Claim {
	written := map[string]bool{}
	for _, container := range Containers(obj) {
		for _, mount := range slices.Concat(nested.Items(container, "volumeMounts"), nested.Items(container, "volumeDevices")) {
			if !nested.Get[bool](mount, "readOnly") {
				written[nested.Get[string](mount, "name")] = true
			}
		}
	}
	var claims []Claim
	for _, template := range nested.Items(obj.Object, "spec", "volumeClaimTemplates") {
		volume := nested.Get[string](template, "metadata", "name")
		claim := TemplateClaim(volume, obj.GetName())
		claim.Written = written[volume]
		claims = append(claims, claim)
	}
	for _, volume := range nested.Items(PodSpec(obj), "volumes") {
		if source := nested.Get[map[string]any](volume, "persistentVolumeClaim"); source != nil {
			writable := written[nested.Get[string](volume, "name")] && !nested.Get[bool](source, "readOnly")
			claims = append(claims, Claim{Name: nested.Get[string](source, "claimName"), Written: writable})
		}
	}
	return claims
}

// Covers reports whether the PersistentVolumeClaim with this name is c, or one that is made from it.
func (c Claim) Covers(name string) bool {
	if !c.PerPod {
		return name == c.Name
	}
	ordinal, ok := strings.CutPrefix(name, c.Name)
	_, err := strconv.ParseUint(ordinal, 10, 32)
	return ok && err == nil
}

// ConfigOf lists the ConfigMaps and Secrets that a workload's pods read.
func ConfigOf(workload *Object) []Ref {
	var refs []Ref
	read := func(source map[string]any, configMapKey, secretKey string) {
		secret := nested.Get[map[string]any](source, secretKey)
		for kind, name := range map[string]string{
			ConfigMaps.Kind: nested.Get[string](source, configMapKey, "name"),
			Secrets.Kind:    cmp.Or(nested.Get[string](secret, "name"), nested.Get[string](secret, "secretName")),
		} {
			if name != "" {
				refs = append(refs, Ref{Kind: kind, Namespace: workload.GetNamespace(), Name: name})
			}
		}
	}
	for _, volume := range nested.Items(PodSpec(workload), "volumes") {
		for _, source := range append(nested.Items(volume, "projected", "sources"), volume) {
			read(source, "configMap", "secret")
		}
	}
	for _, container := range Containers(workload) {
		for _, source := range nested.Items(container, "envFrom") {
			read(source, "configMapRef", "secretRef")
		}
		for _, variable := range nested.Items(container, "env") {
			read(nested.Get[map[string]any](variable, "valueFrom"), "configMapKeyRef", "secretKeyRef")
		}
	}
	return refs
}
