package merge

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
)

// unset reports whether the server cannot tell value from an absent field.
func (s *Schema) unset(value any) bool { return value == nil || s.omitsZero && isZero(value) }

// isDefault reports whether live is what the server puts in this field of parent when it is left out.
func (s *Schema) isDefault(live any, parent map[string]any) bool {
	value := s.fallback
	if s.derive != nil {
		value = s.derive(parent)
	}
	return value != nil && s.same(value, live)
}

// same reports whether the server, given sent, would store live. Where that is not known, the answer is no:
// the dry run then decides.
func (s *Schema) same(sent, live any) bool {
	switch sent := sent.(type) {
	case map[string]any:
		live, ok := live.(map[string]any)
		return ok && s.sameMap(sent, live)
	case []any:
		live, ok := live.([]any)
		return ok && slices.EqualFunc(sent, live, s.item().same)
	}
	return equal(sent, live) || s.sameScalar != nil && live != nil && s.sameScalar(sent, live)
}

func (s *Schema) sameMap(sent, live map[string]any) bool {
	if !s.builtIn && (s.lacksNull(sent, live) || s.lacksNull(live, sent)) {
		return false
	}
	matched := 0
	for name, value := range sent {
		if field := s.field(name); !field.unset(value) {
			if !field.same(value, live[name]) && (live[name] != nil || !field.omitsZero || !field.same(value, map[string]any{})) {
				return false
			}
			if live[name] != nil {
				matched++
			}
		}
	}
	if matched == len(live) {
		return true
	}
	for name, value := range live {
		if field := s.field(name); field.unset(sent[name]) && !field.unset(value) && !field.isDefault(value, live) {
			return false
		}
	}
	return true
}

// sameQuantity knows that 1000m is 1, and 0.5Gi is 512Mi.
func sameQuantity(a, b any) bool {
	order, ok := compareQuantities(a, b)
	return ok && order == 0
}

func compareQuantities(a, b any) (order int, ok bool) {
	x, errX := resource.ParseQuantity(fmt.Sprint(a))
	y, errY := resource.ParseQuantity(fmt.Sprint(b))
	return x.Cmp(y), errX == nil && errY == nil
}

// sameBytes knows that base64 may be broken into lines.
func sameBytes(a, b any) bool {
	encoded, isText := a.(string)
	x, errX := base64.StdEncoding.DecodeString(encoded)
	y, errY := base64.StdEncoding.DecodeString(text(b))
	return isText && errX == nil && errY == nil && bytes.Equal(x, y)
}
