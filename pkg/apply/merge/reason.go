package merge

import (
	"cmp"

	"example.com/kubectl-release/pkg/lastapplied"
)

const causeDefault = "the server filled it in"

// The functions in this file carry out a decision, and record its reason. They return what merger.merge does.

func (m *merger) keep(p *place, rule, cause string) (any, bool) {
	if m.Kept {
		m.record(p, Field{Action: Keep, Rule: rule, Cause: "kept: " + cause})
	}
	return p.live, false
}

func (m *merger) remove(p *place, rule, cause string) (any, bool) {
	m.record(p, Field{Action: Remove, Rule: rule, Cause: cause})
	return nil, true
}

func (m *merger) keepAsWanted(p *place) (any, bool) {
	if m.Kept && !equal(p.desired, p.live) {
		return m.keep(p, RuleSameValue, "the server stores the chart's value in this form")
	}
	return m.keep(p, RuleUnchanged, "already as the chart says")
}

// keepOthers keeps a field that no manifest has had.
func (m *merger) keepOthers(p *place) (any, bool) {
	dropped := p.inDropped()
	if !m.Kept && !dropped {
		return p.live, false // the reason is not asked for, and decides nothing
	}
	if m.filledByServer(p) {
		return m.keep(p, RuleServerDefault, causeDefault)
	}
	m.foreign++
	switch {
	case p.annotated != nil:
		return m.keep(p, RuleRecordedBase, "never set by the chart, though the annotation has it")
	case dropped, m.onlyWeFill(p.parent):
		return m.keep(p, RuleOthersStay, "never set by the chart, though the chart dropped its parent")
	}
	return m.keep(p, RuleNeverOurs, "never set by the chart")
}

// onlyWeFill reports whether the manifest has dropped the map at p, which now holds just our marks or stringData.
func (m *merger) onlyWeFill(p *place) bool {
	return p.wasOurs() && (p.is("metadata", "labels") && dig(m.Desired, "metadata", "labels") == nil || p.is("data") && m.Desired["data"] == nil)
}

// set gives a field the manifest's value.
func (m *merger) set(p *place) (any, bool) {
	f := Field{Action: Change, Rule: RuleChanged, Cause: "chart changed"}
	absent := p.live == nil
	switch {
	case m.isMark(p):
		f.Rule, f.Cause = RuleOwnership, "marks the object as part of the release"
		if absent {
			f.Action = Add
		}
	case p.chartUnchanged() && p.base() != nil && !p.liveIsOurs() && absent:
		f.Action, f.Rule, f.Cause = Revert, RuleReverted, "restores what was deleted outside the release"
	case p.chartUnchanged() && p.base() != nil && !p.liveIsOurs():
		f.Action, f.Rule, f.Cause = Revert, RuleReverted, "reverts "+m.edit(p)
	case absent && (p.wanted() || p.base() == nil):
		f.Action, f.Rule, f.Cause = Add, RuleAdded, "added to the chart"
	case p.base() == nil:
		f.Cause = "now set by the chart"
	case !p.liveIsOurs() && m.outsider(p).name != "":
		f.Cause = "chart changed; overwrites " + m.edit(p)
	}
	m.record(p, f)
	return p.schema.withoutNulls(p.desired), true
}

// drop removes a field that the manifest had.
func (m *merger) drop(p *place) (any, bool) {
	if m.Kept && p.annotated == nil {
		return m.remove(p, RuleRecordedBase, "dropped from the chart")
	}
	return m.remove(p, RuleDropped, "dropped from the chart")
}

// clear removes a field that the manifest sets to null.
func (m *merger) clear(p *place) (any, bool) {
	if len(p.applied) > 0 {
		if _, wasNull := object(p.parent.applied[len(p.applied)-1])[p.name]; wasNull {
			m.record(p, Field{Action: Revert, Rule: RuleReverted, Cause: "reverts " + m.edit(p)})
			return nil, true
		}
	}
	return m.remove(p, RuleNull, "the chart sets it to null")
}

func (m *merger) edit(p *place) string {
	if name := m.outsider(p).name; name != "" {
		return "an edit by " + name
	}
	return "an outside edit"
}

func (m *merger) isMark(p *place) bool {
	if m.Labels[p.name] != "" && p.parent.is("metadata", "labels") {
		return dig(m.Desired, "metadata", "labels", p.name) != p.desired
	}
	return m.Annotations[p.name] != "" && p.parent.is("metadata", "annotations")
}

func (m *merger) record(p *place, f Field) {
	f.Path, f.Base, f.Live, f.Desired = p.path(), p.base(), p.live, p.desired
	if f.Action != Keep {
		m.changes++
	}
	if !f.Routine() {
		if !p.liveIsOurs() {
			by := m.outsider(p)
			f.Manager, f.At = by.name, by.at
			if by.onlyUs && p.liveOnly() {
				m.forgotten[f.Path] = true
			}
		}
		if f.Action != Keep {
			m.markConflict(p, &f)
		}
		if !IsCorrection(f.Rule) {
			f.Rule = cmp.Or(m.enablingRule(p), f.Rule)
		}
	}
	f.Secret = m.isSecret(p)
	m.fields = append(m.fields, f)
}

func (m *merger) isSecret(p *place) bool {
	inSecret := lastapplied.IsSecret(m.Desired) || lastapplied.IsSecret(m.Live)
	return inSecret && !p.parent.is("metadata", "labels") && !p.is("type") && !p.is("immutable") && !m.isMark(p)
}

// enablingRule names the correction without which the plain merge could not have reached p, or "".
func (m *merger) enablingRule(p *place) string {
	if p.parent.is("data") && lastapplied.IsSecret(m.Desired) {
		for _, version := range append([]map[string]any{m.Desired}, m.Applied...) {
			if dig(version, "stringData", p.name) != nil {
				return RuleStringData
			}
		}
	}
	for ; p != nil; p = p.parent {
		if p.keyedBy != "" {
			return p.keyedBy
		}
	}
	return ""
}
