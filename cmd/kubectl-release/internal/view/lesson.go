package view

import (
	"io"
	"strings"

	"example.com/kubectl-release/cmd/kubectl-release/internal/teach"
)

// proseColumns is the width of a lesson's paragraphs, where the terminal is at least as wide.
const proseColumns = 88

// Lessons lists the lessons.
func Lessons(w io.Writer, s Style, lessons []teach.Lesson) error {
	var rows [][]string
	for _, lesson := range lessons {
		rows = append(rows, []string{lesson.Number, s.Bold(lesson.Name), lesson.Title})
	}
	return writeLines(w, append(Columns(rows), "", "Start with 'kubectl release learn "+lessons[0].Name+"'. No lesson needs a cluster."))
}

// Lesson prints a lesson. run returns what one of its commands prints; next names the lesson after it, if any.
func Lesson(w io.Writer, l Layout, lesson teach.Lesson, next string, run func(command string) (string, error)) error {
	lines := []string{l.Style.Bold("Lesson " + lesson.Number + ": " + lesson.Title), ""}
	for _, part := range lesson.Parts {
		if part.Command == "" {
			lines = append(append(lines, l.paragraph(part.Text)...), "")
			continue
		}
		output, err := run(part.Command)
		if err != nil {
			return err
		}
		lines = append(lines, explainIndent+l.Style.Green("$ "+part.Command))
		if output != "" {
			lines = append(append(lines, indented(output)...), "")
		}
	}
	lines = append(lines, l.Style.Bold("On a cluster"), "")
	lines = append(lines, l.paragraph("'kubectl release learn "+lesson.Name+" --export DIR' writes the files. Run these commands "+
		"among them, in a namespace of your own. A line that starts with #> is part of what you will see.")...)
	lines = append(append(lines, ""), indented(lesson.Script)...)
	if next != "" {
		lines = append(lines, "", "Next: kubectl release learn "+next)
	}
	return writeLines(w, lines)
}

// paragraph wraps prose, and leaves an indented block as it is.
func (l Layout) paragraph(text string) []string {
	if strings.HasPrefix(text, " ") {
		return strings.Split(text, "\n")
	}
	return Wrap(text, min(proseColumns, l.columns()))
}

func indented(text string) []string {
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i, line := range lines {
		if line != "" {
			lines[i] = explainIndent + line
		}
	}
	return lines
}
