package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"example.com/kubectl-release/test/sandbox/tools"
)

// program is one of those that are compared.
type program struct {
	name, path string
	home       string // its caches last from run to run, as a user's do
}

type bench struct {
	options
	*cluster
	ours, helm, kubectl program

	dir       string
	stopwatch string
	targets   [][]string
	// releases counts those that manyReleases has installed.
	releases int
	// mostMemory is the highest ratio of the plugin's peak memory to Helm's so far.
	mostMemory ratio
}

func newBench(ctx context.Context, o options) (*bench, error) {
	b := &bench{options: o, ours: program{name: "plugin"}, helm: program{name: "helm"}, kubectl: program{name: "kubectl"}}
	var errs [3]error
	b.helm.path, errs[0] = tools.Path(ctx, "helm")
	b.kubectl.path, errs[1] = tools.Path(ctx, "kubectl")
	b.stopwatch, errs[2] = tools.Build(ctx, "test/bench/stopwatch")
	err := errors.Join(errs[:]...)
	if err != nil {
		return nil, err
	}
	if b.dir, err = os.MkdirTemp("", "bench-"); err != nil {
		return nil, err
	}
	for _, p := range []*program{&b.ours, &b.helm, &b.kubectl} {
		p.home = filepath.Join(b.dir, p.name)
	}
	// Each program is timed as a fresh copy. A file that was written or read in another way can be cached in
	// huge pages, which all count as resident when one byte is read.
	b.ours.path = o.plugin
	for _, p := range []*program{&b.ours, &b.helm, &b.kubectl} {
		installed := filepath.Join(b.dir, p.name+"-program")
		if out, err := exec.CommandContext(ctx, "cp", p.path, installed).CombinedOutput(); err != nil {
			return nil, errors.Join(fmt.Errorf("copy %s: %w: %s", p.name, err, out), os.RemoveAll(b.dir))
		}
		p.path = installed
	}
	if b.cluster, err = startCluster(ctx); err != nil {
		return nil, errors.Join(err, os.RemoveAll(b.dir))
	}
	return b, nil
}

func (b *bench) close() {
	b.stop()
	_ = os.RemoveAll(b.dir)
}

// withPeers returns the plugin, and those of the peers that -peers names.
func (b *bench) withPeers(peers ...program) []program {
	return append([]program{b.ours}, slices.DeleteFunc(peers, func(p program) bool { return !slices.Contains(b.peers, p.name) })...)
}

func (b *bench) printMethod(ctx context.Context) error {
	helm, err := exec.CommandContext(ctx, b.helm.path, "version", "--template", "{{.Version}}").Output()
	if err != nil {
		return err
	}
	server, err := b.client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	fmt.Printf("Helm %s, Kubernetes %s, %s/%s with %d cores that the control plane shares.\n", helm, server, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Printf("Times are medians of whole processes, run in turns: %d times each, or fewer once a program has used %s on a case.\n", b.runs, b.budget)
	fmt.Println("Memory is the peak resident size. Requests are counted in a run of their own.")
	return nil
}

// chart is a chart to deploy, and the one value that its upgrade changes.
type chart struct {
	name, path string
	values     []string
	change     string
}

// args returns the arguments of a command that deploys or renders the chart.
func (c chart) args(command string, changed bool) []string {
	args := slices.Concat([]string{command, releaseName, c.path}, c.values)
	if changed {
		args = append(args, "--set", c.change)
	}
	return args
}

// parseCharts reads a list such as -charts takes.
func parseCharts(list string) ([]chart, error) {
	var charts []chart
	for _, item := range split(list) {
		name, change, ok := strings.Cut(item, ":")
		if !ok {
			return nil, fmt.Errorf("%q lacks the value to change, as in %s:replicas=2", item, item)
		}
		path, err := findChart(name)
		if err != nil {
			return nil, err
		}
		charts = append(charts, chart{name: name, path: path, change: change})
	}
	if len(charts) == 0 {
		return nil, errors.New("-charts names no chart")
	}
	return charts, nil
}

func findChart(name string) (string, error) {
	if strings.Contains(name, "/") {
		return filepath.Abs(name)
	}
	charts, err := tools.PublicCharts()
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(charts, func(c tools.PublicChart) bool { return c.Name == name })
	if i < 0 {
		return "", fmt.Errorf("no public chart is named %q; write a path with a slash", name)
	}
	return charts[i].Path, nil
}
