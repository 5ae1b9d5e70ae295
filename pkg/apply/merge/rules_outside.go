package merge

import (
	"slices"
	"strings"
)

// The corrections in this file do what the user has asked for about edits that others make.

// Outside holds the user's choices about edits that were made outside the release.
type Outside struct {
	// Ignore names fields that are left as they are, with all that they hold. See CheckPathPattern.
	Ignore []string
	// IgnoreManagers names field managers whose values are left as they are.
	IgnoreManagers []string
	// RemoveAdded removes the fields that no manifest has had, and that were set with kubectl.
	RemoveAdded bool
}

// The rules that Outside asks for.
const (
	RuleIgnored     = "ignored"
	RuleAddedByHand = "added-by-hand"
)

func ignored(m *merger, p *place) verdict {
	switch {
	case len(m.Outside.Ignore)+len(m.Outside.IgnoreManagers) == 0, p.same(p.desired, p.live), m.isMark(p), p.isDecidedByParts():
	case p.live == nil && !p.wasOurs(): // the chart gives the first value
	case p.desired == nil && p.liveIsOurs() && p.applied[0] == nil: // an undo reverts the first value of a failed revision
	case p.liveOnly() && m.filledByServer(p):
	case slices.ContainsFunc(m.Outside.Ignore, p.isWithin):
		return verdict{Keep, "it is left to someone else"}
	case slices.Contains(m.Outside.IgnoreManagers, m.outsider(p).name):
		return verdict{Keep, "it is left to " + m.outsider(p).name}
	}
	return verdict{}
}

// isDecidedByParts reports whether the merge descends into the fields or items of p, and leaves p itself in place.
func (p *place) isDecidedByParts() bool {
	switch {
	case p.is("metadata", "labels"), p.is("metadata", "annotations"): // they hold the ownership marks
		return true
	case p.live == nil, p.desired == nil && (p.isItem || !p.liveOnly()):
		return false
	}
	return p.mergesAsMap() || p.schema.keys != nil || p.schema.set
}

// addedByHand removes a block of settings as a whole, since its defaults alone would not be valid.
func addedByHand(m *merger, p *place) verdict {
	if !m.Outside.RemoveAdded || !p.liveOnly() || p.schema.unset(p.live) || m.filledByServer(p) {
		return verdict{}
	}
	isCollection := p.isDecidedByParts() && (list(p.live) != nil || p.schema.builtIn && !p.schema.isStruct())
	if isCollection || slices.ContainsFunc(slices.Concat(m.Outside.Ignore, m.HookEdits), p.overlaps) || !m.allSetByHand(p) {
		return verdict{}
	}
	return verdict{Remove, "it was added with kubectl"}
}

// allSetByHand reports whether kubectl has set p, and no other program owns any part of it.
func (m *merger) allSetByHand(p *place) bool {
	by := m.outsider(p).name
	if !isKubectl(by) || slices.Contains(m.Outside.IgnoreManagers, by) || p.name == restartAnnotation {
		return false
	}
	for name := range object(p.live) {
		if field := p.field(name); m.outsider(field).name != "" && !m.allSetByHand(field) {
			return false
		}
	}
	return true
}

// isKubectl knows kubectl's field managers, such as kubectl-edit.
func isKubectl(manager string) bool { return strings.HasPrefix(manager, "kubectl") }

// SetWithKubectl reports whether the live value was set with kubectl, from outside the release.
func (f Field) SetWithKubectl() bool { return isKubectl(f.Manager) }
