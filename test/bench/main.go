// Command bench times whole processes of the plugin beside Helm and kubectl, on a sandbox of its own, and prints
// Markdown tables. The last table holds the results against their targets.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/klog/v2"
)

type group struct {
	name string
	run  func(*bench, context.Context) error
}

var groups = []group{
	{"template", (*bench).template},
	{"loopback", func(b *bench, ctx context.Context) error { return b.deploy(ctx, loopback) }},
	{"distant", func(b *bench, ctx context.Context) error { return b.deploy(ctx, distant) }},
	{"inspect", (*bench).inspect},
	{"preview", (*bench).preview},
	{"rollout", (*bench).rollout},
	{"defaults", (*bench).defaults},
	{"helmfile", (*bench).helmfile},
	{"features", (*bench).features},
	{"growth", (*bench).growth},
}

type options struct {
	only   []string
	charts string
	plugin string
	peers  []string
	runs   int
	budget time.Duration
	trace  bool
	// kubectlUpTo exists because kubectl spends minutes of CPU time on upgrades of hundreds of objects.
	kubectlUpTo int
}

func main() {
	log.SetFlags(0)
	klog.SetLogger(klog.Logger{}) // the stand-in's clients would complain when the server stops
	o, err := parseFlags()
	if err == nil {
		err = run(o)
	}
	if err != nil {
		log.Fatal("Error: ", err)
	}
}

func parseFlags() (options, error) {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	var o options
	only := flag.String("only", strings.Join(names[:len(names)-2], ","), "the groups to run; there are also features and growth, which take several minutes more")
	peers := flag.String("peers", "helm,kubectl", "whom to time beside the plugin; may be empty")
	flag.StringVar(&o.charts, "charts", "podinfo-podinfo:ui.message=two,argo-argo-cd:server.replicas=2,wide:tag=2",
		"the charts to deploy, each as CHART:VALUE, where CHART is a path or a public chart's name, and the upgrade sets VALUE")
	flag.StringVar(&o.plugin, "plugin", "bin/kubectl-release", "the plugin to time")
	flag.IntVar(&o.runs, "runs", 5, "how often to run each case")
	flag.DurationVar(&o.budget, "budget", 10*time.Second, "a program that has used this much time on a case runs it no more")
	flag.IntVar(&o.kubectlUpTo, "kubectl-up-to", 100, "time kubectl only on charts of at most this many objects")
	flag.BoolVar(&o.trace, "trace", false, "print each of the plugin's counted requests on stderr")
	flag.Parse()
	o.only, o.peers = split(*only), split(*peers)
	if o.runs < 1 || flag.NArg() > 0 {
		return o, errors.New("give only flags, and at least one run; see -help")
	}
	return o, errors.Join(among(o.only, names), among(o.peers, []string{"helm", "kubectl"}))
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func among(chosen, known []string) error {
	for _, name := range chosen {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b, err := newBench(ctx, o)
	if err != nil {
		return err
	}
	defer b.close()
	if err := b.printMethod(ctx); err != nil {
		return err
	}
	var failures []error
	for _, g := range groups {
		if slices.Contains(o.only, g.name) && ctx.Err() == nil {
			start := time.Now()
			if err := g.run(b, ctx); err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", g.name, err))
			}
			log.Printf("%s took %s", g.name, time.Since(start).Round(time.Second))
		}
	}
	b.printTargets()
	return errors.Join(failures...)
}
