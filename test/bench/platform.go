package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/kubectl-release/test/sandbox/tools"
)

// platformCharts can be installed side by side with their defaults.
var platformCharts = []string{
	"argo-argo-cd", "bitnami-kafka", "bitnami-keycloak", "bitnami-postgresql", "bitnami-redis", "bitnami-wordpress",
	"grafana-grafana", "nats-nats", "podinfo-podinfo", "prom-alertmanager", "prom-prometheus", "k8s-ingress-nginx",
}

// helmfile times the real helmfile, with each program as its helm.
func (b *bench) helmfile(ctx context.Context) error {
	helmfile, err := tools.Path(ctx, "helmfile")
	if err != nil {
		return err
	}
	const first, again = "first", "with no change"
	all, err := b.inTurns(b.withPeers(b.helm), distant, func(p program, r route) ([]sample, error) {
		namespace, err := b.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		dir := filepath.Join(b.dir, namespace)
		if err := writePlatform(dir, namespace, p.path); err != nil {
			return nil, err
		}
		p.path = helmfile
		args := []string{"--file", filepath.Join(dir, "helmfile.yaml"), "--helm-binary", filepath.Join(dir, "helm")}
		sync := slices.Concat(args, []string{"sync", "--concurrency", "4", "--skip-deps"})
		samples, err := b.timeAll(ctx, p, r, job{work: first, args: sync}, job{work: again, args: sync})
		if err == nil {
			_, err = b.time(ctx, p, loopback, job{args: slices.Concat(args, []string{"destroy", "--skip-charts"})})
		}
		if err != nil {
			return nil, err
		}
		return samples, b.deleteCRDs(ctx)
	})
	if err != nil {
		return err
	}
	var rows [][]string
	for i, work := range []string{first, again} {
		ours, helm := all[b.ours.name][work], all[b.helm.name][work]
		speedUp := divide(work, helm.wall, ours.wall)
		rows = append(rows, []string{work, seconds(ours), seconds(helm), speedUp.String(), sideBySide(requests, ours, helm), sideBySide(runs, ours, helm)})
		b.ratioTarget("`helmfile sync`, "+work, []ratio{speedUp}, 0, []float64{4, 10}[i])
	}
	printTable(fmt.Sprintf("`helmfile sync` of %d charts, four at a time, at 30 ms, with `--no-hooks --wait=false`", len(platformCharts)),
		[]string{"Sync", "Plugin", "Helm", "Ratio", "Requests", "Runs"}, rows)
	return nil
}

func writePlatform(dir, namespace, helm string) error {
	var text strings.Builder
	text.WriteString("helmDefaults: {syncArgs: [--no-hooks, --wait=false]}\nreleases:\n")
	for i, name := range platformCharts {
		path, err := findChart(name)
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "  - {name: r%d, namespace: %s, chart: %q}\n", i, namespace, path)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := os.Symlink(helm, filepath.Join(dir, "helm")); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "helmfile.yaml"), []byte(text.String()), 0o600)
}

// defaults times deploys with no flag, which wait for their pods, beside Helm's with --wait.
func (b *bench) defaults(ctx context.Context) error {
	c, err := exampleChart()
	if err != nil {
		return err
	}
	c.change = "image.tag=next"
	all, err := b.inTurns(b.withPeers(b.helm), distant, func(p program, r route) ([]sample, error) {
		namespace, err := b.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		flags := []string{"--namespace", namespace}
		if p == b.helm {
			flags = append(flags, "--wait")
		}
		return b.timeAll(ctx, p, r,
			job{work: install, args: slices.Concat(c.args("install", false), flags)},
			job{work: upgrade, args: slices.Concat(c.args("upgrade", true), flags)})
	})
	if err != nil {
		return err
	}
	var rows [][]string
	for _, work := range []string{install, upgrade} {
		ours, helm := all[b.ours.name][work], all[b.helm.name][work]
		rows = append(rows, []string{work, seconds(ours), seconds(helm), b.speedUp(work+" with default flags", ours, helm).String(), sideBySide(runs, ours, helm)})
	}
	printTable("Default flags beside `helm --wait`, at 30 ms", []string{"Work", "Plugin", "Helm", "Ratio", "Runs"}, rows)
	return nil
}
