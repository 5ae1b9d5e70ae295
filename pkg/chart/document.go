package chart

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"example.com/kubectl-release/internal/yamldata"
)

// Document is one YAML document, and the file that it came from.
type Document struct {
	Source  string
	Content string

	// decoded saves the first call of Objects from parsing what Render has parsed already.
	decoded *atomic.Pointer[decodedContent]
}

type decodedContent struct {
	content string
	value   any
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

// Equal says whether two documents have the same source and content.
func (d Document) Equal(other Document) bool {
	return d.Source == other.Source && d.Content == other.Content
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

// decodeContent reads a document with the newline that follows it in a manifest, which a block scalar keeps.
func decodeContent(content string, whole bool) (any, error) {
	return yamldata.Decode(content+"\n", yamldata.Options{Integers: true, Whole: whole})
}

// Objects decodes the document as kubectl does: whole numbers are int64, a list gives its items, and a document
// with only comments gives nothing. Each call returns new maps, which the caller may change.
func (d Document) Objects() ([]map[string]any, error) {
	var saved *decodedContent
	if d.decoded != nil {
		saved = d.decoded.Swap(nil)
	}
	if saved == nil || saved.content != d.Content {
		value, err := decodeContent(d.Content, false)
		if err != nil {
			return nil, yamldata.Part{Text: d.Content}.Locate(d.Source, d.Content, err)
		}
		saved = &decodedContent{value: value}
	}
	objects, err := flatten(saved.value)
	return objects, within(d.Source, err)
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
			inner["kind"], inner["apiVersion"] = strings.TrimSuffix(kind, "List"), apiVersion
		}
		flat, err := flatten(item)
		if err != nil {
			return nil, err
		}
		objects = append(objects, flat...)
	}
	return objects, nil
}
