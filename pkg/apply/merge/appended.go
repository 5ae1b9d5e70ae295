package merge

import "slices"

// isSetOfItems reports whether p is a list with no key whose items are independent, and to which platforms add their
// own.
func (p *place) isSetOfItems() bool {
	switch p.name {
	case "tolerations", "imagePullSecrets":
		return p.schema.keys == nil
	case "matchExpressions":
		// Only the selectors in admission configuration. In any other selector a further term changes what the chart means.
		above := p.parent.parent
		return above != nil && (above.isItem && above.parent.is("webhooks") || p.parent.schema.id == "MatchResources.namespaceSelector")
	}
	return false
}

// splitAppended divides the live items of a set into the release's own, and those that a controller has appended.
//
// Such a list has one manager: whoever changed it last. If that is us, the items that we never applied are there
// because an earlier merge kept them, or because admission added them to our write.
func (m *merger) splitAppended(p *place) (own, appended []any) {
	if !p.isSetOfItems() {
		return nil, nil
	}
	live, same := list(p.live), p.schema.item().same
	known := slices.Clone(list(p.desired))
	intact := false // live still has all of a version that we applied, so the other items are not edits of our items
	for _, version := range p.applied {
		known = append(known, list(version)...)
		intact = intact || !slices.ContainsFunc(list(version), func(sent any) bool {
			return !slices.ContainsFunc(live, func(item any) bool { return same(sent, item) })
		})
	}
	for _, item := range live {
		if slices.ContainsFunc(known, func(sent any) bool { return same(sent, item) }) {
			own = append(own, item)
		} else {
			appended = append(appended, item)
		}
	}
	if len(appended) == 0 || !intact {
		return nil, nil
	}
	if by := m.outsider(p); by.isPerson() || by.name == "" && !by.onlyUs {
		return nil, nil
	}
	return own, appended
}

// mergeBeside merges the release's own items of a set as one value, and leaves the appended ones after them.
func (m *merger) mergeBeside(p *place, own, appended []any) (any, bool) {
	m.foreign++
	if slices.EqualFunc(list(p.desired), own, p.schema.item().same) {
		if p.desired != nil {
			m.substitute(p, p.live)
		}
		return m.keep(p, RuleAppended, "a controller appended to it")
	}
	merged := slices.Concat(list(p.schema.withoutNulls(p.desired)), appended)
	m.substitute(p, merged)
	outcome := *p
	outcome.desired = merged
	m.record(&outcome, Field{Action: Change, Rule: RuleAppended, Cause: "chart changed; keeps what a controller appended"})
	return merged, true
}
