package merge

import (
	"maps"
	"slices"

	"example.com/kubectl-release/internal/nested"
)

// object returns value as a map, which is nil if value is anything else.
func object(value any) map[string]any {
	fields, _ := value.(map[string]any)
	return fields
}

// list returns value as a list, which is nil if value is anything else.
func list(value any) []any {
	items, _ := value.([]any)
	return items
}

func text(value any) string {
	s, _ := value.(string)
	return s
}

func number(value any) (float64, bool) {
	switch value := value.(type) {
	case int64:
		return float64(value), true
	case int:
		return float64(value), true
	case float64:
		return value, true
	}
	return 0, false
}

// dig returns a nested value, or nil.
func dig(value any, path ...string) any { return nested.Get[any](object(value), path...) }

func isZero(value any) bool {
	switch value := value.(type) {
	case nil:
		return true
	case string:
		return value == ""
	case bool:
		return !value
	case map[string]any:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	n, isNumber := number(value)
	return isNumber && n == 0
}

func isNested(value any) bool {
	switch value.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

// equal compares two JSON values exactly, except that 1 is 1.0.
func equal(a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		return ok && maps.EqualFunc(a, b, equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, equal)
	case int64:
		if b, ok := b.(int64); ok {
			return a == b // a float64 cannot tell large integers apart
		}
	}
	if x, ok := number(a); ok {
		y, ok := number(b)
		return ok && x == y
	}
	return a == b
}

func hasNulls(value any) bool {
	switch value := value.(type) {
	case map[string]any:
		for _, item := range value {
			if item == nil || hasNulls(item) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return item == nil || hasNulls(item) })
	}
	return false
}

// copyValue returns a deep copy.
func copyValue(value any) any {
	switch value := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(value))
		for name, item := range value {
			copied[name] = copyValue(item)
		}
		return copied
	case []any:
		copied := make([]any, len(value))
		for i, item := range value {
			copied[i] = copyValue(item)
		}
		return copied
	}
	return value
}
