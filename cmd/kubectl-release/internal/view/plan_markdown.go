package view

import (
	"io"
	"strings"

	"example.com/kubectl-release/internal/words"
)

// maxCommentSize is GitHub's limit in characters. We count bytes, which is safe: a character is at least one byte.
const maxCommentSize = 65536

// Markdown writes the plan for a comment on a pull request, and shortens it until it fits in one.
func (r *Report) Markdown(w io.Writer, l Layout) error {
	const room = maxCommentSize - 500 // for the remarks at the end
	sections := withBlocks(r.sections(l.Whole), l.ContextLines)
	blocks, cut := fitted(func(d detail) []string {
		l.detail = d
		return r.markdownBlocks(sections, l)
	}, func(blocks []string) bool { return blocksThatFit(blocks, room) == len(blocks) })
	if n := blocksThatFit(blocks, room); n < len(blocks) {
		cut = true
		blocks = append(blocks[:n], "**The rest does not fit in a comment: "+plural(len(blocks)-n, "more item")+".**")
	}
	if remark := r.shortened(l, cut); remark != "" {
		blocks = append(blocks, markdownText(remark))
	}
	return writeLines(w, []string{strings.Join(blocks, "\n\n")})
}

func blocksThatFit(blocks []string, room int) int {
	for i, block := range blocks {
		room -= len(block) + len("\n\n")
		if room < 0 {
			return i
		}
	}
	return len(blocks)
}

// markdownBlocks returns parts that each stand by themselves, the most important first.
func (r *Report) markdownBlocks(sections []section, l Layout) []string {
	blocks := []string{"### " + markdownText(r.Title), "**" + markdownText(r.summary()) + "**"}
	notices := r.Notices
	if l.detail.lines < 0 {
		notices = words.Shorten(notices, l.detail.fields)
	}
	for _, notice := range notices {
		blocks = append(blocks, "> **Note:** "+markdownText(notice))
	}
	for _, s := range sections {
		blocks = append(blocks, l.markdownSection(s))
	}
	for _, hooks := range r.hookSentences() {
		blocks = append(blocks, markdownText(capitalize(hooks)))
	}
	return blocks
}

func (l Layout) markdownSection(s section) string {
	l.detail = l.detail.of(s)
	name, members := s.heading()
	lines := []string{"#### " + markdownText(capitalize(string(s.Action))+" "+name)}
	paragraph := func(lead, text string) {
		if text != "" {
			lines = append(lines, "", lead+markdownText(text))
		}
	}
	paragraph("", capitalize(s.Consequence))
	if l.detail.lines < 0 {
		members = firstNames(strings.Split(members, ", "), 200*l.detail.fields)
	}
	paragraph("Objects: ", members)
	for _, note := range s.Notes {
		paragraph("> **Note:** ", note)
	}
	paragraph("> **Refused:** ", s.Problem)
	diff := l.manifestLines(s.Manifest)
	fields, more := l.detail.cutFields(s.Fields)
	for _, f := range fields {
		diff = append(diff, diffLine{'@', fieldMark(f.Action).symbol + " " + Line(f.shortPath()+": "+f.Cause)})
		if value, inline := f.inline(); !f.changes() && inline && value != "" {
			diff = append(diff, diffLine{' ', Clip(value, longLine)})
		}
		diff = append(diff, l.detail.cutBlock(f.block(l.ContextLines))...)
	}
	if more != "" {
		diff = append(diff, diffLine{'@', more})
	}
	diff = append(diff, l.schemaLines(s.Schema, Layout{}.columns())...)
	return strings.Join(append(lines, fenced(Layout{}.diffLines("", diff))...), "\n")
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
			out.WriteString("<!-- -->") // a backslash would not prevent a mention or a mail link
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
