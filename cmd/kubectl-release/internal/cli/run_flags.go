package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/release"
)

// runFlags say how a plan is carried out. Every command that changes a release has them.
type runFlags struct {
	progress progressFlags
	opts     release.Options
	wait     string
	dryRun   string
	confirm  bool
	// recreatePods is a Helm flag. It exists only so that the error can explain why it is not supported.
	recreatePods bool
}

var (
	waits = map[string]release.Wait{
		"": release.WaitForNewPods, "true": release.WaitForAll, "watcher": release.WaitForAll, "legacy": release.WaitForAll,
		"false": release.WaitForHooks, "hookOnly": release.WaitForHooks,
	}
	dryRuns = map[string]release.DryRun{
		"none": release.NoDryRun, "false": release.NoDryRun,
		"client": release.DryRunClient, "true": release.DryRunClient, "server": release.DryRunServer,
	}
)

func (f *runFlags) addFlags(cmd *cobra.Command, waitUsage string) {
	flags := cmd.Flags()
	f.progress.addFlags(cmd)
	flags.Var(choice{&f.wait, []string{"true", "false", "watcher", "legacy", "hookOnly"}}, "wait", waitUsage)
	flags.Lookup("wait").NoOptDefVal = "true"
	flags.DurationVar(&f.opts.Timeout, "timeout", 0, "maximum time for each wait; by default, a hook gets 5m, and a rollout fails only when it stops making progress")
	f.dryRun = "none"
	flags.Var(choice{&f.dryRun, []string{"none", "client", "server", "true", "false"}}, "dry-run", "change nothing: client only renders and plans, server also has the cluster check each change")
	flags.Lookup("dry-run").NoOptDefVal = "client"
	flags.BoolVar(&f.opts.Logs, "logs", false, "stream the logs of hooks and new pods")
	flags.BoolVar(&f.confirm, "confirm", false, "show the full plan and ask before the first write")
	flags.BoolVar(&f.opts.ForceUnlock, "force-unlock", false, "unlock a release that Helm left in a pending status")
	flags.StringVar(&f.opts.Description, "description", "", "description of this revision, shown by history")
}

// addRevisionFlags adds what only the commands that record a revision have.
func (f *runFlags) addRevisionFlags(cmd *cobra.Command) {
	f.addFlags(cmd, "true waits for every object; false waits only for hooks; by default, the command waits for the pods that it replaces or adds")
	flags := cmd.Flags()
	addSettleFlag(cmd, &f.opts.Settle)
	flags.BoolVar(&f.opts.WaitForJobs, "wait-for-jobs", false, "wait until the release's Jobs are complete")
	flags.BoolVar(&f.opts.CleanupOnFail, "cleanup-on-fail", false, "if the deploy fails and is not rolled back, delete the objects that it created")
	flags.IntVar(&f.opts.MaxHistory, "history-max", defaultMaxHistory(), "number of revisions to keep; 0 keeps all")
	flags.BoolVar(&f.recreatePods, "recreate-pods", false, "not supported: use restart")
	_ = flags.MarkHidden("recreate-pods")
}

func defaultMaxHistory() int {
	if limit, err := strconv.Atoi(os.Getenv("HELM_MAX_HISTORY")); err == nil {
		return limit
	}
	return 10
}

// start checks the flags, and returns them as options together with the display for the operation's events.
func (f *runFlags) start(ctx context.Context, a *app, change changeFlags) (release.Options, *view.Display, error) {
	opts := f.opts
	switch {
	case f.recreatePods:
		return opts, nil, errors.New("--recreate-pods is not supported: it deletes all pods at once\nRun 'kubectl release restart' afterwards, which replaces them with a rolling update")
	case opts.Timeout < 0 || opts.MaxHistory < 0:
		return opts, nil, errors.New("--timeout and --history-max cannot be negative")
	}
	if opts.Settle != nil && *opts.Settle > 0 && waits[f.wait] == release.WaitForHooks {
		return opts, nil, errors.New("--settle needs the wait for pods, which --wait=" + f.wait + " turns off\nLeave one of them out")
	}
	change.fill(&opts)
	opts.Wait, opts.DryRun = waits[f.wait], dryRuns[f.dryRun]
	ignoreSIGPIPE()
	display := f.progress.start(a)
	if f.confirm {
		opts.KeptFields = true
		answers := bufio.NewReader(a.In) // one for all questions, since it reads ahead
		opts.Confirm = func(plan *release.Plan) error {
			display.Confirming(plan)
			if err := a.printPlan(a.ErrOut, plan, change.showSecrets); err != nil {
				return err
			}
			return a.ask(ctx, answers, fmt.Sprintf("Continue with the %s of %s?", plan.Operation, plan.Name))
		}
	}
	return opts, display, nil
}

// ask returns nil if the user answers yes.
func (a *app) ask(ctx context.Context, in *bufio.Reader, question string) error {
	if answer, _ := a.readAnswer(ctx, in, question+" [y/N] "); answer == "y" || answer == "yes" {
		return nil
	}
	return errors.New("not confirmed")
}

// readAnswer returns a line in lower case, and whether more input can follow.
func (a *app) readAnswer(ctx context.Context, in *bufio.Reader, prompt string) (answer string, open bool) {
	_, _ = fmt.Fprint(a.ErrOut, prompt)
	_ = a.flush()
	var line string
	ended := make(chan error, 1)
	go func() {
		var err error
		line, err = in.ReadString('\n')
		ended <- err
	}()
	select {
	case err := <-ended:
		return strings.ToLower(strings.TrimSpace(line)), err == nil
	case <-ctx.Done():
		return "", false
	}
}
