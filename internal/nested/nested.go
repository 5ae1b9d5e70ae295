// Package nested reads and changes values deep inside decoded objects, without copying more than it must.
package nested

import "maps"

// Get reads a value. A missing one, or one of another type, reads as zero.
func Get[T any](obj map[string]any, path ...string) T {
	var value any = obj
	for _, name := range path {
		table, _ := value.(map[string]any)
		value = table[name]
	}
	typed, _ := value.(T)
	return typed
}

// Items reads a list of objects.
func Items(obj map[string]any, path ...string) []map[string]any {
	var objects []map[string]any
	for _, item := range Get[[]any](obj, path...) {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// With returns obj with one value set, or deleted if it is nil. It copies only the maps on the path to the value.
func With(obj map[string]any, value any, path ...string) map[string]any {
	if value == nil {
		if _, present := Get[map[string]any](obj, path[:len(path)-1]...)[path[len(path)-1]]; !present {
			return obj
		}
	}
	if len(path) > 1 {
		value = With(Get[map[string]any](obj, path[0]), value, path[1:]...)
	}
	changed := make(map[string]any, len(obj)+1)
	maps.Copy(changed, obj)
	if changed[path[0]] = value; value == nil {
		delete(changed, path[0])
	}
	return changed
}
