package merge

import (
	"slices"
	"strings"
	"time"
)

// Action is what a merge does to one field.
type Action string

// The actions.
const (
	Add    Action = "add"    // the field is new
	Change Action = "change" // the chart gives the field another value
	Revert Action = "revert" // the chart is as it was, and an outside edit or deletion is undone
	Remove Action = "remove" // the field is removed
	Keep   Action = "keep"   // the field stays as it is
)

// RestartMark is the annotation on a pod template by which a deploy replaces pods whose configuration has changed.
const RestartMark = "kubectl-release/restarted-by"

// Field is the decision on one field. A map is reported key by key. An item that enters or leaves a keyed
// list is one field, and so are a list that has no key and a block of settings that is removed as a whole.
type Field struct {
	// Path is, for example, spec.template.spec.containers[app].image, spec.ports[53/UDP] or data["app.conf"].
	Path   string `json:"path"`
	Action Action `json:"action"`
	// Base, Live and Desired are the three inputs; nil is absent. For a list that is only put in another
	// order, they are the keys of its items.
	Base    any `json:"base,omitempty"`
	Live    any `json:"live,omitempty"`
	Desired any `json:"desired,omitempty"`
	// Cause says why in a few words, such as "chart changed". For a field that stays it starts with "kept: ".
	// It never holds a value.
	Cause string `json:"cause"`
	// Rule is the name of the rule that decided; see Rules.
	Rule string `json:"rule"`
	// Manager is the field manager that set the live value from outside the release, if that is known, and
	// At is when that manager last wrote to the object.
	Manager string    `json:"manager,omitempty"`
	At      time.Time `json:"at,omitzero"`
	// Conflict says, under server-side apply, that the change overwrites a value that Manager owns.
	Conflict bool `json:"conflict,omitempty"`
	// Secret says that the values must not be shown; see Masked.
	Secret bool `json:"secret,omitempty"`
}

// ShortPath is Path without the leading steps that nearly all paths share: containers[app].image.
func (f Field) ShortPath() string {
	for _, prefix := range shortPathPrefixes() {
		if short, ok := strings.CutPrefix(f.Path, prefix); ok {
			return short
		}
	}
	return f.Path
}

func shortPathPrefixes() []string {
	return []string{"spec.jobTemplate.spec.template.spec.", "spec.template.spec.", "spec.", "metadata."}
}

// FromManifest reports whether the field changes because the manifest does.
func (f Field) FromManifest() bool {
	return f.Action != Keep && slices.Contains([]string{RuleChanged, RuleAdded, RuleDropped, RuleRecordedBase, RuleAppended}, f.Rule)
}

// MarksRestart reports whether the field is the mark that a rolling restart has left, and stays.
func (f Field) MarksRestart() bool {
	return f.Action == Keep && strings.Contains(f.Path, restartAnnotation)
}

const restartAnnotation = "kubectl.kubernetes.io/restartedAt"

// Routine reports whether the field stays for a reason that is not worth a line in a plan: it is as the
// chart says, or the server filled it in.
func (f Field) Routine() bool {
	switch f.Rule {
	case RuleUnchanged, RuleServerDefault, RuleSameValue, ruleAssigned, ruleAlias:
		return f.Action == Keep
	}
	return f.Action == Keep && strings.Contains(f.Path, RestartMark)
}
