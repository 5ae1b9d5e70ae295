package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	charts "example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/test/sandbox/tools"
)

// template renders every public chart.
func (b *bench) template(ctx context.Context) error {
	publicCharts, err := tools.PublicCharts()
	if err != nil {
		return err
	}
	var rows [][]string
	var ratios []ratio
	for _, public := range publicCharts {
		c, rendered := b.renderable(ctx, public)
		if rendered == nil {
			log.Printf("Helm renders %s with none of its values; it is left out", public.Name)
			continue
		}
		all, err := b.inTurns(b.withPeers(b.helm), offline, func(p program, _ route) ([]sample, error) {
			s, err := b.render(ctx, p, c)
			if got, want := countObjects(s.stdout), countObjects(rendered); err == nil && got != want {
				err = fmt.Errorf("%s renders %d objects of %s, and Helm %d", p.name, got, c.name, want)
			}
			return []sample{s}, err
		})
		if err != nil {
			return err
		}
		ours, helm := all[b.ours.name]["template"], all[b.helm.name]["template"]
		speedUp := b.speedUp("template of "+c.name, ours, helm)
		if generatesKeys(ctx, c) {
			c.name += " (generates RSA keys)"
		} else {
			ratios = append(ratios, ratio{c.name, speedUp.value})
		}
		rows = append(rows, []string{c.name, seconds(ours), seconds(helm), speedUp.String(), sideBySide(megabytes, ours, helm)})
	}
	printTable("`template`", []string{"Chart", "Plugin", "Helm", "Ratio", "MB (plugin / Helm)"}, rows)
	b.ratioTarget("`template`, charts that generate RSA keys aside", ratios, 3, 2)
	return nil
}

// renderable returns the chart with its defaults or, if Helm refuses those, the first values file that it takes.
func (b *bench) renderable(ctx context.Context, public tools.PublicChart) (c chart, rendered []byte) {
	c = chart{name: public.Name, path: public.Path}
	for _, file := range append([]string{""}, public.Values...) {
		if file != "" {
			c.name, c.values = public.Name+" with "+filepath.Base(file), []string{"--values", file}
		}
		if s, err := b.render(ctx, b.helm, c); err == nil {
			return c, s.stdout
		}
	}
	return c, nil
}

// render times template in an empty home, so that nothing can be cached between runs.
func (b *bench) render(ctx context.Context, p program, c chart) (sample, error) {
	p.home = filepath.Join(b.dir, "empty")
	defer func() { _ = os.RemoveAll(p.home) }()
	return b.time(ctx, p, offline, job{work: "template", args: c.args("template", false)})
}

func countObjects(rendered []byte) int { return bytes.Count(rendered, []byte("---\n# Source: ")) }

// generatesKeys marks the charts whose time goes into a search for primes, which takes as long as luck has it. A
// key need not reach the output, so it renders a copy of the chart in which the functions that make one fail.
func generatesKeys(ctx context.Context, c chart) bool {
	loaded, err := charts.Load(c.path)
	if err != nil {
		return false
	}
	disarm := strings.NewReplacer("genCA", "fail", "genPrivateKey", "fail", "genSelfSignedCert", "fail", "genSignedCert", "fail")
	for queue := []*charts.Chart{loaded}; len(queue) > 0; queue = append(queue[1:], queue[0].Subcharts...) {
		for i, file := range queue[0].Templates {
			queue[0].Templates[i].Data = []byte(disarm.Replace(string(file.Data)))
		}
	}
	var user map[string]any
	if len(c.values) > 0 {
		text, _ := os.ReadFile(c.values[1]) // Helm has just read it
		user, _ = values.Parse(c.values[1], text)
	}
	prepared, err := charts.Prepare(loaded, user, charts.PrepareOptions{SkipSchema: true})
	if err == nil {
		_, err = prepared.Render(ctx, charts.RenderOptions{Release: charts.Release{Name: releaseName, Namespace: "default", IsInstall: true}})
	}
	return err != nil
}
