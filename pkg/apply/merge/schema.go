package merge

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// Schema says how a kind, or one of its fields, merges. Its parts are worked out when they are first needed.
type Schema struct {
	// id is a built-in field's Go type and JSON name, such as PodSpec.volumes. The rules' tables use it as their key.
	id string
	// builtIn is false for custom resources, and for fields that are newer than this program.
	builtIn bool

	fields func() map[string]*Schema // the named fields of a map
	items  func() *Schema            // the items of a list, or the entries of a map that has no named fields

	keys     []string // the fields that together identify an item of a list
	patchKey string   // the one field by which a strategic patch identifies it
	set      bool     // a list of scalars that merges by value
	atomic   bool     // a map that is one value, so that it has only one owner
	replaced bool     // a map that a strategic patch replaces whole

	nullable    bool // a custom resource stores a null here
	freeForm    bool // a custom resource stores fields here that its schema does not name
	plainStatus bool // of a kind: its status is a field like any other

	required  bool
	omitsZero bool     // "", 0, false, [] and {} are stored as an absent field
	excludes  []string // the fields beside this one that cannot be set together with it

	zero       any                             // what the server reads a null as, in a map of free keys or in a list
	fallback   any                             // the server's default
	derive     func(parent map[string]any) any // a default that depends on the fields beside this one
	sameScalar func(a, b any) bool             // for types that have several formats for one value
}

// unknown is the schema of a field that has none: maps merge by key, and lists are replaced whole.
var unknown = &Schema{}

// anything is the schema of a field in a free-form block.
var anything = &Schema{nullable: true, freeForm: true}

func (s *Schema) field(name string) *Schema {
	if s.fields != nil {
		if field := s.fields()[name]; field != nil {
			return field
		}
	}
	return s.item()
}

func (s *Schema) item() *Schema {
	switch {
	case s.items != nil:
		return s.items()
	case s.freeForm:
		return anything
	}
	return unknown
}

// isStruct distinguishes a block of settings from a map of free keys, such as labels.
func (s *Schema) isStruct() bool { return s.fields != nil && s.items == nil }

func (s *Schema) patchType() types.PatchType {
	if s.builtIn {
		return types.StrategicMergePatchType
	}
	return types.MergePatchType
}

// schemaOf returns the compiled-in schema of obj, or else custom, or else one that knows only metadata.
func schemaOf(obj map[string]any, custom *Schema) *Schema {
	if s := builtInSchema(schema.FromAPIVersionAndKind(text(obj["apiVersion"]), text(obj["kind"]))); s != nil {
		return s
	}
	if custom != nil {
		return custom
	}
	return kindSchema(unknown)
}

// WithStatus returns the schema of a custom kind that has no status subresource, so that a manifest's status is
// stored and merged like any other field. s may be nil.
func (s *Schema) WithStatus() *Schema {
	kind := *schemaOf(nil, s)
	kind.plainStatus = true
	return &kind
}

// kindSchema adds what all kinds share to the schema of a kind that has no Go type here.
func kindSchema(s *Schema) *Schema {
	fields := map[string]*Schema{}
	if s.fields != nil {
		fields = s.fields() // made for s alone
	}
	fields["metadata"] = metadataSchema()
	kind := *s
	kind.fields = func() map[string]*Schema { return fields }
	return &kind
}
