package cli

import (
	"context"
	"fmt"
	"strings"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/release"
)

// checkOne is status --check for a release or an object.
func (f *statusFlags) checkOne(ctx context.Context, a *app, in *release.Inspector, name string) (err error) {
	check, isObject := in.Health, strings.Contains(name, "/")
	if isObject {
		check = in.ObjectHealth
	}
	if f.follow && isObject {
		_, err = in.WatchObject(ctx, name, f.watchOptions())
	} else if f.follow {
		_, err = in.Watch(ctx, name, f.watchOptions())
	}
	if err != nil {
		return f.watchFailed(ctx, a, err)
	}
	f.display.Settle()
	health, err := check(ctx, name)
	if err != nil {
		return err
	}
	if err := printAs(a.Out, f.format, health, func() error { return view.Health(a.Out, a.layout(a.Out), health) }); err != nil {
		return err
	}
	return requireHealthy(health)
}

// healthTable is status with no name. Under --check, the evidence follows the table.
func (f *statusFlags) healthTable(ctx context.Context, a *app, in *release.Inspector) error {
	all, err := in.HealthOfAll(ctx, f.check)
	if err != nil {
		return err
	}
	err = printAs(a.Out, f.format, all, func() error {
		err := view.HealthTable(a.Out, a.style(a.Out), all)
		for _, health := range all {
			if f.check && !health.Healthy && err == nil {
				printLine(a.Out, "")
				err = view.Health(a.Out, a.layout(a.Out), health)
			}
		}
		return err
	})
	if err != nil || !f.check {
		return err
	}
	return requireHealthy(all...)
}

func requireHealthy(all ...*release.Health) error {
	var names []string
	for _, health := range all {
		if !health.Healthy {
			names = append(names, health.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	return fmt.Errorf("not healthy: %s", words.Some(names))
}
