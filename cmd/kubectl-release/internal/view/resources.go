package view

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/release"
)

func resourcesTitle(group *release.Resources) string {
	title := group.Resource.Version + "/" + group.Resource.Kind
	if group.Related {
		title += "(related)"
	}
	return title
}

// Resources prints the live objects of a revision as kubectl get would, and names those that are absent.
func Resources(w io.Writer, s Style, groups []*release.Resources) error {
	if len(groups) == 0 {
		return nil
	}
	lines := []string{"RESOURCES:"}
	for _, group := range groups {
		var rows [][]string
		if len(group.Rows) > 0 {
			rows = append(rows, strings.Split(strings.ToUpper(Text(strings.Join(group.Columns, "\n"))), "\n"))
		}
		for _, cells := range group.Rows {
			row := make([]string, len(cells))
			for i, cell := range cells {
				if cell != nil {
					row[i] = Line(fmt.Sprint(cell))
				}
			}
			rows = append(rows, row)
		}
		for _, name := range slices.Sorted(maps.Keys(group.Absent)) {
			rows = append(rows, []string{Line(name), s.Yellow("(" + group.Absent[name] + ")")})
		}
		lines = slices.Concat(lines, []string{"==> " + Line(resourcesTitle(group))}, Columns(rows), []string{""})
	}
	return writeLines(w, lines)
}

// resourcesByKind is Helm's shape, in which related pods come as lists.
func resourcesByKind(groups []*release.Resources) map[string][]any {
	byKind := map[string][]any{}
	for _, group := range groups {
		var objects []any
		for _, obj := range group.Objects {
			objects = append(objects, obj.Object)
		}
		if group.Related {
			objects = []any{map[string]any{"apiVersion": "v1", "kind": "PodList", "items": objects}}
		}
		if title := resourcesTitle(group); len(objects) > 0 {
			byKind[title] = append(byKind[title], objects...)
		}
	}
	return byKind
}
