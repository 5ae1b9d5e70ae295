package view

import (
	"slices"
	"strings"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/cause"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
)

// fieldCause says why a field changes, in words and as data.
func fieldCause(p *release.Plan, object kube.Ref, f merge.Field) (string, []cause.Cause) {
	if p.Causes == nil || !followsManifest(f) {
		return causeText(f, p.Operation), nil
	}
	causes := p.Causes.Field(object, f)
	text := causesText(causes)
	if text == "" { // whether the chart or a value is behind it is not known
		text = map[merge.Action]string{merge.Add: "added to the manifest", merge.Change: "manifest changed", merge.Remove: "dropped from the manifest"}[f.Action]
	}
	if f.Action == merge.Change && f.Manager != "" && f.Base != nil {
		text += "; overwrites an edit by " + f.Manager
	}
	return text, causes
}

// followsManifest is FromManifest, and also holds for the rules that only say how the manifest is read.
func followsManifest(f merge.Field) bool {
	readings := []string{merge.RuleNull, merge.RuleOrder, merge.RuleFullKey, merge.RuleSchemaKey, merge.RuleStringData}
	return f.FromManifest() || f.Action != merge.Keep && f.Action != merge.Revert && slices.Contains(readings, f.Rule)
}

// objectCause is the change's Reason, or why the object is newly rendered or no longer.
func objectCause(p *release.Plan, c *plan.Change) (string, []cause.Cause) {
	if p.Causes == nil || c.Action != plan.Create && c.Action != plan.Delete {
		return c.Reason, nil
	}
	causes := p.Causes.Object(c.Ref)
	switch {
	case c.Action == plan.Delete:
		return joinPresent(": ", "no longer rendered", causesText(causes)), causes
	case causes != nil:
		return joinPresent("; ", c.Reason, "newly rendered: "+causesText(causes)), causes
	}
	return c.Reason, nil
}

// maxCauses is how many causes a line names.
const maxCauses = 10

func causesText(causes []cause.Cause) string {
	var known, possible []cause.Cause
	for _, c := range causes {
		if c.Possible {
			possible = append(possible, c)
		} else {
			known = append(known, c)
		}
	}
	switch {
	case len(possible) == 0:
		return causeList(known, ", ")
	case len(known) == 0:
		return "cause not known; may be " + causeList(possible, " or ")
	}
	return causeList(known, ", ") + "; may also be " + causeList(possible, " or ")
}

// causeList names the chart once, ahead of the first of its changes.
func causeList(causes []cause.Cause, separator string) string {
	names, chartNamed := make([]string, len(causes)), false
	for i, c := range causes {
		names[i] = causeName(c)
		if c.Chart != "" && !chartNamed {
			names[i], chartNamed = "chart "+c.Chart+": "+names[i], true
		}
	}
	if len(names) > maxCauses {
		return strings.Join(names[:maxCauses], separator) + " " + words.More(len(names)-maxCauses) + " (see -o json)"
	}
	return strings.Join(names, separator)
}

func causeName(c cause.Cause) string {
	switch c.Kind {
	case cause.Value:
		if c.Origin == "" {
			return c.Path
		}
		return c.Path + " (" + c.Origin + ")"
	case cause.DroppedValue:
		if c.Origin == "" {
			return c.Path + " (no longer given)"
		}
		return c.Path + " (no longer given; was " + c.Origin + ")"
	case cause.Default:
		return "default of " + c.Path
	case cause.File:
		return c.Path
	case cause.Metadata:
		return c.Path + " in Chart.yaml"
	}
	return map[cause.Kind]string{
		cause.Subchart: "a subchart", cause.Chart: "a template or file", cause.Lookup: "a lookup in the cluster",
		cause.Generated: "a generated value", cause.Time: "the current time", cause.Revision: "the new revision (.Release)",
		cause.PostRenderer: "the post-renderer", cause.Unknown: "cause not known",
	}[c.Kind]
}

// noEffect returns the changed values that make no difference, and the plan's notices with one about them.
func noEffect(p *release.Plan) (unused []cause.Cause, notices []string) {
	if p.Causes == nil || len(p.Causes.NoEffect) == 0 || p.Replanned {
		return nil, p.Notices
	}
	unused = p.Causes.NoEffect
	return unused, append(slices.Clip(p.Notices), "changed values with no effect on any object: "+causeList(unused, ", "))
}
