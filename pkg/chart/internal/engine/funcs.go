package engine

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync"
	"text/template"

	"github.com/BurntSushi/toml"
	"github.com/Masterminds/sprig/v3"
	prettyyaml "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/yamldata"
)

// pureFunctions are those that need nothing from a run: sprig's, and Helm's for data formats.
var pureFunctions = sync.OnceValue(func() template.FuncMap {
	functions := sprig.TxtFuncMap()
	delete(functions, "env")
	delete(functions, "expandenv")
	maps.Copy(functions, template.FuncMap{
		"toYaml":        orEmpty(toYAML),
		"mustToYaml":    toYAML,
		"toYamlPretty":  orEmpty(toPrettyYAML),
		"toJson":        orEmpty(toJSON),
		"mustToJson":    toJSON,
		"toToml":        toTOMLOrError,
		"mustToToml":    toTOML,
		"fromYaml":      func(text string) map[string]any { return tableOrError(text, fromYAML) },
		"fromJson":      func(text string) map[string]any { return tableOrError(text, fromJSON) },
		"fromToml":      func(text string) map[string]any { return tableOrError(text, fromTOML) },
		"fromYamlArray": func(text string) []any { return listOrError(text, fromYAML) },
		"fromJsonArray": func(text string) []any { return listOrError(text, fromJSON) },
	})
	maps.Copy(functions, durationFunctions())
	addShortcuts(functions)
	addLimits(functions)
	return functions
})

// functionNames is what the parser checks calls against.
var functionNames = sync.OnceValue(func() map[string]any {
	names := maps.Clone(pureFunctions())
	for name := range strings.FieldsSeq(`include tpl required lookup
		and call eq ge gt html index js le len lt ne not or print printf println slice urlquery`) {
		names[name] = true
	}
	return names
})

// functions are those that depend on the options of a run.
func (r *run) functions(ctx context.Context) template.FuncMap {
	refuse := func(message string) error {
		if r.OnRefusal == nil {
			return refusal(message)
		}
		r.OnRefusal(message)
		return nil
	}
	functions := template.FuncMap{
		"fail": func(message string) (string, error) { return "", refuse(message) },
		"required": func(message string, value any) (any, error) {
			if value == nil || value == "" {
				return "", refuse(message)
			}
			return value, nil
		},
		"lookup": func(apiVersion, kind, namespace, name string) (map[string]any, error) {
			if r.Lookup == nil {
				return map[string]any{}, nil
			}
			return r.Lookup(ctx, apiVersion, kind, namespace, name)
		},
	}
	if !r.EnableDNS {
		functions["getHostByName"] = func(string) string { return "" }
	}
	return functions
}

func orEmpty(encode func(any) (string, error)) func(any) string {
	return func(value any) string {
		text, err := encode(value)
		if err != nil {
			return ""
		}
		return text
	}
}

func toYAML(value any) (string, error) {
	text, err := yamldata.Encode(value)
	return strings.TrimSuffix(text, "\n"), err
}

func toPrettyYAML(value any) (string, error) {
	var text strings.Builder
	encoder := prettyyaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := encoder.Encode(value)
	return strings.TrimSuffix(text.String(), "\n"), err
}

func toJSON(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func toTOML(value any) (string, error) {
	text, err := toml.Marshal(value)
	return string(text), err
}

func toTOMLOrError(value any) string {
	text, err := toTOML(value)
	if err != nil {
		return err.Error()
	}
	return text
}

func fromJSON[T any](text string, into *T) error { return json.Unmarshal([]byte(text), into) }
func fromTOML[T any](text string, into *T) error { return toml.Unmarshal([]byte(text), into) }

func fromYAML[T any](text string, into *T) error {
	decoded, err := yamldata.Decode(text, yamldata.Options{})
	if value, ok := decoded.(T); ok {
		*into = value
	} else if err != nil || decoded != nil {
		// Charts print this error and search it, so it must come from the same library as in Helm.
		return yaml.Unmarshal([]byte(text), into)
	}
	return nil
}

func tableOrError(text string, decode func(string, *map[string]any) error) map[string]any {
	table := map[string]any{}
	if err := decode(text, &table); err != nil {
		table["Error"] = err.Error()
	}
	return table
}

func listOrError(text string, decode func(string, *[]any) error) []any {
	list := []any{}
	if err := decode(text, &list); err != nil {
		return []any{err.Error()}
	}
	return list
}
