// Package lint checks a chart for faults and for violations of conventions. A chart that passes 'helm lint' and that
// Helm can render passes here too.
package lint

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/redact"
)

// Severity says how much a finding matters.
type Severity int

// The severities, lowest first.
const (
	Info Severity = iota
	Warning
	Error
)

// String returns the word that Helm prints for s.
func (s Severity) String() string { return [...]string{"INFO", "WARNING", "ERROR"}[s] }

// Finding is one remark about a chart.
type Finding struct {
	Severity Severity
	// File is a path inside the chart, or empty if Message names it.
	File    string
	Message string
}

// Options say how the chart is rendered for the check.
type Options struct {
	Values      map[string]any
	Origins     func() values.Origins
	Namespace   string
	KubeVersion chart.KubeVersion
	SkipSchema  bool
	// Redactor, if set, is told of the values and of what the chart renders.
	Redactor *redact.Redactor
}

type linter struct {
	Options
	findings []Finding
	seen     map[Finding]bool
}

func (l *linter) add(severity Severity, file, format string, args ...any) {
	if finding := (Finding{severity, file, fmt.Sprintf(format, args...)}); !l.seen[finding] {
		l.seen[finding] = true
		l.findings = append(l.findings, finding)
	}
}

// Check returns what it finds in a chart or in plain manifests.
func Check(ctx context.Context, c *chart.Chart, opts Options) []Finding {
	l := &linter{Options: opts, seen: map[Finding]bool{}}
	if !c.Plain {
		var err error
		if c, err = c.Unpacked(); err != nil { // as Helm does
			return []Finding{{Severity: Error, Message: err.Error()}}
		}
		l.metadata(c)
		l.layout(c)
	}
	l.render(ctx, c)
	return l.findings
}

func (l *linter) layout(c *chart.Chart) {
	if c.Values == nil {
		l.add(Info, "values.yaml", "file does not exist")
	}
	if len(c.Templates)+len(c.Subcharts) == 0 {
		l.add(Warning, "templates/", "the chart has no templates")
	}
	for _, file := range c.Templates {
		if !slices.Contains([]string{".yaml", ".yml", ".tpl", ".txt"}, path.Ext(file.Name)) {
			l.add(Error, file.Name, "a template's name must end in .yaml, .yml, .tpl or .txt")
		}
	}
	for _, sub := range c.Subcharts {
		if !slices.ContainsFunc(c.Metadata.Dependencies, func(d *chart.Dependency) bool { return d.Name == sub.Name() }) {
			l.add(Error, "Chart.yaml", "charts/ holds %s, which is not declared under dependencies", sub.Name())
		}
	}
	if missing := c.MissingDependencies(); len(missing) > 0 {
		l.add(Warning, "charts/", "dependencies are missing: %s; run 'kubectl release dependency build'", strings.Join(missing, ", "))
	}
}

// renderable returns c without what keeps a valid chart from being installed here and now: being a library,
// dependencies that are not fetched yet, and a kubeVersion.
func renderable(c *chart.Chart) *chart.Chart {
	copied, missing := *c, c.MissingDependencies()
	copied.Metadata = new(*c.Metadata)
	copied.Metadata.Type, copied.Metadata.KubeVersion = "", ""
	copied.Metadata.Dependencies = slices.DeleteFunc(slices.Clone(c.Metadata.Dependencies), func(d *chart.Dependency) bool {
		return slices.Contains(missing, d.Name)
	})
	if c.Metadata.IsLibrary() {
		copied.Templates = slices.DeleteFunc(slices.Clone(c.Templates), func(file chart.File) bool {
			return !strings.HasPrefix(path.Base(file.Name), "_")
		})
	}
	return &copied
}

func (l *linter) render(ctx context.Context, c *chart.Chart) {
	prepared, err := chart.Prepare(renderable(c), l.Values, chart.PrepareOptions{SkipSchema: l.SkipSchema, Origins: l.Origins, Redactor: l.Redactor})
	if err != nil {
		l.add(Error, "", "%v", err)
		return
	}
	for _, document := range prepared.CRDs() {
		l.crd(document)
	}
	rendered, err := prepared.Render(ctx, chart.RenderOptions{
		Release:      chart.Release{Name: "test-release", Namespace: l.Namespace, Revision: 1, IsInstall: true},
		Capabilities: chart.Capabilities{KubeVersion: l.KubeVersion},
		OnRefusal: func(message string) {
			l.add(Info, "templates/", "an install with these values would be refused: %s", strings.TrimSpace(message))
		},
	})
	if broken, ok := errors.AsType[*chart.DocumentError](err); ok {
		l.add(Error, inChart(broken.Source), "%v", err)
		return
	} else if err != nil {
		l.add(Error, "templates/", "%v", err)
		return
	}
	for _, warning := range rendered.Warnings {
		l.add(Info, "", "%s", warning)
	}
	documents := rendered.Documents
	for _, hook := range rendered.Hooks {
		documents = append(documents, hook.Document)
	}
	for _, document := range documents {
		if !strings.HasPrefix(inChart(document.Source), "charts/") {
			l.objects(document)
		}
	}
}

// inChart drops the chart's name from the front of a document's source.
func inChart(source string) string {
	_, file, _ := strings.Cut(source, "/")
	return file
}
