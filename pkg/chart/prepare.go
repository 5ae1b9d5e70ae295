package chart

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/pkg/chart/internal/engine"
	"example.com/kubectl-release/pkg/chart/internal/tables"
	"example.com/kubectl-release/pkg/chart/values"
	"example.com/kubectl-release/pkg/redact"
)

// PrepareOptions adjust Prepare.
type PrepareOptions struct {
	SkipSchema bool
	// Origins says where the user's values were set, for errors and warnings. It may be nil.
	Origins func() values.Origins
	// Redactor is told of the values, and of each object that a render makes or looks up. Render masks its errors with it.
	Redactor *redact.Redactor
}

// Prepared is a chart with its values, ready to render.
type Prepared struct {
	root    *node
	user    map[string]any
	program *engine.Program
	// checked is closed once the check of the values has set warnings and valuesErr.
	checked   chan struct{}
	warnings  []string
	valuesErr error
	// origins knows the user's values and the chart's defaults.
	origins  func() values.Origins
	redactor *redact.Redactor
}

// Prepare does all that needs no cluster: it chooses the subcharts, merges the values and parses the templates.
// Compiling a schema can take longer than all the rest, so that check continues in the background, and
// [Prepared.Render] reports its result.
func Prepare(c *Chart, userValues map[string]any, opts PrepareOptions) (*Prepared, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if c.Metadata.IsLibrary() {
		return nil, fmt.Errorf("%s is a library chart: it can only be a dependency of another chart", c.Name())
	}
	if missing := c.MissingDependencies(); len(missing) > 0 {
		return nil, fmt.Errorf("%s: Chart.yaml declares dependencies that charts/ lacks: %s\n"+
			"Fetch them with 'kubectl release dependency build', or add --dependency-update", c.Name(), strings.Join(missing, ", "))
	}
	if c.Plain && len(userValues) > 0 {
		return nil, errors.New("plain manifests take no values: leave out -f and --set, or use --reset-values on a release that had a chart")
	}
	if err := checkValuesDecrypted(c, userValues); err != nil {
		return nil, err
	}
	p, err := resolve(c, userValues, opts.Origins)
	if err != nil {
		return nil, err
	}
	p.checked, p.redactor = make(chan struct{}), opts.Redactor
	go func() {
		defer close(p.checked)
		p.noteSecrets()
		p.warnings, p.valuesErr = p.checkValues(opts.SkipSchema)
	}()
	if p.program, err = engine.Parse(p.sources()); err != nil {
		return nil, err
	}
	return p, nil
}

// resolve chooses the subcharts and works out their defaults.
func resolve(c *Chart, userValues map[string]any, userOrigins func() values.Origins) (*Prepared, error) {
	p := &Prepared{root: newNode(c), user: tables.Copy(userValues)}
	p.origins = sync.OnceValue(func() values.Origins { return p.allOrigins(userOrigins) })
	if err := p.root.dropDisabled(p.user, "", new(int)); err != nil {
		return nil, err
	}
	if err := p.root.importValues(); err != nil {
		return nil, err
	}
	return p, nil
}

// validate checks a chart that a program may have built.
func (c *Chart) validate() error {
	if c == nil || c.Metadata == nil || c.Metadata.Name == "" || slices.Contains(c.Metadata.Dependencies, nil) {
		return errors.New("a chart needs metadata with a name, and no empty dependency")
	}
	for _, sub := range c.Subcharts {
		if err := sub.validate(); err != nil {
			return within(c.Name(), err)
		}
	}
	return nil
}

// values returns a new table of all values, as the root's templates see them.
func (p *Prepared) values(onConflict func(path string)) (map[string]any, error) {
	table := tables.Copy(p.user)
	return table, p.root.coalesce(table, tables.Filler{OnConflict: onConflict})
}

func (p *Prepared) checkValues(skipSchema bool) (warnings []string, err error) {
	var conflicts []string
	table, err := p.values(func(path string) { conflicts = append(conflicts, path) })
	if err != nil {
		return nil, err
	}
	slices.Sort(conflicts)
	for _, path := range slices.Compact(conflicts) {
		warnings = append(warnings, fmt.Sprintf("the value %s is a map in one place and not in another, so the two are not merged", path))
	}
	if p.root.metadata.Deprecated {
		warnings = append(warnings, fmt.Sprintf("the chart %s is deprecated", p.root.metadata.Name))
	}
	typos := p.typos()
	if !skipSchema {
		err = p.checkSchemas(table, typos)
	}
	return append(warnings, typos...), err
}

// path returns the folder of the chart at names, as templates and manifests show it: root/charts/sub.
func (n *node) path(names []string) string {
	return strings.Join(append([]string{n.metadata.Name}, names...), "/charts/")
}

func (p *Prepared) sources() []engine.Source {
	if p.root.chart.Plain {
		return nil
	}
	var sources []engine.Source
	p.root.walk(nil, func(n *node, names []string) {
		folder := p.root.path(names)
		for _, file := range n.chart.Templates {
			if !n.metadata.IsLibrary() || engine.IsPartial(file.Name) {
				sources = append(sources, engine.Source{Name: path.Join(folder, file.Name), Text: file.Data, Chart: folder})
			}
		}
	})
	return sources
}

// CRDFiles returns the files under crds/ of the chart and of all its subcharts, enabled or not.
func (c *Chart) CRDFiles() []File { return newNode(c).crdFiles() }

func (n *node) crdFiles() []File {
	var files []File
	n.walk(nil, func(holder *node, names []string) {
		for _, file := range holder.chart.Files {
			if strings.HasPrefix(file.Name, "crds/") && isManifestFile(file.Name) {
				files = append(files, File{path.Join(n.path(names), file.Name), textenc.UTF8(file.Data)})
			}
		}
	})
	return files
}

// CRDs returns the documents under crds/.
func (p *Prepared) CRDs() []Document {
	var documents []Document
	for _, file := range p.root.crdFiles() {
		for _, part := range splitManifests(string(file.Data)) {
			documents = append(documents, Document{Source: file.Name, Content: part.Text})
		}
	}
	return documents
}

// Defaults returns what Helm stores as chart.values. The caller must not change it.
func (p *Prepared) Defaults() map[string]any { return p.root.defaults }

// Metadata returns what Helm stores as chart.metadata.
func (p *Prepared) Metadata() *Metadata { return new(p.root.metadata) }
