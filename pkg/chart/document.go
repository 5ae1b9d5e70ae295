package chart

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/yamldata"
)

// Document is one YAML document, and the file that it came from.
type Document struct {
	Source  string
	Content string
}

// Hook is a document with the helm.sh/hook annotation.
type Hook struct {
	Document
	Name, Kind     string
	Events         []string
	Weight         int
	DeletePolicies []string
	LogPolicies    []string
}

const sourcePrefix = "# Source: "

// JoinManifest writes documents as Helm stores and prints them.
func JoinManifest(documents []Document) string {
	pieces := make([]string, 0, 5*len(documents))
	for _, d := range documents {
		pieces = append(pieces, "---\n"+sourcePrefix, d.Source, "\n", d.Content, "\n")
	}
	return strings.Join(pieces, "")
}

// ParseManifest splits a stored manifest into documents.
func ParseManifest(stored string) []Document {
	var documents []Document
	source := ""
	for _, part := range yamldata.Split(stored) {
		content := strings.TrimSuffix(part.Text, "\n")
		if rest, ok := strings.CutPrefix(content, sourcePrefix); ok {
			source, content, _ = strings.Cut(rest, "\n")
		}
		if content != "" {
			documents = append(documents, Document{Source: source, Content: content})
		}
	}
	return documents
}

// Objects decodes the document as kubectl does: whole numbers are int64, a list gives its items with its
// annotations, and a document with only comments gives nothing. Each call returns new maps, which the caller may change.
func (d Document) Objects() ([]map[string]any, error) { return new(Decoder).Objects(d) }

// Decoder parses each distinct document once, which saves time because most of an upgrade's documents are those of the
// revision before it. The zero value is ready, and safe for concurrent use.
type Decoder struct {
	seen sync.Map // a document's content -> func() (any, error)
}

// Objects is Document.Objects for a caller that does not change the result.
func (c *Decoder) Objects(d Document) ([]map[string]any, error) {
	value, err := c.decode(d.Content, false)
	if err != nil {
		return nil, yamldata.Part{Text: d.Content}.Locate(d.Source, d.Content, err)
	}
	objects, err := flatten(value)
	return objects, within(d.Source, err)
}

// decode reads a document with the newline that follows it in a manifest, which a block scalar keeps. A nil
// Decoder remembers nothing.
func (c *Decoder) decode(content string, whole bool) (any, error) {
	parse := sync.OnceValues(func() (any, error) {
		return yamldata.Decode(content+"\n", yamldata.Options{Integers: true, Whole: whole})
	})
	if c != nil {
		// An earlier result has not been through the stricter check.
		if known, _ := c.seen.LoadOrStore(content, parse); !whole {
			parse = known.(func() (any, error))
		}
	}
	return parse()
}

func flatten(value any) ([]map[string]any, error) {
	if value == nil {
		return nil, nil
	}
	object, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New("a document is not a Kubernetes object: it needs apiVersion, kind and metadata")
	}
	kind, _ := object["kind"].(string)
	apiVersion, _ := object["apiVersion"].(string)
	switch {
	case kind == "":
		return nil, errors.New("a document has no kind")
	case apiVersion == "":
		return nil, fmt.Errorf("a %s has no apiVersion", kind)
	}
	items, isList := object["items"].([]any)
	if _, named := object["items"]; !isList && (!strings.HasSuffix(kind, "List") || !named && kind != "List") {
		return []map[string]any{object}, nil
	}
	var objects []map[string]any
	for _, item := range items {
		// The items of a typed list, such as a ConfigMapList, may leave their type out.
		if inner, ok := item.(map[string]any); ok && inner["kind"] == nil && inner["apiVersion"] == nil {
			item = nested.With(nested.With(inner, apiVersion, "apiVersion"), strings.TrimSuffix(kind, "List"), "kind")
		}
		flat, err := flatten(item)
		if err != nil {
			return nil, err
		}
		for _, inner := range flat {
			objects = append(objects, withAnnotationsOf(object, inner))
		}
	}
	return objects, nil
}

// withAnnotationsOf gives an item those annotations of its list that it does not set itself. The list never reaches
// the cluster, so a policy such as helm.sh/resource-policy would otherwise be lost.
func withAnnotationsOf(list, item map[string]any) map[string]any {
	annotations := maps.Clone(nested.Get[map[string]any](list, "metadata", "annotations"))
	if len(annotations) == 0 {
		return item
	}
	maps.Copy(annotations, nested.Get[map[string]any](item, "metadata", "annotations"))
	return nested.With(item, annotations, "metadata", "annotations")
}
