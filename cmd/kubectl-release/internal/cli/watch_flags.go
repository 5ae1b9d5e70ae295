package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
)

// watchFlags are for the commands that follow a rollout outside a deploy.
type watchFlags struct {
	progressFlags
	timeout time.Duration
	settle  *time.Duration
	display *view.Display
}

func (f *watchFlags) addFlags(cmd *cobra.Command) {
	f.progressFlags.addFlags(cmd)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "maximum time to wait (default: no limit while the rollout makes progress)")
	addSettleFlag(cmd, &f.settle)
}

func (f *watchFlags) begin(a *app) error {
	if f.timeout < 0 {
		return fmt.Errorf("--timeout must not be negative, but it is %s", f.timeout)
	}
	f.display = f.start(a)
	return nil
}
