package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"example.com/kubectl-release/cmd/kubectl-release/internal/teach"
	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
)

func learnCommand(a *app) *cobra.Command {
	var export string
	cmd := &cobra.Command{
		Use:   "learn [LESSON]",
		Short: "Take a short lesson on how apply and rollouts work",
		Long: `List the lessons, or take one by its name or number. Each runs this program's own commands on a few small
files, with no cluster, and ends with the kubectl commands that repeat it on one.`,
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
	cmd.Flags().StringVar(&export, "export", "", "write the lesson's files to this new `folder`, in place of showing it")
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
	return view.Lesson(a.Out, a.layout(a.Out), lesson, next, func(command string) (string, error) {
		return a.runLessonCommand(ctx, command)
	})
}

// runLessonCommand knows `cat FILE` and `kubectl release ARGUMENTS [> FILE]`.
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
	if err := root.ExecuteContext(ctx); err != nil {
		return "", fmt.Errorf("%s: %w", command, err)
	}
	if redirected {
		return "", os.WriteFile(file, []byte(output.String()), 0o600)
	}
	return output.String(), nil
}
