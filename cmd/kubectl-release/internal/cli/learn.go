package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"example.com/kubectl-release/cmd/kubectl-release/internal/teach"
	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
)

func learnCommand(a *app) *cobra.Command {
	var export string
	cmd := &cobra.Command{
		Use:   "learn [LESSON]",
		Short: "Take a short lesson on how apply and rollouts work",
		Long: `List the lessons, or start one by its name or number. A lesson runs this plugin on a few small files, and needs
no cluster. It ends with the kubectl commands to repeat it on a cluster. On a terminal, it shows one screen at a
time, and waits while you predict a result.`,
		Example: `  kubectl release learn
  kubectl release learn inputs
  kubectl release learn lists --export ./lists`,
		Args: argsBetween(0, 1),
		ValidArgsFunction: completeArgs(func(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
			lessons, _ := teach.Lessons() // completion has no way to report an error
			for _, lesson := range lessons {
				names = append(names, lesson.Name+"\t"+lesson.Title)
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			lessons, err := teach.Lessons()
			switch {
			case err != nil:
				return err
			case len(args) == 0 && export != "":
				return errors.New("name the lesson to export\n'kubectl release learn' lists them")
			case len(args) == 0:
				return view.Lessons(a.Out, a.style(a.Out), lessons)
			}
			i := slices.IndexFunc(lessons, func(l teach.Lesson) bool { return l.Name == args[0] || l.Number == args[0] })
			switch {
			case i < 0:
				return fmt.Errorf("there is no lesson %q\n'kubectl release learn' lists them", args[0])
			case export != "":
				if err = lessons[i].Export(export); err == nil {
					_, err = fmt.Fprintf(a.Out, "Wrote the lesson's files to %s. Its kubectl commands are in %s.\n", view.Line(export), teach.ScriptFile)
				}
				return err
			case i+1 < len(lessons):
				return a.teach(cmd.Context(), lessons[i], lessons[i+1].Name)
			}
			return a.teach(cmd.Context(), lessons[i], "")
		},
	}
	cmd.Flags().StringVar(&export, "export", "", "write the lesson's files to this new `folder`, instead of showing the lesson")
	_ = cmd.MarkFlagDirname("export")
	return cmd
}

// teach shows a lesson. Its commands run in a scratch copy of its files, just as the reader would run them.
func (a *app) teach(ctx context.Context, lesson teach.Lesson, next string) error {
	dir, err := os.MkdirTemp("", "kubectl-release-lesson-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if before, err := os.Getwd(); err == nil {
		defer func() { _ = os.Chdir(before) }()
	}
	if err := errors.Join(lesson.Export(dir), os.Chdir(dir)); err != nil {
		return err
	}
	err = view.Lesson(a.lessonPager(ctx), a.layout(a.Out), lesson, next, func(command string) (string, error) {
		return a.runLessonCommand(ctx, command)
	})
	if errors.Is(err, errLessonQuit) {
		return nil
	}
	return err
}

var errLessonQuit = errors.New("the learner has left the lesson")

// lessonPager waits for the learner only if both stdin and stdout are a terminal.
func (a *app) lessonPager(ctx context.Context) *view.Pager {
	pager := &view.Pager{Out: a.Out, Rows: math.MaxInt}
	screen, isFile := fileOf(a.Out)
	if !isFile || !isTerminal(a.Out) || !isTerminal(a.In) {
		return pager
	}
	if _, rows, _ := term.GetSize(int(screen.Fd())); rows > 0 {
		pager.Rows = rows
	}
	answers := bufio.NewReader(a.In)
	pager.Wait = func(prompt string) error {
		if answer, ok := a.readAnswer(ctx, answers, a.style(a.ErrOut).Dim(prompt+" To quit, type q and press Enter.")+" "); !ok || answer == "q" {
			return errLessonQuit
		}
		return nil
	}
	return pager
}

// runLessonCommand supports `cat FILE` and `kubectl release ARGUMENTS [> FILE]`.
func (a *app) runLessonCommand(ctx context.Context, command string) (string, error) {
	if file, ok := strings.CutPrefix(command, "cat "); ok {
		content, err := os.ReadFile(file)
		return string(content), err
	}
	command, file, redirected := strings.Cut(command, " > ")
	color := "--color=never"
	if a.style(a.Out).Color && !redirected {
		color = "--color=always"
	}
	var output strings.Builder
	root := NewCommand(genericiooptions.IOStreams{In: a.In, Out: &output, ErrOut: a.ErrOut})
	root.SetArgs(append(strings.Fields(strings.TrimPrefix(command, "kubectl release ")), color))
	err := root.ExecuteContext(ctx)
	if exit, ok := errors.AsType[*exitError](err); err != nil && (!ok || exit.code != 1 || output.Len() == 0) { // diff exits with 1 if it finds a difference
		return "", fmt.Errorf("%s: %w", command, err)
	}
	if redirected {
		return "", os.WriteFile(file, []byte(output.String()), 0o600)
	}
	return output.String(), nil
}
