// Package cli turns arguments into one call of a library package, and hands the result to a view.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
)

const exitInterrupted = 130

// exitError ends the program with a code of its own. With no error in it, nothing is printed.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return fmt.Sprintf("exit code %d", e.code)
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// errorCodeAnnotation marks a command that, like kubectl diff, exits with 2 on any error, because 1 is a result.
const errorCodeAnnotation = "errors-exit-2"

// Run runs the plugin and returns its exit code. The first of args is the program's name.
func Run(args []string, streams genericiooptions.IOStreams) int {
	ctx, stop := untilSignal()
	defer stop()

	a := newApp(streams)
	a.program = args[0]
	root := newRoot(a)
	a.route(root, args[1:])
	cmd, err := root.ExecuteContextC(ctx)
	a.sendResultEvent(ctx, cmd, err)
	err = cmp.Or(err, a.flush())
	if err == nil || isClosedPipe(err) {
		return 0
	}
	code := 1
	if cmd.Annotations[errorCodeAnnotation] != "" {
		code = 2
	}
	if exit, ok := errors.AsType[*exitError](err); ok {
		if code = exit.code; exit.err == nil {
			return code
		}
	}
	if ctx.Err() != nil {
		code = exitInterrupted
	}
	_, _ = fmt.Fprintln(streams.ErrOut, "Error:", view.Text(a.secrets.Text(withAdvice(err))))
	return code
}

// untilSignal returns a context that the first signal ends, which lets a deploy record its failure. A second Ctrl-C
// or SIGTERM kills at once. A second SIGHUP does not, because a closed terminal may send it twice.
func untilSignal() (context.Context, context.CancelFunc) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signals = append(signals, syscall.SIGHUP)
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

// ignoreSIGPIPE keeps a command that changes the cluster running after its output pipe is closed, as in
// 'upgrade 2>&1 | head'. By default, the next write would kill the command in the middle of a deploy.
func ignoreSIGPIPE() { signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) }

// isClosedPipe is true of a failed write to our own output, and false of a broken connection.
func isClosedPipe(err error) bool {
	write, ok := errors.AsType[*fs.PathError](err)
	return ok && errors.Is(write, syscall.EPIPE)
}

// NewCommand returns the whole command tree.
func NewCommand(streams genericiooptions.IOStreams) *cobra.Command {
	a := newApp(streams)
	root := newRoot(a)
	addHelmDiff(a, root)
	return root
}

func newRoot(a *app) *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-release",
		Short: "Deploy Helm charts and manifests, see why each field changes, and watch the rollout",
		Long: `Deploy Helm charts and plain manifests. Every deploy shows which fields change and why, shows the
progress of each rollout, and is rolled back if it fails. Helm and this plugin can manage the same releases.`,
		Example: `  kubectl release install web ./chart -f prod.yaml
  kubectl release diff web ./chart --set image.tag=1.5
  kubectl release upgrade web ./chart --set image.tag=1.5`,
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl release"},
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetIn(a.In)
	root.SetOut(a.Out)
	root.SetErr(a.ErrOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, cmd.CommandPath())
	})
	a.addFlags(root)
	_ = root.RegisterFlagCompletionFunc("namespace", a.completeNamespaces)

	addGroup(root, "Deploy:", installCommand(a), upgradeCommand(a), rollbackCommand(a), uninstallCommand(a), restartCommand(a), testCommand(a))
	addGroup(root, "Inspect releases:", listCommand(a), historyCommand(a), statusCommand(a), getCommand(a))
	addGroup(root, "Preview:", diffCommand(a), driftCommand(a), simulateCommand(a))
	addGroup(root, "Learn how apply works:", explainCommand(a), lastAppliedCommand(a), learnCommand(a))
	addGroup(root, "Work on charts:", templateCommand(a), lintCommand(a), showCommand(a), createCommand(a))
	addGroup(root, "Find and publish charts:", repoCommand(a), searchCommand(a), pullCommand(a), dependencyCommand(a),
		packageCommand(a), verifyCommand(a), pushCommand(a), registryCommand(a))
	addGroup(root, "Use in place of Helm:", asHelmCommand(a), pluginCommand(a), secretsCommand(a))
	root.AddCommand(versionCommand(a), envCommand(a), completionCommand(a))
	return root
}

// route sets root's arguments. It adds helm-diff and the plugins only when needed, so that other commands start faster.
func (a *app) route(root *cobra.Command, args []string) {
	root.SetArgs(args)
	if a.isHelm() {
		renameToHelm(root)
	}
	switch cmd, _, _ := root.Find(args); {
	case cmd == root: // help, completion or a plugin
		addHelmDiff(a, root)
		a.addPluginCommands(root)
	case cmd.Name() == "diff":
		chooseDiffForm(addHelmDiff(a, root), args)
	}
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// withSubcommands makes parent a command that only holds others. By default, cobra would answer a mistyped
// subcommand with help and exit code 0.
func withSubcommands(parent *cobra.Command, children ...*cobra.Command) *cobra.Command {
	parent.AddCommand(children...)
	parent.DisableFlagsInUseLine = true
	parent.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, child := range children {
			names = append(names, child.Name())
		}
		return fmt.Errorf("unknown command %q for '%s'\nUse one of: %s", args[0], cmd.CommandPath(), strings.Join(names, ", "))
	}
	return parent
}
