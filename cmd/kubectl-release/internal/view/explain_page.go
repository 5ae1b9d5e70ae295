package view

import (
	_ "embed" // for the style sheet
	"io"
	"strings"

	"example.com/kubectl-release/pkg/apply/merge"
)

//go:embed explain_page.css
var explainCSS string

// Page writes the explanation as one web page.
func (e *Explanation) Page(w io.Writer) error {
	body := []HTML{e.ownersCard()}
	for _, notice := range e.Notices {
		body = append(body, El("p.notice", capitalize(notice)))
	}
	for _, o := range e.Objects {
		body = append(body, explanationCard(o))
	}
	if e.Unchanged > 0 {
		body = append(body, El("p.dim", e.unchangedSentence()))
	}
	if len(e.Rules) > 0 {
		body = append(body, rulesCard(e.Rules))
	}
	title := "How " + plural(len(e.Objects), "object") + " are applied"
	if len(e.Objects) == 1 {
		title = "How " + e.Objects[0].String() + " is applied"
	} else if e.live != "" {
		title = e.live
	}
	const subtitle = "Each field is decided from three versions: what was applied last, what is live, and what is desired."
	return Page{Title: title, Subtitle: subtitle, Body: body, CSS: planCSS + explainCSS}.Write(w)
}

func explanationCard(o objectExplanation) HTML {
	parts := []HTML{El("h2", El("span.badge."+objectMark(o.Action).class, o.Action), " ", o.String())}
	paragraph := func(tag, text string) {
		if text != "" {
			parts = append(parts, El(tag, text))
		}
	}
	paragraph("p", capitalize(o.Consequence))
	for _, note := range o.Notes {
		paragraph("p.notice", capitalize(note))
	}
	paragraph("p.notice.problem", o.Problem)
	parts = append(parts, El("h3", "The three versions"), El("p.dim", versionsLegend), versionsTable(o))

	if len(o.Fields) > 0 {
		parts = append(parts, El("h3", "What happens to each field"), El("p.dim", fieldsLegend), threeWayRows(o.Fields))
	}
	if o.Routine > 0 {
		paragraph("p.dim", o.routineSentence())
	}
	parts = append(parts, El("h3", "The request"), El("p", o.Request), patchBlock(o.Patch))
	if o.AnnotationBefore != "" || o.AnnotationAfter != "" || o.AnnotationRemark != "" {
		parts = append(parts, El("h3", "The last-applied annotation"))
		paragraph("p", o.AnnotationRemark)
		parts = append(parts, El("div.columns", textColumn("Before", o.AnnotationBefore), textColumn("After", o.AnnotationAfter)))
	}
	if len(o.Alternatives) > 0 {
		var columns []HTML
		for _, a := range o.Alternatives {
			columns = append(columns, alternativeColumn(a))
		}
		parts = append(parts, El("h3", "What other methods would do"), El("div.columns", columns))
	}
	return El("section.card", parts)
}

const (
	versionsLegend = "Matching lines are in the same row. A row is highlighted where the versions differ."
	fieldsLegend   = "+ added, ~ changed, ! outside edit reverted, - removed, = kept. A " + absentValue + " means that the field is absent."
)

// versionsTable sets the three versions side by side, and marks the lines in which those that exist differ.
func versionsTable(o objectExplanation) HTML {
	const live, lastApplied, desired = 0, 1, 2
	texts := []string{yamlText(o.Live), yamlText(o.LastApplied), yamlText(o.Desired)}
	title := func(name string, column int) HTML {
		if texts[column] == "" {
			name += " (none)"
		}
		return El("th", name)
	}
	rows := []HTML{El("tr", title("Last applied", lastApplied), title("Live", live), title("Desired", desired))}
	for _, lines := range alignLines(texts...) {
		distinct := map[string]bool{}
		for column, line := range lines {
			if texts[column] != "" {
				distinct[line] = true
			}
		}
		row := "tr"
		if len(distinct) > 1 {
			row = "tr.differs"
		}
		rows = append(rows, El(row, El("td", lines[lastApplied]), El("td", lines[live]), El("td", lines[desired])))
	}
	return El("div.version", El("table.versions", rows))
}

func textColumn(title, text string) HTML {
	if text == "" {
		return El("div", El("h4", title), El("pre.dim", "(none)"))
	}
	return El("div", El("h4", title), El("pre.version", strings.TrimSuffix(text, "\n")))
}

func threeWayRows(fields []fieldExplanation) HTML {
	value := func(version string, value any) HTML {
		label := Attr{"data-version", version} // shown on a narrow screen, where the table has no header
		if value == nil {
			return El("td.dim", label, El("code", absentValue))
		}
		if text, oneLine := inlineText(value); oneLine && Width(text) < 60 {
			return El("td", label, El("code", text))
		}
		return El("td", label, El("pre.version", strings.TrimSuffix(blockText(value), "\n")))
	}
	rows := []HTML{El("tr", El("th", "Field"), El("th", "Last applied"), El("th", "Live"), El("th", "Desired"), El("th", "Rule"))}
	for _, f := range fields {
		mark, row := fieldMark(f.Action), "tr"
		if f.Routine() {
			row = "tr.dim"
		}
		rows = append(rows, El(row,
			El("td", El("code", Attr{"title", f.Path}, El("b."+mark.class, mark.symbol), " ", f.ShortPath())),
			value("Last applied", f.Base), value("Live", f.Live), value("Desired", f.Desired),
			El("td", El("a."+mark.class, Attr{"href", "#" + f.Rule}, f.Rule), El("div.dim.cause", f.Cause))))
	}
	return El("table.fields", rows)
}

func patchBlock(patch any) HTML {
	if patch == nil {
		return HTML{}
	}
	var lines []HTML
	for line := range strings.Lines(commentedPatch(patch)) {
		code, comment, found := strings.Cut(line, " # ")
		if lines = append(lines, El("span", code)); found {
			lines = append(lines, El("span.comment", " # "+comment))
		}
	}
	return El("pre", lines)
}

func alternativeColumn(a alternativeExplanation) HTML {
	parts := []HTML{El("h4", a.Name), El("p.dim", capitalize(a.Summary))}
	for _, d := range a.Differences {
		mark := fieldMark(d.action())
		parts = append(parts, El("p", El("code", El("b."+mark.class, mark.symbol), " ", merge.Field{Path: d.Path}.ShortPath()), " ", d.sentence(120)))
	}
	if len(a.Differences) == 0 {
		parts = append(parts, El("p", a.verdict()))
	}
	if a.Patch != nil {
		parts = append(parts, El("details", El("summary", "Its patch"), patchBlock(a.Patch)))
	}
	return El("div", parts)
}

func rulesCard(rules []merge.Rule) HTML {
	var rows []HTML
	for _, rule := range rules {
		var remark HTML
		if rule.Correction {
			remark = El("div.dim.cause", capitalize(correctionRemark))
		}
		rows = append(rows, El("tr", Attr{"id", rule.Name}, El("td", El("code", rule.Name)), El("td", rule.Summary, remark)))
	}
	return El("section.card", El("h2", "Rules"), El("table.rules", rows))
}
