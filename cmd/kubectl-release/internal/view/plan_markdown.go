package view

import (
	"io"
	"strings"
)

// Markdown writes the plan for a comment on a pull request.
func (r *Report) Markdown(w io.Writer, l Layout) error {
	lines := []string{"### " + markdownText(r.Title), "", "**" + markdownText(r.summary()) + "**"}
	paragraph := func(lead, text string) {
		if text != "" {
			lines = append(lines, "", lead+markdownText(text))
		}
	}
	for _, notice := range r.Notices {
		paragraph("> **Note:** ", notice)
	}
	for _, s := range r.sections() {
		name, members := s.heading()
		paragraph("#### ", capitalize(string(s.Action))+" "+name)
		paragraph("", capitalize(s.Consequence))
		paragraph("Objects: ", members)
		for _, note := range s.Notes {
			paragraph("> **Note:** ", note)
		}
		paragraph("> **Refused:** ", s.Problem)
		diff := manifestLines(s.Manifest)
		for _, f := range s.Fields {
			diff = append(diff, diffLine{'@', fieldMark(f.Action).symbol + " " + Line(f.shortPath()+": "+f.Cause)})
			if value, inline := f.inline(); !f.changes() && inline && value != "" {
				diff = append(diff, diffLine{' ', Clip(value, longLine)})
			}
			diff = append(diff, f.block(l.ContextLines)...)
		}
		lines = append(lines, fenced(Layout{}.diffLines("", diff))...)
	}
	for _, hooks := range r.hookSentences() {
		paragraph("", capitalize(hooks))
	}
	return writeLines(w, lines)
}

// fenced sets a diff in a code block whose fence is longer than any run of backticks in it.
func fenced(lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	text, longest := strings.Join(lines, "\n"), 2
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return []string{"", fence + "diff", text, fence}
}

// markdownText makes text one line in which nothing is markup or a link.
func markdownText(text string) string {
	var out strings.Builder
	text = Line(strings.Join(strings.Fields(text), " "))
	for i, r := range text {
		startsMarkup := i == 0 && strings.ContainsRune("-+=", r) ||
			strings.ContainsRune(".)", r) && (strings.HasSuffix(text[:i], "www") || strings.TrimLeft(text[:i], "0123456789") == "") ||
			r == ':' && !strings.HasPrefix(text[i:], ": ")
		if startsMarkup || strings.ContainsRune("\\`*_[]<>#|~&$", r) {
			out.WriteByte('\\')
		}
		if out.WriteRune(r); r == '@' {
			out.WriteString("<!-- -->") // no backslash keeps it from becoming a mention or a mail link
		}
	}
	return out.String()
}

// capitalize starts one of our own phrases as a sentence.
func capitalize(phrase string) string {
	if phrase == "" || phrase[0] < 'a' || phrase[0] > 'z' {
		return phrase
	}
	return strings.ToUpper(phrase[:1]) + phrase[1:]
}
