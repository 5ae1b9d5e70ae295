package cli

import (
	"context"
	"errors"

	"github.com/spf13/pflag"

	"example.com/kubectl-release/pkg/chart"
)

// sourceFlags say where a chart comes from.
type sourceFlags struct{}

func (f *sourceFlags) addFlags(flags *pflag.FlagSet) {}

// load reads the chart that ref names.
func (f *sourceFlags) load(_ context.Context, a *app, ref string) (*chart.Chart, error) {
	if ref == "-" {
		return chart.LoadStream("stdin", a.In)
	}
	return chart.Load(ref)
}

// fetch downloads a values file.
func (f *sourceFlags) fetch(context.Context, *app, string) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
