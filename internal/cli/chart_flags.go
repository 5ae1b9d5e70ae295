package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
)

type valueFlags struct{}

func (f *valueFlags) addFlags(cmd *cobra.Command) {}

func (f *valueFlags) read(ctx context.Context, a *app, fetch func(context.Context, *app, string) ([]byte, error)) (*values.User, error) {
	return nil, errors.ErrUnsupported
}

type renderFlags struct{ skipSchema bool }

func (f *renderFlags) addFlags(cmd *cobra.Command) {}

func (f *renderFlags) options(a *app) (chart.RenderOptions, error) { return chart.RenderOptions{}, nil }

type nameFlags struct{}

func (f *nameFlags) addFlags(cmd *cobra.Command) {}

func (f *nameFlags) nameAndChart(args []string) (name, ref string, err error) {
	return "", "", errors.ErrUnsupported
}
