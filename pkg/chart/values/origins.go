package values

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/internal/yamldata"
)

// Origins says where values were set: "image.tag" maps to "prod.yaml:12" or "--set". Its JSON form is plain.
// Paths are written as for --set, and lead to scalars, empty tables and empty lists.
type Origins map[string]string

// Entry is one value with its origin.
type Entry struct {
	Path   string `json:"path"`
	Value  any    `json:"value"`
	Origin string `json:"origin"`
}

// Over returns o merged over the origins of older values.
func (o Origins) Over(older Origins) Origins {
	merged := make(Origins, len(o)+len(older))
	maps.Copy(merged, older)
	maps.Copy(merged, o)
	return merged
}

// List returns every value in table by path. Those that o does not know get the origin otherwise.
func (o Origins) List(table map[string]any, otherwise string) []Entry {
	entries := []Entry{}
	walkTable(table, func(path string, value any) {
		origin, known := o[path]
		if !known {
			origin = otherwise
		}
		entries = append(entries, Entry{path, value, origin})
	})
	return entries
}

// Of returns the origin of the value at path: for a table or list, that of the first value in it that o knows.
func (o Origins) Of(path string, value any) string {
	origin := o[path]
	walk(path, value, func(path string, _ any) {
		if origin == "" {
			origin = o[path]
		}
	})
	return origin
}

// Child returns the path of key in the table at path.
func Child(path, key string) string {
	const special = `\.[,=`
	if strings.ContainsAny(key, special) {
		for _, r := range special {
			key = strings.ReplaceAll(key, string(r), `\`+string(r))
		}
	}
	if path == "" {
		return key
	}
	return path + "." + key
}

// Item returns the path of an item of the list at path.
func Item(path string, index int) string { return path + "[" + strconv.Itoa(index) + "]" }

func walkTable(table map[string]any, visit func(path string, value any)) {
	if len(table) > 0 {
		walk("", table, visit)
	}
}

// walk visits the scalars, empty tables and empty lists in value, in the order of their keys.
func walk(path string, value any, visit func(path string, value any)) {
	table, _ := value.(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(table)) {
		walk(Child(path, key), table[key], visit)
	}
	list, _ := value.([]any)
	for i, item := range list {
		walk(Item(path, i), item, visit)
	}
	if len(table)+len(list) == 0 {
		visit(path, value)
	}
}

// FileOrigins returns the line of each value in a values file that [Parse] accepts.
func FileOrigins(name string, data []byte) Origins {
	origins, text := Origins{}, string(textenc.UTF8(data))
	linesAbove, counted := 0, 0
	for _, part := range yamldata.Split(text) {
		linesAbove, counted = linesAbove+strings.Count(text[counted:part.Offset], "\n"), part.Offset
		var document yaml.Node
		if yaml.Unmarshal([]byte(part.Text), &document) == nil && len(document.Content) > 0 {
			walkNode("", document.Content[0], 0, func(path string, line int) {
				origins[path] = name + ":" + strconv.Itoa(linesAbove+line)
			})
		}
	}
	delete(origins, "")
	return origins
}

func walkNode(path string, node *yaml.Node, line int, visit func(path string, line int)) {
	switch {
	case node.Kind == yaml.AliasNode:
		walkNode(path, node.Alias, line, visit)
	case len(node.Content) == 0:
		visit(path, line)
	case node.Kind == yaml.SequenceNode:
		for i, item := range node.Content {
			walkNode(Item(path, i), item, item.Line, visit)
		}
	default:
		for pair := range slices.Chunk(node.Content, 2) {
			switch key, value := pair[0], pair[1]; {
			case key.Tag != "!!merge":
				walkNode(Child(path, keyText(key)), value, key.Line, visit)
			case value.Kind == yaml.SequenceNode:
				for _, merged := range slices.Backward(value.Content) {
					walkNode(path, merged, key.Line, visit)
				}
			default:
				walkNode(path, value, key.Line, visit)
			}
		}
	}
}

// keyText returns a key as Parse reads it: in YAML 1.1, a bare on, off, yes, no, y or n is a boolean.
func keyText(key *yaml.Node) string {
	if key.Style == 0 && (len(key.Value) <= 3 || key.Tag != "!!str") {
		scalar, _ := yamldata.Decode(key.Value, yamldata.Options{Integers: true})
		if text, ok := yamldata.Text(scalar); ok {
			return text
		}
	}
	return key.Value
}
