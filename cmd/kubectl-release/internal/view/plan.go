package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/release"
)

// Layout holds the options for printing a Report.
type Layout struct {
	Style Style
	// Columns is the width of the terminal. With none, rows aim for 100 and sentences are not broken.
	Columns int
	// ContextLines is the number of unchanged lines around each change in a long value.
	ContextLines int
	// Whole keeps a long plan from being shortened.
	Whole bool

	short  bool // for a deploy's log
	detail detail
}

func (l Layout) columns() int { return cmp.Or(l.Columns, 100) }

// Print writes the plan for people: each field with its values and its cause, each workload with its consequence.
func (r *Report) Print(w io.Writer, l Layout) error { return writeLines(w, r.lines(l)) }

// shortReport is the plan as a deploy shows it, which is safe to publish.
func shortReport(p *release.Plan) *Report {
	return NewReport(p, ReportOptions{publishable: true})
}

func (r *Report) lines(l Layout) []string {
	sections := withBlocks(r.sections(l.Whole), l.ContextLines)
	lines, cut := fitted(func(d detail) []string {
		l.detail = d
		if l.short {
			l.detail.fields = maxFieldsInLog
		}
		lines := fold([]string{l.Style.Bold(Line(r.Title))}, l.Columns)
		for _, s := range sections {
			lines = append(lines, l.sectionLines(s)...)
		}
		return lines
	}, func(lines []string) bool { return l.Whole || l.short || len(lines) <= maxPlanLines })
	for _, hooks := range r.hookSentences() {
		lines = append(lines, fold([]string{"» " + Line(hooks)}, l.Columns)...)
	}
	lines = append(lines, l.noticeLines(r.Notices...)...)
	if remark := r.shortened(l, cut); remark != "" && !l.short {
		lines = append(lines, fold([]string{l.Style.Dim(remark)}, l.Columns)...)
	}
	return append(lines, fold([]string{l.Style.Bold(Line(r.summary()))}, l.Columns)...)
}

// shortened says how to see what a layout leaves out, if it does.
func (r *Report) shortened(l Layout, cut bool) string {
	switch {
	case cut:
		return howToSeeAll
	case r.created() > fewCreated && !l.Whole:
		return "For the text of new objects, use diff with --only KIND/NAME or -o unified."
	}
	return ""
}

// hookSentences lists the hooks of each event in the order in which they run. Among many, the accounts and
// roles that only serve a Job are just counted.
func (r *Report) hookSentences() []string {
	var sentences []string
	for hooks := r.Hooks; len(hooks) > 0; {
		event, n := hooks[0].Event, 0
		for n < len(hooks) && hooks[n].Event == event {
			n++
		}
		var names []string
		for _, h := range hooks[:n] {
			if n < manyAlike || chart.RunsPods(h.Kind) {
				names = append(names, h.Kind+"/"+cmp.Or(h.Name, "(generated name)"))
			}
		}
		if others := n - len(names); others == n {
			names = []string{plural(n, "object")}
		} else if others > 0 {
			names = append(names, "and "+plural(others, "other object"))
		}
		sentences, hooks = append(sentences, event+" hooks: "+strings.Join(names, ", ")), hooks[n:]
	}
	return sentences
}

func (l Layout) noticeLines(notices ...string) []string {
	var lines []string
	for _, notice := range notices {
		lines = append(lines, l.Style.Yellow("Note: ")+strings.ReplaceAll(Text(notice), "\n", "\n  "))
	}
	return fold(lines, l.Columns)
}

// memberLines says which objects a section stands for. Only what is deleted is always named in full.
func (l Layout) memberLines(s section, members string) []string {
	room := l.columns() - len(fieldIndent)
	lines := Wrap(Line(members), room)
	if s.Action != plan.Delete && (l.short || l.detail.lines < 0 && s.Rollout == nil) && len(lines) > 1 {
		lines = []string{firstNames(strings.Split(Line(members), ", "), room)}
	}
	for i, line := range lines {
		lines[i] = fieldIndent + l.Style.Dim(line)
	}
	return lines
}

// firstNames gives as many whole names as fit, and counts the others.
func firstNames(names []string, columns int) string {
	shown, used := 1, Width(names[0])+len(", "+words.More(len(names)))
	for shown < len(names) && used+Width(", "+names[shown]) <= columns {
		used += Width(", " + names[shown])
		shown++
	}
	return strings.Join(words.Shorten(names, shown), ", ")
}

const (
	fieldIndent = "    "
	valueIndent = "        "
)

func (l Layout) sectionLines(s section) []string {
	l.detail = l.detail.of(s)
	name, members := s.heading()
	m := objectMark(s.Action)
	lines := []string{m.paint(l.Style, m.symbol) + " " + l.Style.Bold(Line(name))}
	if consequence := Line(s.Consequence); Width(lines[0]+columnGap+consequence) > l.columns() && consequence != "" {
		lines = append(lines, fold([]string{fieldIndent + consequence}, l.Columns)...)
	} else if consequence != "" {
		lines[0] += columnGap + consequence
	}
	lines = append(lines, l.memberLines(s, members)...)
	lines = append(lines, l.fieldLines(s.Fields)...)
	lines = append(lines, l.diffLines(valueIndent, l.schemaLines(s.Schema, l.columns()-len(valueIndent)))...)
	lines = append(lines, l.diffLines(fieldIndent, l.manifestLines(s.Manifest))...)
	var remarks []string
	for _, note := range s.Notes {
		remarks = append(remarks, fieldIndent+l.Style.Yellow(Line(note)))
	}
	if s.Problem != "" {
		remarks = append(remarks, fieldIndent+l.Style.Red("✗ ")+strings.ReplaceAll(Text(s.Problem), "\n", "\n"+fieldIndent+"  "))
	}
	return append(lines, fold(remarks, l.Columns)...)
}

