package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/release"
	"example.com/kubectl-release/pkg/rollout"
)

func simulateCommand(a *app) *cobra.Command {
	var simulation rollout.Simulation
	var format string
	var delay time.Duration
	cmd := &cobra.Command{
		Use:   "simulate",
		Short: "Step through a rolling update, with no cluster",
		Long: `Show each step of a Deployment's rolling update, with no cluster.

The controller keeps the pods between two limits. The ceiling, replicas + maxSurge, is the maximum number of pods.
The floor, replicas - maxUnavailable, is the minimum number of available pods.

On a terminal, the steps are animated like a real deploy. Elsewhere, each step is one line.`,
		Example: `  kubectl release simulate --replicas 8 --max-surge 25% --max-unavailable 25%
  kubectl release simulate --replicas 4 --max-surge 0 --max-unavailable 1 --fail
  kubectl release simulate --replicas 10 -o html > rollout.html`,
		Args:              argsBetween(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			events, err := rollout.Simulate(simulation)
			switch {
			case err != nil:
				return err
			case delay < 0:
				return errors.New("--delay cannot be negative")
			case format != "text" && cmd.Flags().Changed("delay"):
				return errors.New("--delay works only with -o text; leave it out for -o " + format)
			case format == "html":
				return view.SimulationPage(a.Out, events)
			case format == "json":
				return view.JSON(a.Out, events)
			case !cmd.Flags().Changed("delay") && canRedraw(a.Out):
				delay = min(defaultStepDelay, maxPlayTime/time.Duration(len(events)))
			}
			return a.play(cmd.Context(), events, delay)
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&simulation.Replicas, "replicas", 8, "number of replicas")
	flags.StringVar(&simulation.MaxSurge, "max-surge", "25%", "maxSurge: how many pods may exist above the replicas, as a number or a percentage")
	flags.StringVar(&simulation.MaxUnavailable, "max-unavailable", "25%", "maxUnavailable: how many pods may be unavailable, as a number or a percentage")
	flags.BoolVar(&simulation.Fail, "fail", false, "simulate new pods that never become available, and the rollback that follows")
	flags.DurationVar(&delay, "delay", 0, "pause after each step; 0s prints every step as a line (default: up to 1s on a terminal)")
	addChoiceFlag(cmd, &format, "output", "o", "output format", "text", "json", "html")
	return cmd
}

const (
	defaultStepDelay = time.Second
	maxPlayTime      = 30 * time.Second
)

// play feeds simulated events to the display of a real deploy.
func (a *app) play(ctx context.Context, events []rollout.Event, delay time.Duration) error {
	opts := view.DisplayOptions{Style: a.style(a.Out), Simulated: true}
	if delay > 0 && canRedraw(a.Out) {
		opts.Size = func() view.Size { return terminalSize(a.Out) }
	}
	display := view.NewDisplay(a.Out, opts)
	defer display.Settle()
	for i, e := range events {
		if display.Rollout(e); i == len(events)-1 {
			break
		}
		if e.State == rollout.Failed {
			display.Release(release.Event{Type: release.EventUndo, Message: "Undoing: back to the old pod template, within the same limits"})
		}
		if err := kube.Sleep(ctx, delay); err != nil {
			return &exitError{code: exitInterrupted}
		}
	}
	return nil
}
