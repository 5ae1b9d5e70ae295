package cli

import (
	"errors"
	"time"

	"github.com/spf13/cobra"
)

// addSettleFlag adds --settle. Its value stays nil unless it is given, since the default depends on the workload.
func addSettleFlag(cmd *cobra.Command, into **time.Duration) {
	cmd.Flags().Var(settleValue{into}, "settle",
		"how long each workload's first new pod must keep running before the rollout counts as successful; 0 turns this check off (default: 10s, for workloads with no readiness or startup probe)")
}

type settleValue struct{ into **time.Duration }

func (settleValue) Type() string { return "duration" }

func (v settleValue) String() string {
	if *v.into == nil {
		return ""
	}
	return (*v.into).String()
}

func (v settleValue) Set(text string) error {
	settle, err := time.ParseDuration(text)
	if err != nil {
		return err
	}
	if settle < 0 {
		return errors.New("it cannot be negative")
	}
	*v.into = &settle
	return nil
}
