package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/validation"
	"sigs.k8s.io/yaml"
)

const (
	install   = "install"
	upgrade   = "upgrade of one value"
	unchanged = "unchanged upgrade"
	rollback  = "rollback"
	uninstall = "uninstall"

	// large is the number of objects from which a change has a higher target.
	large = 50
)

var operations = []string{install, upgrade, unchanged, rollback, uninstall}

// lifeCycle returns the five operations, which the plugin and Helm spell alike.
func lifeCycle(c chart, namespace string) []job {
	flags := []string{"--namespace", namespace, "--no-hooks", "--wait=false"}
	return []job{
		{work: install, args: slices.Concat(c.args("install", false), flags)},
		{work: upgrade, args: slices.Concat(c.args("upgrade", true), flags)},
		{work: unchanged, args: slices.Concat(c.args("upgrade", true), flags)},
		{work: rollback, args: slices.Concat([]string{"rollback", releaseName, "1"}, flags)},
		{work: uninstall, args: slices.Concat([]string{"uninstall", releaseName}, flags)},
	}
}

// pipedLifeCycle returns arguments for a shell. kubectl keeps no history, so it has no rollback.
func (b *bench) pipedLifeCycle(c chart, namespace string, serverSide bool) []job {
	pipe := func(work, verb string, changed bool) job {
		script := fmt.Sprintf(`helm=$1 kubectl=$2; shift 2; "$helm" "$@" | "$kubectl" %s --namespace %s --filename -`, verb, namespace)
		return job{work: work, args: slices.Concat([]string{"-c", script, "sh", b.helm.path, b.kubectl.path},
			c.args("template", changed), []string{"--namespace", namespace, "--no-hooks", "--include-crds"})}
	}
	apply := fmt.Sprintf("apply --server-side=%t", serverSide)
	return []job{pipe(install, apply, false), pipe(upgrade, apply, true), pipe(unchanged, apply, true), pipe(uninstall, "delete --wait=false", true)}
}

// deploy times the five operations of each chart.
func (b *bench) deploy(ctx context.Context, r route) error {
	charts, err := parseCharts(b.charts)
	if err != nil {
		return err
	}
	var rows [][]string
	var ratios, largeRatios []ratio
	var slowestWide time.Duration
	for _, c := range charts {
		rendered, err := b.time(ctx, b.helm, offline, job{args: append(c.args("template", false), "--no-hooks", "--include-crds")})
		if err != nil {
			return err
		}
		objects, serverSide := countObjects(rendered.stdout), outgrowsAnnotation(rendered.stdout)
		log.Printf("%s on %s", c.name, r)
		programs := b.withPeers(b.helm, b.kubectl)
		if objects > b.kubectlUpTo {
			programs = b.withPeers(b.helm)
		}
		all, err := b.inTurns(programs, r, b.lifeCycleTurn(ctx, c, serverSide))
		if err != nil {
			return err
		}
		for _, work := range operations {
			ours, helm, kubectl := all[b.ours.name][work], all[b.helm.name][work], all[b.kubectl.name][work]
			speedUp := b.speedUp(work+" of "+c.name, ours, helm)
			ratios = append(ratios, speedUp)
			if objects >= large && work != install && work != uninstall {
				largeRatios = append(largeRatios, speedUp)
				if c.name == "wide" {
					slowestWide = max(slowestWide, ours.wall)
				}
			}
			piped := seconds(kubectl)
			if serverSide && kubectl.runs > 0 {
				piped += " †"
			}
			rows = append(rows, []string{fmt.Sprintf("%s (%d)", c.name, objects), work, seconds(ours), seconds(helm), speedUp.String(), piped,
				sideBySide(megabytes, ours, helm, kubectl), sideBySide(requests, ours, helm, kubectl), sideBySide(runs, ours, helm, kubectl)})
		}
	}
	printTable("The five operations: "+string(r), []string{"Chart (objects)", "Work", "Plugin", "Helm", "Ratio", "kubectl", "MB", "Requests", "Runs"}, rows)
	fmt.Println("\nAll run with `--no-hooks --wait=false`. kubectl is `helm template | kubectl apply`, or `delete`; at † with `--server-side`,")
	fmt.Printf("since an object is too large for its annotation. It is timed on up to %d objects.\n", b.kubectlUpTo)
	fmt.Println("The last three columns are plugin / Helm / kubectl.")
	b.deployTargets(r, ratios, largeRatios, slowestWide)
	return nil
}

func (b *bench) deployTargets(r route, ratios, largeRatios []ratio, slowestWide time.Duration) {
	const largeChanges = "Upgrades and rollback of 50 or more objects"
	if r == loopback {
		b.ratioTarget("The five operations on loopback", ratios, 8, 2.5)
		b.ratioTarget(largeChanges+" on loopback", largeRatios, 0, 4)
		return
	}
	b.ratioTarget("The five operations at 30 ms", ratios, 14, 2.3)
	b.ratioTarget(largeChanges+" at 30 ms", largeRatios, 0, 15)
	if slowestWide > 0 {
		b.target("Upgrades and rollback of wide at 30 ms", "under 1 s", fmt.Sprintf("at most %.2f s", slowestWide.Seconds()), slowestWide < time.Second)
	}
}

// lifeCycleTurn takes the chart through its life in a fresh namespace.
func (b *bench) lifeCycleTurn(ctx context.Context, c chart, serverSide bool) turn {
	return func(p program, r route) ([]sample, error) {
		namespace, err := b.newNamespace(ctx)
		if err != nil {
			return nil, err
		}
		jobs := lifeCycle(c, namespace)
		if p == b.kubectl {
			p.path, jobs = "/bin/sh", b.pipedLifeCycle(c, namespace, serverSide)
		}
		samples, err := b.timeAll(ctx, p, r, jobs...)
		if err != nil {
			return nil, err
		}
		return samples, b.deleteCRDs(ctx)
	}
}

// outgrowsAnnotation says whether kubectl could not keep one of the objects in its last-applied annotation.
func outgrowsAnnotation(rendered []byte) bool {
	return slices.ContainsFunc(bytes.Split(rendered, []byte("\n---\n")), func(document []byte) bool {
		asJSON, _ := yaml.YAMLToJSON(document)
		return len(asJSON) > validation.TotalAnnotationSizeLimitB
	})
}
