package chart

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"example.com/kubectl-release/pkg/chart/internal/common"
	"example.com/kubectl-release/pkg/chart/internal/engine"
)

// Release is what templates see as .Release.
type Release struct {
	Name, Namespace      string
	Revision             int
	IsInstall, IsUpgrade bool
}

// LookupFunc serves the template function lookup. An empty name lists; what is absent is an empty map.
type LookupFunc func(ctx context.Context, apiVersion, kind, namespace, name string) (map[string]any, error)

// RenderOptions hold what a render needs beside the chart and its values.
type RenderOptions struct {
	Release       Release
	Capabilities  Capabilities
	Lookup        LookupFunc
	EnableDNS     bool
	SubchartNotes bool
	PostRender    PostRenderFunc
	// Decoder, if set, keeps the documents that the render has parsed, and lets the render skip those that it already
	// has.
	Decoder *Decoder

	// OnRefusal, if set, takes the messages of fail and required, which then do not end the render.
	OnRefusal func(message string)

	observer engine.Observer
}

// Rendered is the result of a render.
type Rendered struct {
	// Manifest is Documents as Helm stores and prints them.
	Manifest string
	// Documents and Hooks are in the order in which their kinds are installed.
	Documents []Document
	Hooks     []Hook
	// CRDFiles are the files under crds/, of enabled subcharts too, with their paths from the root's name on.
	CRDFiles []File
	Notes    string
	Warnings []string
}

// Render runs the templates. It returns nothing if the values do not meet the schema.
func (p *Prepared) Render(ctx context.Context, opts RenderOptions) (*Rendered, error) {
	opts.Lookup = p.notingSecrets(opts.Lookup)
	rendered, err := p.render(ctx, opts)
	return rendered, p.redactor.Error(err)
}

func (p *Prepared) render(ctx context.Context, opts RenderOptions) (*Rendered, error) {
	collected := newCollector(p.root.chart.Plain, opts.Decoder, p.redactor)
	notes, err := p.produce(ctx, opts, collected.add)
	collected.wait()
	select {
	case <-p.checked:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if err := cmp.Or(p.valuesErr, err); err != nil { // wrong values explain a template's failure
		return nil, err
	}
	if opts.PostRender != nil {
		if collected, err = postRender(ctx, collected, opts.PostRender); err != nil {
			return nil, err
		}
	}
	rendered, err := collected.result()
	if err != nil {
		return nil, err
	}
	rendered.CRDFiles, rendered.Notes, rendered.Warnings = p.root.crdFiles(), notes, slices.Concat(p.warnings, rendered.Warnings)
	return rendered, nil
}

// produce hands each file of manifests to emit, and returns the notes.
func (p *Prepared) produce(ctx context.Context, opts RenderOptions, emit func(renderedFile)) (string, error) {
	name := p.root.metadata.Name
	if p.root.chart.Plain {
		for _, file := range p.root.chart.Templates {
			emit(renderedFile{name: name + "/" + file.Name, text: string(file.Data)})
		}
		return "", nil
	}
	capabilities := opts.Capabilities.forTemplates()
	if wanted := p.root.metadata.KubeVersion; wanted != "" && !inRange(capabilities.KubeVersion.String(), wanted) {
		return "", fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted, capabilities.KubeVersion.Version)
	}
	scopes, err := p.scopes(opts.Release, capabilities)
	if err != nil {
		return "", err
	}
	notes := map[string]string{}
	run := engine.Options{Scopes: scopes, Lookup: opts.Lookup, EnableDNS: opts.EnableDNS, OnRefusal: opts.OnRefusal, Observer: opts.observer}
	err = p.program.Run(ctx, run, func(source engine.Source, text string) {
		switch {
		case !strings.HasSuffix(source.Name, "NOTES.txt"):
			emit(renderedFile{name: source.Name, text: text, template: source.Text})
		case source.Name == name+"/templates/NOTES.txt":
			notes[""] = text // first
		case opts.SubchartNotes && text != "":
			notes[source.Name] = text
		}
	})
	var texts []string
	for _, key := range slices.Sorted(maps.Keys(notes)) {
		texts = append(texts, notes[key])
	}
	return strings.Join(texts, "\n"), err
}

// scopes returns the dot of each chart's templates, by the chart's folder.
func (p *Prepared) scopes(release Release, capabilities *common.Capabilities) (map[string]map[string]any, error) {
	table, err := p.values(nil)
	if err != nil {
		return nil, err
	}
	s := scoper{capabilities: capabilities, scopes: map[string]map[string]any{}, release: map[string]any{
		"Name": release.Name, "Namespace": release.Namespace, "Revision": release.Revision,
		"IsInstall": release.IsInstall, "IsUpgrade": release.IsUpgrade, "Service": "Helm",
	}}
	s.scope(p.root, p.root.metadata.Name, table)
	return s.scopes, nil
}

// scoper builds the dot of each chart's templates.
type scoper struct {
	release      map[string]any
	capabilities *common.Capabilities
	scopes       map[string]map[string]any
}

func (s scoper) scope(n *node, folder string, table map[string]any) map[string]any {
	files := make(map[string][]byte, len(n.chart.Files))
	for _, file := range n.chart.Files {
		files[file.Name] = file.Data
	}
	subcharts := map[string]any{}
	for _, child := range n.children {
		name := child.metadata.Name
		own, _ := table[name].(map[string]any)
		subcharts[name] = s.scope(child, folder+"/charts/"+name, own)
	}
	s.scopes[folder] = map[string]any{
		"Chart": n.metadata.forTemplates(!strings.Contains(folder, "/")), "Files": engine.Files(files), "Values": common.Values(table),
		"Release": s.release, "Capabilities": s.capabilities, "Subcharts": subcharts,
	}
	return s.scopes[folder]
}

// forTemplates returns .Chart: a table with the names of the Go fields, in which every list is a []any.
func (m *Metadata) forTemplates(isRoot bool) map[string]any {
	text := func(s string) any { return s }
	return map[string]any{
		"APIVersion": m.APIVersion, "Name": m.Name, "Version": m.Version, "AppVersion": m.AppVersion,
		"KubeVersion": m.KubeVersion, "Description": m.Description, "Type": m.Type, "Home": m.Home, "Icon": m.Icon,
		"Deprecated": m.Deprecated, "Condition": m.Condition, "Tags": m.Tags, "IsRoot": isRoot,
		"Annotations": maps.Clone(m.Annotations), "Sources": listOf(m.Sources, text), "Keywords": listOf(m.Keywords, text),
		"Maintainers": listOf(m.Maintainers, func(m *Maintainer) any {
			return map[string]any{"Name": m.Name, "Email": m.Email, "URL": m.URL}
		}),
		"Dependencies": listOf(m.Dependencies, func(d *Dependency) any {
			return map[string]any{
				"Name": d.Name, "Version": d.Version, "Repository": d.Repository, "Condition": d.Condition, "Alias": d.Alias,
				"Enabled": d.Enabled, "Tags": listOf(d.Tags, text), "ImportValues": append([]any{}, d.ImportValues...),
			}
		}),
	}
}

func listOf[T any](items []T, convert func(T) any) []any {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

// CheckReleaseName refuses the names that Helm refuses.
func CheckReleaseName(name string) error {
	if len(name) > 53 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		return fmt.Errorf("invalid release name %q: use at most 53 lowercase letters, digits, dots and dashes, with a letter or digit at each end", name)
	}
	return nil
}
