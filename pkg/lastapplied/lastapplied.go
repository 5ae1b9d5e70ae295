// Package lastapplied reads and writes the annotation in which kubectl apply records the manifest that it
// applied last. The text is byte for byte kubectl's, with two exceptions: a Secret's holds key names without
// values, and an object that is too large for the annotation gets none.
package lastapplied

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	kjson "k8s.io/apimachinery/pkg/util/json"
)

// Key is the name of the annotation.
const Key = "kubectl.kubernetes.io/last-applied-configuration"

// Limit is the most bytes that the API server allows for all the annotations of an object, names included.
const Limit = 256 << 10

// ErrCorrupt means that the annotation does not hold a JSON object.
var ErrCorrupt = errors.New("the last-applied annotation is not a JSON object")

// Encode returns the annotation for a manifest, or "" if it would not fit in Limit beside the other
// annotations that the object will carry.
func Encode(manifest, others map[string]any) (string, error) {
	room := Limit - len(Key)
	for name, value := range others {
		if text, _ := value.(string); name != Key {
			room -= len(name) + len(text)
		}
	}
	recorded := withoutAnnotation(Redact(manifest))
	if roomAfter(recorded, room) < 0 {
		return "", nil
	}
	data, err := json.Marshal(recorded)
	if err != nil {
		return "", fmt.Errorf("encode the last-applied annotation: %w", err)
	}
	if len(data) >= room {
		return "", nil
	}
	return string(data) + "\n", nil
}

// Text returns the annotation of obj, or "" if it has none.
func Text(obj map[string]any) string {
	text, _ := annotations(obj)[Key].(string)
	return text
}

// Read returns the manifest that the annotation of obj records, or nil if it has none.
func Read(obj map[string]any) (map[string]any, error) { return Decode(Text(obj)) }

// Decode returns the manifest in the text of an annotation, or nil for no text.
func Decode(text string) (map[string]any, error) {
	if text == "" {
		return nil, nil
	}
	var manifest map[string]any
	if kjson.Unmarshal([]byte(text), &manifest) != nil {
		return nil, ErrCorrupt // the decoder's own message may quote a Secret
	}
	return manifest, nil
}

// Redact returns a Secret with every value empty, and any other object as it is. The key names are all that a
// three-way merge needs of its base. It does not change obj.
func Redact(obj map[string]any) map[string]any {
	if !IsSecret(obj) {
		return obj
	}
	redacted := maps.Clone(obj)
	for _, field := range []string{"data", "stringData"} {
		if values, ok := obj[field].(map[string]any); ok {
			names := make(map[string]any, len(values))
			for name := range values {
				names[name] = ""
			}
			redacted[field] = names
		} else if obj[field] != nil {
			delete(redacted, field)
		}
	}
	return redacted
}

// IsSecret reports whether obj is a Secret of the core API.
func IsSecret(obj map[string]any) bool { return obj["kind"] == "Secret" && obj["apiVersion"] == "v1" }

func annotations(obj map[string]any) map[string]any {
	metadata, _ := obj["metadata"].(map[string]any)
	all, _ := metadata["annotations"].(map[string]any)
	return all
}

// withoutAnnotation keeps the annotation from holding itself. Like kubectl, it always leaves a map of
// annotations, in which null has become the empty string.
func withoutAnnotation(obj map[string]any) map[string]any {
	others := map[string]any{}
	for name, value := range annotations(obj) {
		if value == nil {
			value = ""
		}
		others[name] = value
	}
	delete(others, Key)
	metadata := map[string]any{}
	if own, ok := obj["metadata"].(map[string]any); ok {
		maps.Copy(metadata, own)
	}
	metadata["annotations"] = others
	result := make(map[string]any, len(obj))
	maps.Copy(result, obj)
	result["metadata"] = metadata
	return result
}

// roomAfter subtracts from room a lower bound on the encoded size of value. It stops once there is no room,
// so that a CRD of several megabytes is not encoded just to find that it does not fit.
func roomAfter(value any, room int) int {
	switch value := value.(type) {
	case string:
		return room - len(value)
	case map[string]any:
		for key, item := range value {
			if room = roomAfter(item, room-len(key)-len(`"":,`)); room < 0 {
				break
			}
		}
	case []any:
		for _, item := range value {
			if room = roomAfter(item, room-1); room < 0 {
				break
			}
		}
	}
	return room
}
