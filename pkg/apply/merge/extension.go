package merge

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// extensionSchema describes the two built-in kinds whose Go types are not part of client-go, or returns nil.
// None of their lists has a key, so all that matters is which empty values the server leaves out.
func extensionSchema(kind schema.GroupKind) *Schema {
	var spec *Schema
	switch kind {
	case schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}:
		spec = definitionSpec()
	case schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}:
		spec = block(map[string]*Schema{"service": serviceReference(), "caBundle": caBundleSchema()})
	default:
		return nil
	}
	return kindSchema(block(map[string]*Schema{"spec": spec}))
}

// block is an optional struct whose other fields are left out when they are empty.
func block(fields map[string]*Schema) *Schema {
	plain := &Schema{omitsZero: true}
	return &Schema{fields: func() map[string]*Schema { return fields }, items: func() *Schema { return plain }}
}

// many is a list or a map of item.
func many(item *Schema) *Schema {
	return &Schema{omitsZero: true, items: func() *Schema { return item }}
}

func serviceReference() *Schema {
	return block(map[string]*Schema{"port": {fallback: 443}, "name": {required: true}})
}

func caBundleSchema() *Schema { return &Schema{omitsZero: true, sameScalar: sameBytes} }

func definitionSpec() *Schema {
	client := map[string]*Schema{"service": serviceReference(), "url": {}, "caBundle": caBundleSchema()}
	markExclusive(client, []string{"service", "url"})
	webhook := block(map[string]*Schema{"clientConfig": block(client)})
	webhook.id = "CustomResourceConversion.webhook"
	conversion := block(map[string]*Schema{
		"strategy": {id: "CustomResourceConversion.strategy", omitsZero: true, required: true, fallback: "None"},
		"webhook":  webhook,
	})
	conversion.fallback = map[string]any{}
	return block(map[string]*Schema{
		"conversion": conversion,
		"names": block(map[string]*Schema{
			"singular": {omitsZero: true, derive: func(names map[string]any) any { return strings.ToLower(text(names["kind"])) }},
			"listKind": {omitsZero: true, derive: func(names map[string]any) any { return text(names["kind"]) + "List" }},
		}),
		"versions": many(block(map[string]*Schema{
			"additionalPrinterColumns": many(block(nil)),
			"subresources":             unknown,
			"schema":                   block(map[string]*Schema{"openAPIV3Schema": jsonSchema()}),
		})),
	})
}

// jsonSchema describes a CRD's openAPIV3Schema, which holds more of its own kind.
func jsonSchema() *Schema {
	fields := map[string]*Schema{"x-kubernetes-validations": many(block(map[string]*Schema{"optionalOldSelf": unknown}))}
	self := block(fields)
	for _, name := range []string{"items", "additionalProperties", "not"} {
		fields[name] = self
	}
	for _, name := range []string{"properties", "allOf", "anyOf", "oneOf"} {
		fields[name] = many(self)
	}
	for name := range strings.FieldsSeq(`default example minimum maximum minLength maxLength minItems maxItems
		minProperties maxProperties x-kubernetes-preserve-unknown-fields`) {
		fields[name] = unknown // zero is a value here
	}
	return self
}
