// Package values reads the values that users give a chart, merges them by Helm's rules, and remembers where each
// one was set. A table is a map[string]any, as encoding/json would decode it.
package values

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/chart/internal/tables"
)

// Parse reads a chart's values file, in YAML or JSON. Several documents are merged. Name labels errors.
func Parse(name string, data []byte) (map[string]any, error) {
	return parse(name, string(textenc.UTF8(data)), yamldata.Options{})
}

func parse(name, text string, opts yamldata.Options) (map[string]any, error) {
	merged := map[string]any{}
	// YAML 1.1 reads all JSON except its escapes for emoji, which many programs write.
	if strings.Contains(text, `\u`) && strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text)) {
		return merged, json.Unmarshal([]byte(text), &merged)
	}
	for _, part := range yamldata.Split(text) {
		if at := strings.Index("\n"+part.Text, "\n---"); at >= 0 {
			line := part.Line(text, strings.Count(part.Text[:at], "\n")+1)
			return nil, fmt.Errorf("%s:%d: a line that starts with --- must hold nothing else", name, line)
		}
		document, err := yamldata.Decode(yamldata.Terminated(part.Text), opts)
		if err != nil {
			return nil, part.Locate(name, text, err)
		}
		table, ok := document.(map[string]any)
		if !ok && document != nil {
			return nil, fmt.Errorf("%s:%d: values must be a map of 'key: value' lines", name, part.Line(text, 1))
		}
		merged = Merge(merged, table)
	}
	return merged, nil
}

// Merge returns newer merged over older, as a later values file is merged over an earlier one. Neither is changed,
// but the result shares tables with both.
func Merge(older, newer map[string]any) map[string]any {
	merged := make(map[string]any, max(len(older), len(newer)))
	maps.Copy(merged, older)
	for key, value := range newer {
		above, isTable := value.(map[string]any)
		if below, wasTable := merged[key].(map[string]any); isTable && wasTable {
			value = Merge(below, above)
		}
		merged[key] = value
	}
	return merged
}

// Coalesce returns a chart's defaults with the user's values merged over them, by Helm's rules for nulls.
func Coalesce(defaults, user map[string]any) map[string]any {
	table := tables.Copy(user)
	tables.Filler{}.Defaults(table, defaults, nil)
	return table
}
