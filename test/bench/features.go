package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"example.com/kubectl-release/test/sandbox/tools"
)

const (
	causes     = "`diff` of a tag in each service, with causes"
	savePlan   = "`diff --out`"
	deployPlan = "`upgrade --plan`"
	redaction  = "`diff -o unified` of a password in each service"
	onServer   = "`upgrade --server-side=true`"
	stages     = "`upgrade --ordered`, a stage for each service"
	statusAll  = "`status -A`"
	driftAll   = "`drift -A`"
)

// features times the work that Helm has no command for.
func (b *bench) features(ctx context.Context) error {
	return b.tenTimes(ctx, "Features", []growthCase{
		{"releases", 20, loopback, []string{statusAll, driftAll}, b.manyReleases},
		{"services of 3 objects", 20, loopback, []string{causes, redaction, savePlan, deployPlan, onServer, stages}, b.manyServices},
	})
}

func servicesChart() (string, error) {
	root, err := tools.Root()
	return filepath.Join(root, "test", "bench", "testdata", "services"), err
}

// serviceValues gives each service a wave of its own, and a tag and a password that change with their versions.
func serviceValues(count, tagVersion, passwordVersion int) map[string]any {
	services := map[string]any{}
	for n := range count {
		services[fmt.Sprint("service-", n)] = map[string]any{
			"wave": n, "tag": fmt.Sprintf("%d.%d", tagVersion, n), "password": fmt.Sprintf("password-%d-of-%d", passwordVersion, n),
		}
	}
	return map[string]any{"services": services}
}

// servicesArgs writes a values file, and returns the arguments that name the chart and that file.
func (b *bench) servicesArgs(count, tagVersion, passwordVersion int) ([]string, error) {
	path, err := servicesChart()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(b.dir, fmt.Sprintf("services-%d-%d-%d.json", count, tagVersion, passwordVersion))
	text, _ := json.MarshalIndent(serviceValues(count, tagVersion, passwordVersion), "", "  ") // it holds only texts and numbers
	return []string{path, "--values", file}, os.WriteFile(file, text, 0o600)
}

func (b *bench) manyServices(ctx context.Context, count int) (turn, error) {
	var versions [4][]string
	for i, v := range [][2]int{{1, 1}, {2, 1}, {1, 2}, {3, 1}} {
		var err error
		if versions[i], err = b.servicesArgs(count, v[0], v[1]); err != nil {
			return nil, err
		}
	}
	first, newTags, newPasswords, newerTags := versions[0], versions[1], versions[2], versions[3]
	saved := filepath.Join(b.dir, "plan.json")
	return func(p program, r route) ([]sample, error) {
		namespace, err := b.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		args := func(command string, chart []string, flags ...string) []string {
			return slices.Concat([]string{command, releaseName, "--namespace", namespace}, chart, flags)
		}
		return b.timeAll(ctx, p, r,
			job{work: install, args: args("install", first)},
			job{work: causes, args: args("diff", newTags), code: 1},
			job{work: redaction, args: args("diff", newPasswords, "-o", "unified"), code: 1},
			job{work: savePlan, args: args("diff", newTags, "--out", saved), code: 1},
			job{work: deployPlan, args: args("upgrade", newTags, "--plan", saved)},
			job{work: stages, args: args("upgrade", newerTags, "--ordered")},
			job{work: onServer, args: args("upgrade", first, "--server-side=true")},
			job{work: uninstall, args: args("uninstall", nil)})
	}, nil
}

// manyReleases adds releases of one service, ten to a namespace, until the cluster has count of them.
func (b *bench) manyReleases(ctx context.Context, count int) (turn, error) {
	chart, err := b.servicesArgs(1, 1, 1)
	if err != nil {
		return nil, err
	}
	for ; b.releases < count; b.releases += 10 {
		namespace, err := b.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		if err := fill(0, 10, func(n int) error {
			return b.runUntimed(ctx, slices.Concat([]string{"install", fmt.Sprint("release-", n), "--namespace", namespace}, chart))
		}); err != nil {
			return nil, err
		}
	}
	return func(p program, r route) ([]sample, error) {
		return b.timeAll(ctx, p, r, job{work: statusAll, args: []string{"status", "-A"}}, job{work: driftAll, args: []string{"drift", "-A"}})
	}, nil
}
