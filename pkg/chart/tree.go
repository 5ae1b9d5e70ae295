package chart

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/chart/internal/common"
	"example.com/kubectl-release/pkg/chart/internal/tables"
)

// node is a chart in its place in a release. One chart may appear in several places, under aliases.
type node struct {
	chart *Chart
	// metadata has the alias for a name, and lists only the enabled dependencies.
	metadata Metadata
	// defaults are the chart's values, with those of its subcharts folded in if it declares any.
	defaults map[string]any
	children []*node
}

func newNode(c *Chart) *node {
	n := &node{chart: c, metadata: *c.Metadata, defaults: c.Values}
	n.metadata.Dependencies = slices.Clone(c.Metadata.Dependencies)
	for i, d := range n.metadata.Dependencies {
		n.metadata.Dependencies[i] = new(*d)
	}
	for _, sub := range c.Subcharts {
		n.children = append(n.children, newNode(sub))
	}
	return n
}

// walk visits n and all below it, parents first. Names leads from the root's child down to the node.
func (n *node) walk(names []string, visit func(n *node, names []string)) {
	visit(n, names)
	for _, child := range n.children {
		child.walk(append(slices.Clip(names), child.metadata.Name), visit)
	}
}

func inRange(version, constraint string) bool {
	if version == constraint { // the usual pin, without the cost of parsing a range
		_, err := semver.NewVersion(version)
		return err == nil
	}
	v, versionErr := semver.NewVersion(version)
	c, constraintErr := semver.NewConstraint(constraint)
	return versionErr == nil && constraintErr == nil && c.Check(v)
}

// bind matches declarations with subcharts, by name and version, and gives each match its alias. Subcharts that no
// declaration matches stay under their own names.
func (n *node) bind() {
	var bound []*node
	declared := map[*node]bool{}
	for _, d := range n.metadata.Dependencies {
		var match *node
		for _, child := range n.children {
			if child.metadata.Name == d.Name && inRange(child.metadata.Version, d.Version) {
				if declared[child] = true; match == nil {
					match = newNode(child.chart)
					match.metadata.Name = d.localName()
					bound = append(bound, match)
				}
			}
		}
		d.Name, d.Enabled = d.localName(), true
	}
	n.children = append(slices.DeleteFunc(n.children, func(child *node) bool { return declared[child] }), bound...)
}

// dropDisabled removes the subcharts that tags and conditions switch off. Above is the root's table, and prefix is
// the path of n's values in it.
func (n *node) dropDisabled(above map[string]any, prefix string, nodes *int) error {
	if n.metadata.Dependencies == nil {
		return nil
	}
	n.bind()
	if *nodes += len(n.children); *nodes > maxSubcharts {
		return fmt.Errorf("with its aliases, the chart has more than %d subcharts", maxSubcharts)
	}
	// Helm merges the defaults of every level into the root's table, so a subchart's own tags count too.
	table := n.copyWhatChanges(above)
	if err := n.coalesce(table, tables.Filler{}); err != nil {
		return err
	}
	var enabled []*Dependency
	disabled := map[string]bool{}
	for _, d := range n.metadata.Dependencies {
		if d.isEnabled(table, prefix) {
			enabled = append(enabled, d)
		} else {
			disabled[d.Name] = true
		}
	}
	n.metadata.Dependencies = enabled
	n.children = slices.DeleteFunc(n.children, func(child *node) bool { return disabled[child.metadata.Name] })
	for _, child := range n.children {
		if err := child.dropDisabled(table, prefix+child.metadata.Name+".", nodes); err != nil {
			return err
		}
	}
	return nil
}

const maxSubcharts = 10_000

// copyWhatChanges copies as much of table as coalesce would change. Copying all of it for each subchart would
// cost the square of their number.
func (n *node) copyWhatChanges(table map[string]any) map[string]any {
	copied := make(map[string]any, len(table))
	maps.Copy(copied, table)
	children := n.childNames()
	for key, value := range table {
		if _, hasDefault := n.defaults[key]; hasDefault || children[key] || key == "global" {
			copied[key] = tables.CopyValue(value)
		}
	}
	return copied
}

func (n *node) childNames() map[string]bool {
	names := make(map[string]bool, len(n.children))
	for _, child := range n.children {
		names[child.metadata.Name] = true
	}
	return names
}

// isEnabled asks the first condition that is a boolean, and then the tags, of which one true is enough.
func (d *Dependency) isEnabled(table map[string]any, prefix string) bool {
	for condition := range strings.SplitSeq(strings.TrimSpace(d.Condition), ",") {
		value, _ := tables.At(table, prefix+condition)
		if enabled, ok := value.(bool); ok && condition != "" {
			return enabled
		}
	}
	tags, _ := table["tags"].(map[string]any)
	has := func(want any) bool {
		return slices.ContainsFunc(d.Tags, func(tag string) bool { return tags[tag] == want })
	}
	return has(true) || !has(false)
}

// coalesce fills table with the defaults of n and of all below it.
func (n *node) coalesce(table map[string]any, filler tables.Filler) error {
	filler.Defaults(table, n.defaults, n.childNames())
	for _, child := range n.children {
		name := child.metadata.Name
		if _, exists := table[name]; !exists {
			table[name] = map[string]any{}
		}
		own, ok := table[name].(map[string]any)
		if !ok {
			return fmt.Errorf("the value %s must be a map, because it holds the values of the subchart of that name", name)
		}
		filler.Under(name).Globals(own, table)
		if err := child.coalesce(own, filler.Under(name)); err != nil {
			return err
		}
	}
	return nil
}

// importValues folds into each chart's defaults those of its subcharts, and then what it imports from them.
func (n *node) importValues() error {
	for _, child := range n.children {
		if err := child.importValues(); err != nil {
			return err
		}
	}
	if n.metadata.Dependencies == nil {
		return nil
	}
	filler := tables.Filler{KeepNulls: true}
	folded, imported := map[string]any{}, map[string]any{}
	if err := n.coalesce(folded, filler); err != nil {
		return err
	}
	for _, d := range n.metadata.Dependencies {
		var normalized []any
		for _, entry := range d.ImportValues {
			child, parent, ok := importPaths(entry)
			if !ok {
				continue
			}
			normalized = append(normalized, map[string]string{"child": child, "parent": parent})
			value, _ := tables.At(folded, d.Name+"."+child)
			if table, ok := value.(map[string]any); ok {
				// As in Helm, a table that is not empty stays shared with its subchart, which therefore sees later imports into
				// it.
				filler.Fill(imported, nestUnder(parent, common.Values(table).AsMap()))
			}
			if tables.Deeper(imported, 2*yamldata.MaxDepth) {
				return fmt.Errorf("%s: the import-values of %s put a map inside itself", n.metadata.Name, d.Name)
			}
		}
		d.ImportValues = normalized
	}
	if n.defaults = folded; len(imported) > 0 {
		n.defaults = tables.Copy(folded)
		filler.Fill(n.defaults, imported)
	}
	return nil
}

func importPaths(entry any) (child, parent string, ok bool) {
	switch e := entry.(type) {
	case string:
		return "exports." + e, ".", true
	case map[string]any:
		return fmt.Sprint(e["child"]), fmt.Sprint(e["parent"]), true
	}
	return "", "", false
}

func nestUnder(path string, table map[string]any) map[string]any {
	if path == "." {
		return table
	}
	for _, key := range slices.Backward(strings.Split(path, ".")) {
		table = map[string]any{key: table}
	}
	return table
}
