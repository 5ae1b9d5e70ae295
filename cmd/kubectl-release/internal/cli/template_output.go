package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/chart"
)

// templateOutput chooses which documents template prints, and where.
type templateOutput struct {
	includeCRDs, skipTests, noHooks, underName bool
	showOnly                                   []string
	dir                                        string
}

func (o *templateOutput) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&o.includeCRDs, "include-crds", false, "print the files under crds/ too")
	flags.BoolVar(&o.skipTests, "skip-tests", false, "leave out the tests")
	flags.BoolVar(&o.noHooks, "no-hooks", false, "leave out all hooks")
	flags.StringArrayVarP(&o.showOnly, "show-only", "s", nil, "print only what this template renders; a pattern such as 'templates/*.yaml' works")
	flags.StringVar(&o.dir, "output-dir", "", "write a file for each template into this folder")
	flags.BoolVar(&o.underName, "release-name", false, "with --output-dir, write into a subfolder named after the release")
}

func (o *templateOutput) write(a *app, name string, rendered *chart.Rendered) error {
	var crds, hooks []chart.Document
	if o.includeCRDs {
		for _, file := range rendered.CRDFiles {
			crds = append(crds, chart.Document{Source: file.Name, Content: string(file.Data)})
		}
	}
	for _, hook := range rendered.Hooks {
		if skip := o.noHooks || o.skipTests && slices.Contains(hook.Events, chart.TestHook); !skip {
			hooks = append(hooks, hook.Document)
		}
	}
	if o.dir != "" {
		return o.writeFiles(a, name, crds, slices.Concat(rendered.Documents, hooks))
	}
	pieces := []string{strings.TrimSpace(chart.JoinManifest(crds) + rendered.Manifest), "\n" + chart.JoinManifest(hooks)}
	if len(o.showOnly) > 0 {
		selected, err := chart.SelectSources(strings.Join(pieces, ""), o.showOnly)
		if err != nil {
			return fmt.Errorf("--show-only: %w", err)
		}
		pieces = []string{selected}
	}
	for _, piece := range pieces {
		if err := a.printStored(piece); err != nil {
			return err
		}
	}
	return nil
}

// writeFiles writes each source's documents to a file of that name. As in Helm, crds/ never goes under the release's name.
func (o *templateOutput) writeFiles(a *app, name string, crds, documents []chart.Document) error {
	if len(o.showOnly) > 0 {
		return errors.New("--show-only prints to standard output, so it cannot be used with --output-dir")
	}
	folder := o.dir
	if o.underName {
		folder = filepath.Join(o.dir, name)
	}
	var report strings.Builder
	byPath := map[string][]chart.Document{}
	for i, document := range slices.Concat(crds, documents) {
		path := folder + string(filepath.Separator) + document.Source
		if i < len(crds) {
			path = o.dir + string(filepath.Separator) + document.Source
		}
		byPath[path] = append(byPath[path], document)
		report.WriteString("wrote " + view.Line(path) + "\n")
	}
	for path, documents := range byPath {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(chart.JoinManifest(documents)), 0o644); err != nil {
			return err
		}
	}
	_, err := fmt.Fprintln(a.Out, report.String())
	return err
}
