package view

import (
	"io"
	"path"
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Unified writes a unified diff of each object's YAML as it is and as it will be, for tools that read patches.
func (r *Report) Unified(w io.Writer, l Layout) error {
	var lines []string
	for _, o := range r.Objects {
		before, after := o.versions()
		name := Line(path.Join(o.Namespace, o.Kind, o.Name))
		from, to := "a/"+name, "b/"+name
		if before == nil {
			from = "/dev/null"
		}
		if after == nil {
			to = "/dev/null"
		}
		old := yamlText(before)
		diff, err := udiff.ToUnified(from, to, old, udiff.Lines(old, yamlText(after)), l.ContextLines)
		if err != nil {
			return err
		}
		for line := range strings.Lines(diff) {
			lines = append(lines, l.Style.diffLine(line[0], Text(strings.TrimSuffix(line, "\n"))))
		}
	}
	return writeLines(w, lines)
}

// PrintRemarks writes what a unified diff has no place for: the notices and the summary.
func (r *Report) PrintRemarks(w io.Writer, l Layout) error {
	return writeLines(w, append(l.noticeLines(r.Notices...), Line(r.summary())))
}
