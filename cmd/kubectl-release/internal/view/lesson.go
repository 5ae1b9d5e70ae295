package view

import (
	"io"
	"slices"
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

// Pager shows a lesson a screen at a time. With no Wait, it prints all of it at once.
type Pager struct {
	Out io.Writer
	// Rows is the height of the terminal.
	Rows int
	// Wait shows a prompt, and returns when the learner wants to go on. An error ends the lesson.
	Wait func(prompt string) error

	used int // rows since the last wait
}

// show keeps lines together if they fit on one screen.
func (p *Pager) show(lines ...string) error {
	room := max(p.Rows-2, 1)
	for page := range slices.Chunk(lines, room) {
		if p.used > 0 && p.used+len(page) > room {
			if err := p.pause("Press Enter for more."); err != nil {
				return err
			}
		}
		p.used += len(page)
		if err := writeLines(p.Out, page); err != nil {
			return err
		}
	}
	return nil
}

func (p *Pager) pause(prompt string) error {
	if p.used = 0; p.Wait == nil {
		return nil
	}
	return p.Wait(prompt)
}

// Lesson prints a lesson. run returns what one of its commands prints; next names the lesson after it, if any.
func Lesson(pager *Pager, l Layout, lesson teach.Lesson, next string, run func(command string) (string, error)) error {
	if err := pager.show(l.Style.Bold("Lesson "+lesson.Number+": "+lesson.Title), ""); err != nil {
		return err
	}
	for _, part := range lesson.Parts {
		if err := l.lessonPart(pager, part, run); err != nil {
			return err
		}
	}
	lines := []string{l.Style.Bold("On a cluster"), ""}
	lines = append(lines, l.paragraph("'kubectl release learn "+lesson.Name+" --export DIR' writes the files. Run these commands "+
		"in that folder, in an empty namespace. A line that starts with #> shows part of the output.")...)
	lines = append(append(lines, ""), indented(lesson.Script)...)
	if next != "" {
		lines = append(lines, "", "Next: kubectl release learn "+next)
	}
	return pager.show(lines...)
}

func (l Layout) lessonPart(pager *Pager, part teach.Part, run func(command string) (string, error)) error {
	switch {
	case part.Text != "":
		return pager.show(append(l.paragraph(part.Text), "")...)
	case part.Question != "":
		if err := pager.show(append(l.paragraph("Predict: "+part.Question), "")...); err != nil {
			return err
		}
		return pager.pause("Decide on your answer, then press Enter to see the result.")
	}
	output, err := run(part.Command)
	if err != nil {
		return err
	}
	lines := []string{explainIndent + l.Style.Green("$ "+part.Command)}
	if output != "" {
		lines = append(append(lines, indented(output)...), "")
	}
	return pager.show(lines...)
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
