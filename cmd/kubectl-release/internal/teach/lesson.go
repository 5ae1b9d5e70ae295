package teach

import (
	"embed"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
)

// Each lesson is a folder NUMBER-NAME. Its lesson.txt is a title and paragraphs, and a line of it that starts
// with "$ " is a command whose output is part of the lesson. A paragraph that starts with "? " asks the learner to
// predict the next output. Its cluster.sh repeats the lesson with kubectl.
//
//go:embed lessons
var lessonFiles embed.FS

const (
	textFile = "lesson.txt"
	// ScriptFile holds a lesson's kubectl commands. A line that starts with "#> " is part of what the one above prints.
	ScriptFile = "cluster.sh"
)

// Lesson is one short lesson.
type Lesson struct {
	Number, Name, Title string
	Parts               []Part
	// Script is the text of ScriptFile.
	Script string

	files fs.FS
}

// Part is a paragraph, a question, or a command to run among the lesson's files.
type Part struct{ Text, Question, Command string }

// Lessons returns all lessons, in order.
func Lessons() ([]Lesson, error) {
	folders, err := lessonFiles.ReadDir("lessons")
	if err != nil {
		return nil, err
	}
	lessons := make([]Lesson, len(folders))
	for i, folder := range folders {
		if lessons[i], err = readLesson(folder.Name()); err != nil {
			return nil, err
		}
	}
	// The folders are in the order of their names, in which 10 comes before 2.
	slices.SortStableFunc(lessons, func(a, b Lesson) int { return len(a.Number) - len(b.Number) })
	return lessons, nil
}

func readLesson(folder string) (l Lesson, err error) {
	l.Number, l.Name, _ = strings.Cut(folder, "-")
	if l.files, err = fs.Sub(lessonFiles, "lessons/"+folder); err != nil {
		return l, err
	}
	text, err := fs.ReadFile(l.files, textFile)
	if err != nil {
		return l, err
	}
	paragraphs := strings.Split(strings.TrimSpace(string(text)), "\n\n")
	l.Title = paragraphs[0]
	for _, paragraph := range paragraphs[1:] {
		if question, asks := strings.CutPrefix(paragraph, "? "); asks {
			l.Parts = append(l.Parts, Part{Question: question})
			continue
		}
		if !strings.HasPrefix(paragraph, "$ ") {
			l.Parts = append(l.Parts, Part{Text: paragraph})
			continue
		}
		for line := range strings.SplitSeq(paragraph, "\n") {
			l.Parts = append(l.Parts, Part{Command: strings.TrimPrefix(line, "$ ")})
		}
	}
	script, err := fs.ReadFile(l.files, ScriptFile)
	l.Script = string(script)
	return l, err
}

// Export writes the lesson's files to dir, which must be new or empty.
func (l Lesson) Export(dir string) error {
	if present, _ := os.ReadDir(dir); len(present) > 0 { // CopyFS reports a folder that cannot be used
		return fmt.Errorf("%s is not empty; name a new folder", dir)
	}
	return os.CopyFS(dir, l.files)
}