// manifestLines gives the start of a new object, without what its heading has said.
func (l Layout) manifestLines(manifest any) []diffLine {
	const most = 60
	if manifest == nil {
		return nil
	}
	body := without(manifest, "apiVersion", "kind", "metadata")
	if metadata := without(without(manifest)["metadata"], "name", "namespace"); len(metadata) > 0 {
		body["metadata"] = metadata
	}
	if len(body) == 0 {
		return nil
	}
	lines := lineDiff(nil, body, 0)
	if l.detail.lines != 0 {
		return l.detail.cutBlock(lines)
	}
	if len(lines) > most+1 && !l.Whole {
		lines = append(lines[:most], diffLine{'@', fmt.Sprintf("%d more lines, which diff -o unified shows", len(lines)-most)})
	}
	return lines
}

// fieldLines gives each field a row. Values that do not fit in it follow as a line diff.
func (l Layout) fieldLines(fields []fieldReport) []string {
	fields, more := l.detail.cutFields(fields)
	rows, blocks := make([][]string, len(fields)), make([][]diffLine, len(fields))
	for i, f := range fields {
		m := fieldMark(f.Action)
		path, cause := fieldIndent+m.paint(l.Style, m.symbol)+" "+Line(f.shortPath()), l.Style.Dim(Line(f.Cause))
		if f.Action == merge.Revert {
			cause = l.Style.Yellow(Line(f.Cause))
		}
		values, inline := f.inline()
		tooWide := Width(path+values+cause)+2*len(columnGap) > l.columns() && Width(values) > 24
		if inLog := l.short && l.Columns == 0; !inline || tooWide && !inLog {
			values, blocks[i] = "", l.detail.cutBlock(f.block(l.ContextLines))
		}
		if l.detail.lines < 0 && len(blocks[i]) == 1 && blocks[i][0].mark == '@' { // a remark fits in the row
			values, blocks[i] = l.Style.Cyan(blocks[i][0].text), nil
		}
		rows[i] = []string{path, values, cause}
	}
	var lines []string
	for i, row := range l.align(rows) {
		lines = append(append(lines, splitLines(row)...), l.diffLines(valueIndent, blocks[i])...)
	}
	if more != "" {
		lines = append(lines, fieldIndent+l.Style.Dim(more))
	}
	return lines
}

// align sets rows of path, values and cause in columns, as far as the width allows.
func (l Layout) align(rows [][]string) []string {
	tooWide := func(line string) bool { return Width(line) > l.columns() }
	pathWidth, valuesWidth := columnWidth(rows, 0), columnWidth(rows, 1)
	lines := make([]string, len(rows))
	for i, row := range rows {
		start := Pad(row[0], pathWidth)
		if valuesWidth > 0 || row[1] != "" {
			start = Pad(start+columnGap+row[1], pathWidth+len(columnGap)+valuesWidth)
		}
		lines[i] = strings.TrimRight(start+columnGap+row[2], " ")
	}
	if !slices.ContainsFunc(lines, tooWide) {
		return lines
	}
	for i, row := range rows {
		lines[i] = joinPresent(columnGap, slices.Clone(row)...)
		if tooWide(lines[i]) && l.Columns > 0 {
			lines[i] = joinPresent("\n", joinPresent(columnGap, row[0], row[1]), strings.Join(fold([]string{valueIndent + row[2]}, l.Columns), "\n"))
		}
	}
	return lines
}

// columnWidth ignores cells that are much wider than the narrowest, so that each cause stays near its field.
func columnWidth(rows [][]string, column int) int {
	const maxPadding = 20
	widths := make([]int, len(rows))
	for i, row := range rows {
		widths[i] = Width(row[column])
	}
	slices.Sort(widths)
	width := 0
	for _, each := range widths {
		if each <= widths[0]+maxPadding {
			width = each
		}
	}
	return width
}

// inline gives a field's values on one line, if they can be.
func (f fieldReport) inline() (string, bool) {
	if f.text != nil {
		return f.text.inline, f.text.isInline
	}
	var texts []string
	for _, value := range []any{f.Before, f.After} {
		if value != nil {
			text, ok := inlineText(value)
			if !ok {
				return "", false
			}
			texts = append(texts, text)
		}
	}
	if f.Action == merge.Revert && len(texts) == 1 { // its mark does not say which of the two it is
		if texts = append(texts, "(none)"); f.Before == nil {
			slices.Reverse(texts)
		}
	}
	return strings.Join(texts, " → "), true
}

// block gives a field's values as a line diff. It returns nothing for a kept field, to save space.
func (f fieldReport) block(context int) []diffLine {
	if f.text != nil {
		return f.text.block
	}
	if !f.changes() || f.Before == nil && f.After == nil {
		return nil
	}
	return lineDiff(f.Before, f.After, context)
}

func (l Layout) diffLines(indent string, diff []diffLine) []string {
	lines := make([]string, len(diff))
	for i, line := range diff {
		lines[i] = indent + l.Style.diffLine(line.mark, line.String())
	}
	return lines
}

func (line diffLine) String() string {
	if line.mark == '@' {
		return "@@ " + line.text + " @@"
	}
	return string(line.mark) + " " + line.text
}

func (s Style) diffLine(mark byte, text string) string {
	switch mark {
	case '+':
		return s.Green(text)
	case '-':
		return s.Red(text)
	case '~':
		return s.Yellow(text)
	case '@':
		return s.Cyan(text)
	}
	return text
}
