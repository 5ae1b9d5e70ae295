package merge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

// OpenAPI is the OpenAPI v3 document of one group and version.
type OpenAPI struct {
	// A document can be several megabytes, so each component is decoded only if it is needed.
	components map[string]func() map[string]any
}

// ParseOpenAPI reads the reply of /openapi/v3/apis/GROUP/VERSION.
func ParseOpenAPI(data []byte) (*OpenAPI, error) {
	var document struct {
		Components struct{ Schemas map[string]json.RawMessage }
	}
	if err := json.Unmarshal(data, &document); err != nil {
		return nil, fmt.Errorf("not an OpenAPI document: %w", err)
	}
	api := &OpenAPI{components: map[string]func() map[string]any{}}
	for name, raw := range document.Components.Schemas {
		api.components[name] = sync.OnceValue(func() (node map[string]any) {
			_ = kjson.Unmarshal(raw, &node) // valid JSON; a value that is not an object gives an empty schema
			return node
		})
	}
	return api, nil
}

// Kind returns the schema of a kind, or nil if the document has none.
func (api *OpenAPI) Kind(kind schema.GroupVersionKind) *Schema {
	wanted := map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}
	for name, component := range api.components {
		if strings.HasSuffix(name, "."+kind.Kind) &&
			slices.ContainsFunc(list(component()["x-kubernetes-group-version-kind"]), func(gvk any) bool { return equal(gvk, wanted) }) {
			return kindSchema(api.schema(component()))
		}
	}
	return nil
}

// SchemaFromCRD returns the schema that a CRD gives one of its versions, or nil.
func SchemaFromCRD(crd map[string]any, version string) *Schema {
	for _, v := range list(dig(crd, "spec", "versions")) {
		if root := object(dig(v, "schema", "openAPIV3Schema")); root != nil && dig(v, "name") == version {
			return kindSchema(new(OpenAPI).schema(root))
		}
	}
	return nil
}

func (api *OpenAPI) schema(node map[string]any) *Schema {
	s := &Schema{fallback: node["default"]}
	switch patchKey := text(node["x-kubernetes-patch-merge-key"]); {
	case node["x-kubernetes-list-type"] == "map":
		s.keys = texts(node["x-kubernetes-list-map-keys"])
	case node["x-kubernetes-list-type"] == "set":
		s.set = true
	case patchKey != "":
		s.keys = []string{patchKey}
	}
	s.atomic = cmp.Or(text(node["x-kubernetes-map-type"]), text(api.resolve(node)["x-kubernetes-map-type"])) == "atomic"
	s.nullable = node["nullable"] == true
	node = api.resolve(node)
	s.freeForm = node["x-kubernetes-preserve-unknown-fields"] == true || node["additionalProperties"] == true
	if properties := object(node["properties"]); properties != nil {
		s.fields = sync.OnceValue(func() map[string]*Schema { return api.fields(node, properties) })
	}
	for _, name := range []string{"items", "additionalProperties"} {
		if item := object(node[name]); item != nil {
			s.items = sync.OnceValue(func() *Schema { return api.schema(item) })
		}
	}
	return s
}

// resolve follows a reference, which the server wraps in allOf when the field has a description of its own.
func (api *OpenAPI) resolve(node map[string]any) map[string]any {
	ref := text(node["$ref"])
	if all := list(node["allOf"]); len(all) == 1 && ref == "" {
		ref = text(dig(all[0], "$ref"))
	}
	if component := api.components[strings.TrimPrefix(ref, "#/components/schemas/")]; component != nil {
		return component()
	}
	return node
}

func (api *OpenAPI) fields(node, properties map[string]any) map[string]*Schema {
	required := texts(node["required"])
	fields := make(map[string]*Schema, len(properties))
	for name, property := range properties {
		fields[name] = api.schema(object(property))
		fields[name].required = slices.Contains(required, name)
	}
	// Many custom resources embed a container's env, and say only in prose that its two sources exclude each other.
	if fields["name"] != nil && fields["value"] != nil && fields["valueFrom"] != nil {
		markExclusive(fields, []string{"value", "valueFrom"})
	}
	markExclusive(fields, oneOfFields(list(node["oneOf"])))
	markExclusive(fields, pair(texts(dig(node, "not", "required"))))
	for _, validation := range list(node["x-kubernetes-validations"]) {
		markExclusive(fields, celExclusive(text(dig(validation, "rule"))))
	}
	return fields
}

// oneOfFields reads oneOf: [{required: [a]}, {required: [b]}].
func oneOfFields(choices []any) []string {
	var names []string
	for _, choice := range choices {
		required := texts(dig(choice, "required"))
		if len(required) == 1 && !slices.ContainsFunc(slices.Collect(maps.Values(object(dig(choice, "properties")))), func(v any) bool { return !isZero(v) }) {
			names = append(names, required[0])
		}
	}
	return names
}

func pair(names []string) []string {
	if len(names) != 2 {
		return nil
	}
	return names
}

var (
	celField = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`has\(self\.(\w+)\)`) })
	// celAtMostOne matches the usual ways to say "at most one of these", with each has(self.x) written as #.
	celAtMostOne = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(#!=#|!\(#&&#\)|!#\|\|!#|#\?!#:(true|#)` +
			`|\(?\(#\?1:0\)(\+\(#\?1:0\))+\)?(==1|<=1|<2)` +
			`|\[#(,#)+\]\.(exists_one\(\w+,\w+(==true)?\)|filter\(\w+,\w+(==true)?\)\.size\(\)(==1|<=1|<2)))$`)
	})
)

// celExclusive returns the fields of which a validation rule allows at most one, if it plainly says so.
func celExclusive(rule string) []string {
	rule = strings.Join(strings.Fields(rule), "")
	if !celAtMostOne().MatchString(celField().ReplaceAllString(rule, "#")) {
		return nil
	}
	var names []string
	for _, match := range celField().FindAllStringSubmatch(rule, -1) {
		if !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	if strings.Contains(rule, "?!") {
		return pair(names) // in a ? !b : c, nothing excludes c
	}
	return names
}

func texts(value any) []string {
	var all []string
	for _, item := range list(value) {
		all = append(all, text(item))
	}
	return all
}
