package plan

import (
	"fmt"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

const (
	// ignoreAnnotation lists, in a chart, the fields of its object that are left to someone else once they are set.
	ignoreAnnotation = "kubectl-release/ignore-fields"
	// fluxExemption is the label or annotation by which Flux exempts an object from drift.
	fluxExemption = "helm.toolkit.fluxcd.io/driftDetection"
)

// OutsideEdits are the user's choices about edits that were made outside the release.
type OutsideEdits struct {
	Ignore         []IgnoredField
	IgnoreManagers []string // field managers whose values are left as they are
	RemoveAdded    bool     // remove the fields that people have added with kubectl
}

// IgnoredField is a field that is left as it is.
type IgnoredField struct {
	Object string // as kube.Ref.Matches takes it
	Path   string // see merge.CheckPathPattern
}

// ParseIgnoredField reads KIND[/NAME]:PATH. A name may hold colons, as those of RBAC do.
func ParseIgnoredField(text string) (IgnoredField, error) {
	beforeBrackets, _, _ := strings.Cut(text, "[")
	colon := strings.LastIndex(beforeBrackets, ":")
	if colon <= 0 {
		return IgnoredField{}, fmt.Errorf("%q is not KIND/NAME:PATH, such as Deployment/web:spec.replicas", text)
	}
	field := IgnoredField{Object: text[:colon], Path: text[colon+1:]}
	return field, merge.CheckPathPattern(field.Path)
}

// IsMisspelt reports whether a repair would write to one of the field's objects, while none of them has the field.
func (f IgnoredField) IsMisspelt(changes []*Change) bool {
	changes = filter(changes, func(c *Change) bool { return c.Ref.Matches(f.Object) })
	return slices.ContainsFunc(changes, (*Change).Writes) && !slices.ContainsFunc(changes, func(c *Change) bool {
		has := func(obj *kube.Object) bool {
			return obj != nil && len(merge.Leaves(obj.Object, nil, c.Input.Schema, f.Path)) > 0
		}
		return has(c.Desired) || has(c.Live)
	})
}

// of returns the choices that hold for one object, with those that its chart has made.
func (o OutsideEdits) of(at located) merge.Outside {
	outside := merge.Outside{Ignore: ignoredByChart(at.Object), IgnoreManagers: o.IgnoreManagers, RemoveAdded: o.RemoveAdded}
	for _, field := range o.Ignore {
		if at.ref.Matches(field.Object) {
			outside.Ignore = append(outside.Ignore, field.Path)
		}
	}
	return outside
}

func ignoredByChart(manifest *kube.Object) []string {
	return strings.Fields(strings.ReplaceAll(kube.Annotation(manifest, ignoreAnnotation), ",", " "))
}

// checkIgnoredFields refuses a deploy that would overwrite a field which its chart meant to leave alone.
func (p *planner) checkIgnoredFields(c *Change) *Change {
	if p.Goal != ToDeploy || c.Problem != "" {
		return c
	}
	for _, path := range ignoredByChart(c.Desired) {
		if err := merge.CheckPathPattern(path); err != nil {
			return c.refused(fmt.Sprintf("annotation %s: %v", ignoreAnnotation, err))
		}
	}
	return c
}

// ExemptFromDrift reports whether the object, in the chart or in the cluster, has Flux's exemption. A repair keeps it.
func (c *Change) ExemptFromDrift() bool {
	for _, obj := range []*kube.Object{c.Desired, c.Live} {
		if obj != nil && (kube.Annotation(obj, fluxExemption) == "disabled" || obj.GetLabels()[fluxExemption] == "disabled") {
			return true
		}
	}
	return false
}
