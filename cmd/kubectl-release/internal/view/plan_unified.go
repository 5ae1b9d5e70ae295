package view

import (
	"io"
	"path"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
)

// Unified writes a unified diff of each object's YAML as it is and as it will be, for tools that read patches.
func (r *Report) Unified(w io.Writer, l Layout) error {
	var lines []string
	for _, o := range slices.Concat(r.Objects, r.HookChanges) {
		diff := o.savedDiff
		if o.versions != nil {
			before, after := o.versions()
			diff = o.unified(before, after, l.ContextLines)
		}
		for _, line := range diff {
			lines = append(lines, l.Style.diffLine((line + " ")[0], Text(line)))
		}
	}
	return writeLines(w, lines)
}

func (o objectReport) unified(before, after any, context int) []string {
	name := Line(path.Join(o.Namespace, o.Kind, o.Name))
	diff := difflib.UnifiedDiff{
		A: slices.Collect(strings.Lines(yamlText(before))), FromFile: "a/" + name,
		B: slices.Collect(strings.Lines(yamlText(after))), ToFile: "b/" + name,
		Context: context,
	}
	if before == nil {
		diff.FromFile = "/dev/null"
	}
	if after == nil {
		diff.ToFile = "/dev/null"
	}
	text, _ := difflib.GetUnifiedDiffString(diff) // it writes to memory
	return splitLines(text)
}

// PrintRemarks writes what a unified diff has no place for: the notices and the summary.
func (r *Report) PrintRemarks(w io.Writer, l Layout) error {
	return writeLines(w, append(l.noticeLines(r.Notices...), Line(r.summary())))
}
