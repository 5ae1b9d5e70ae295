package rollout

import (
	"maps"
	"reflect"
	"slices"

	"example.com/kubectl-release/pkg/kube"
)

// howSuperseded says how someone else's change to a workload has replaced the target's, or "" if it keeps all of ours.
func howSuperseded(target Target, now *kube.Object) string {
	if target.Desired == nil || now.GetGeneration() <= target.Object.GetGeneration() {
		return ""
	}
	written, current := templateOf(target.Object), templateOf(now)
	if sameTemplate(written, current) {
		return ""
	}
	if target.Before != nil && sameTemplate(templateOf(target.Before), current) {
		return "superseded: someone else has restored the earlier pod template"
	}
	if path := firstChange(templateOf(target.Desired), written, current, "spec.template"); path != "" {
		return "superseded by someone else's rollout, which changes " + path
	}
	return ""
}

// firstChange returns the path of a field that ours sets, and in which a and b differ. Only the shape of ours
// is used, since the server and its webhooks rewrite values.
func firstChange(ours, a, b any, path string) string {
	if ours == nil || a == nil || reflect.DeepEqual(a, b) {
		return ""
	}
	switch ours := ours.(type) {
	case map[string]any:
		a, _ := a.(map[string]any)
		b, _ := b.(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(ours)) {
			if changed := firstChange(ours[key], a[key], b[key], path+"."+key); changed != "" {
				return changed
			}
		}
		return ""
	case []any:
		a, _ := a.([]any)
		b, _ := b.([]any)
		return firstItemChange(ours, a, b, path)
	}
	return path
}

// firstItemChange lets others add to a list of objects, but not to a list of strings, such as a command.
func firstItemChange(ours, a, b []any, path string) string {
	for i, item := range ours {
		object, isObject := item.(map[string]any)
		if !isObject {
			return path
		}
		name, _ := object["name"].(string)
		named := func(other any) bool {
			object, _ := other.(map[string]any)
			return object["name"] == name
		}
		if name != "" {
			i = slices.IndexFunc(a, named)
		}
		if i < 0 || i >= len(a) || slices.ContainsFunc(b, func(other any) bool { return firstChange(item, a[i], other, path) == "" }) {
			continue
		}
		if j := slices.IndexFunc(b, named); j >= 0 {
			return firstChange(item, a[i], b[j], path+"["+name+"]")
		}
		return path
	}
	return ""
}
