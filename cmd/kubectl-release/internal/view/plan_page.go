package view

import (
	_ "embed" // for the style sheet
	"io"
	"strings"
)

//go:embed plan_page.css
var planCSS string

// Page writes the plan as one web page.
func (r *Report) Page(w io.Writer, l Layout) error {
	var body []HTML
	for _, notice := range r.Notices {
		body = append(body, El("p.notice", capitalize(notice)))
	}
	sections := r.sections(true)
	for _, s := range sections {
		body = append(body, sectionCard(s, l.ContextLines))
	}
	for _, hooks := range r.hookSentences() {
		body = append(body, El("p.card", capitalize(hooks)))
	}
	if len(sections) > 0 {
		body = append(body, El("p.legend.dim", El("span.add", "+"), " added ", El("span.change", "~"), " changed ",
			El("span.revert", "!"), " outside edit reverted ", El("span.remove", "-"), " removed ", El("span.keep", "="), " kept"))
	}
	return Page{Title: r.Title, Subtitle: r.summary(), Body: body, CSS: planCSS}.Write(w)
}

func sectionCard(s section, context int) HTML {
	name, members := s.heading()
	parts := []HTML{El("h2", El("span.badge."+objectMark(s.Action).class, s.Action), " ", name)}
	paragraph := func(tag, text string) {
		if text != "" {
			parts = append(parts, El(tag, text))
		}
	}
	paragraph("p", capitalize(s.Consequence))
	paragraph("p.dim", members)
	if members == "" {
		paragraph("p.dim.source", s.Source)
	}
	for _, note := range s.Notes {
		paragraph("p.notice", capitalize(note))
	}
	paragraph("p.notice.problem", s.Problem)
	if len(s.Fields) > 0 {
		rows := []HTML{El("tr", El("th", "Field"), El("th", "Value"), El("th", "Cause"))}
		for _, f := range s.Fields {
			rows = append(rows, fieldRow(f, context))
		}
		parts = append(parts, El("table", rows))
	}
	if s.Schema != nil {
		whole := Layout{Whole: true}
		parts = append(parts, El("pre", strings.Join(whole.diffLines("", whole.schemaLines(s.Schema, whole.columns())), "\n")))
	}
	if s.Manifest != nil {
		parts = append(parts, El("details", El("summary", "Manifest"), El("pre", yamlText(s.Manifest))))
	}
	return El("section.card", parts)
}

func fieldRow(f fieldReport, context int) HTML {
	m := fieldMark(f.Action)
	var lines []HTML
	for _, line := range f.block(context) {
		lines = append(lines, El("div."+map[byte]string{'-': "removed", '+': "added", ' ': "same", '@': "dim"}[line.mark], line))
	}
	if value, _ := f.inline(); !f.changes() {
		lines = append(lines, El("div.same", diffLine{' ', Clip(value, longLine)}))
	}
	return El("tr",
		El("td", El("code", Attr{"title", f.Path}, El("b."+m.class, m.symbol), " ", f.shortPath())),
		El("td.value", lines),
		El("td."+m.class, f.Cause))
}
