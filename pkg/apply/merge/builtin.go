package merge

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
)

// fullKeys holds the lists whose x-kubernetes-list-map-keys say more than the patchMergeKey of their Go type.
// A test checks it against the API server's OpenAPI.
func fullKeys(id string) []string {
	switch id {
	case "ServiceSpec.ports":
		return []string{"port", "protocol"}
	case "Container.ports", "EphemeralContainerCommon.ports":
		return []string{"containerPort", "protocol"}
	case "PodSpec.topologySpreadConstraints":
		return []string{"topologyKey", "whenUnsatisfiable"}
	case "ResourceRequirements.claims":
		return []string{"name"}
	}
	return nil
}

var (
	kindSchemas    sync.Map // of *Schema, by GroupVersionKind
	metadataSchema = sync.OnceValue(func() *Schema { return schemaOfType(reflect.TypeFor[metav1.ObjectMeta]()) })
)

// IsBuiltIn reports whether the schema of a kind is compiled in.
func IsBuiltIn(kind schema.GroupVersionKind) bool { return builtInSchema(kind) != nil }

func builtInSchema(kind schema.GroupVersionKind) *Schema {
	cached, found := kindSchemas.Load(kind)
	if !found {
		var s *Schema
		if goType := scheme.Scheme.AllKnownTypes()[kind]; goType != nil {
			s = schemaOfType(goType)
		} else {
			s = extensionSchema(kind.GroupKind())
		}
		cached, _ = kindSchemas.LoadOrStore(kind, s)
	}
	return cached.(*Schema)
}

func schemaOfType(t reflect.Type) *Schema {
	s := &Schema{builtIn: true}
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch {
	case t == reflect.TypeFor[resource.Quantity]():
		s.sameScalar = sameQuantity
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()): // its JSON is not its fields
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		s.sameScalar = sameBytes
	case t.Kind() == reflect.Slice, t.Kind() == reflect.Map:
		s.items = sync.OnceValue(func() *Schema {
			item := schemaOfType(t.Elem())
			item.zero = zeroOf(t.Elem())
			return item
		})
	case t.Kind() == reflect.Struct:
		s.atomic = isAtomicType(t)
		s.fields = sync.OnceValue(func() map[string]*Schema { return fieldsOfType(t, t.Name()) })
	}
	return s
}

// fieldsOfType describes the fields of a struct. Those of embedded structs count as fields of owner.
func fieldsOfType(t reflect.Type, owner string) map[string]*Schema {
	fields := map[string]*Schema{}
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			inner := owner
			if field.Name != "TypeMeta" {
				inner = field.Type.Name()
			}
			for name, s := range fieldsOfType(field.Type, inner) {
				fields[name] = s
			}
			continue
		}
		fields[name] = schemaOfField(field, owner+"."+name)
		fields[name].required = !strings.Contains(options, "omit")
	}
	markExclusive(fields, exclusiveFields(owner, fields))
	return fields
}

func schemaOfField(field reflect.StructField, id string) *Schema {
	s := schemaOfType(field.Type)
	s.id = id
	switch kind := field.Type.Kind(); {
	case kind == reflect.Struct && s.isStruct():
		s.omitsZero, s.fallback = true, map[string]any{}
	case kind == reflect.Struct:
		s.omitsZero = field.Type == reflect.TypeFor[intstr.IntOrString]()
	default:
		s.omitsZero = kind != reflect.Pointer
	}
	if value, known := defaults()[id]; known {
		s.fallback = value
	}
	s.derive = derivedDefault(id)

	strategies := strings.Split(field.Tag.Get("patchStrategy"), ",")
	s.replaced = slices.Contains(strategies, "replace")
	s.atomic = isAtomicField(id, s.atomic)
	if slices.Contains(strategies, "merge") {
		s.patchKey = field.Tag.Get("patchMergeKey")
		s.set = s.patchKey == ""
	}
	if s.keys = fullKeys(id); s.keys == nil && s.patchKey != "" {
		s.keys = []string{s.patchKey}
	}
	return s
}

func markExclusive(fields map[string]*Schema, group []string) {
	for _, name := range group {
		if field := fields[name]; field != nil {
			others := slices.DeleteFunc(slices.Clone(group), func(other string) bool { return other == name })
			field.excludes = append(field.excludes, others...)
		}
	}
}
