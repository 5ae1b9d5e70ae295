package view

import (
	"cmp"
	"encoding/base64"
	"maps"
	"reflect"
	"strings"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
)

// masker passes a plan's values through the redactor, before a view cuts, wraps or escapes them.
type masker struct {
	// secrets is nil if they are to be shown.
	secrets *redact.Redactor
}

func newMasker(secrets *redact.Redactor, show bool) masker {
	if show {
		return masker{}
	}
	return masker{cmp.Or(secrets, &redact.Redactor{})}
}

// field returns a field's value as it is and as it will be.
func (m masker) field(f merge.Field) (before, after any) {
	shown := m.threeWay(f)
	if m.secrets == nil && f.Secret && strings.HasPrefix(f.Path, "data") {
		shown.Live, shown.Desired = decoded(f.Live), decoded(f.Desired)
	}
	if f.Action == merge.Keep || f.Action == merge.Remove {
		return shown.Live, nil
	}
	return m.pair(shown.Live, shown.Desired, f.Live, f.Desired)
}

// threeWay masks all three values of a field.
func (m masker) threeWay(f merge.Field) merge.Field {
	if m.secrets != nil {
		f = f.Masked()
	}
	f.Base, f.Live, f.Desired = m.secrets.Value(f.Path, f.Base), m.secrets.Value(f.Path, f.Live), m.secrets.Value(f.Path, f.Desired)
	return f
}

// schema masks the values in a CRD's summary, which is the caller's own.
func (m masker) schema(summary *plan.CRDSummary) *plan.CRDSummary {
	for i := 0; summary != nil && i < len(summary.Changes); i++ {
		c := &summary.Changes[i]
		c.Before, c.After = m.pair(m.secrets.Value(c.Field, c.Before), m.secrets.Value(c.Field, c.After), c.Before, c.After)
	}
	return summary
}

// decoded gives a Secret's value as the text that it stands for. Binary data stays in base64.
func decoded(value any) any {
	if text, ok := value.(string); ok {
		if plain, err := base64.StdEncoding.DecodeString(text); err == nil && utf8.Valid(plain) {
			return string(plain)
		}
	}
	return value
}

// versions returns a whole object as it is and as it will be; nil is absent.
func (m masker) versions(c *plan.Change) (before, after any) {
	before, after = content(c.Live), content(c.Predicted)
	switch c.Action {
	case plan.Create:
		before, after = nil, content(c.Desired)
	case plan.Delete:
		after = nil
	case plan.Keep, plan.Unchanged:
		after = before
	}
	return m.pair(m.secrets.Value("", before), m.secrets.Value("", after), before, after)
}

// pair takes two masked versions of a value. If the real values differ and the masked ones are equal, the second
// is marked, so that masking never hides that there is a change.
func (m masker) pair(before, after, realBefore, realAfter any) (any, any) {
	if m.secrets == nil {
		return before, after
	}
	return markChanged(before, after, realBefore, realAfter)
}

func markChanged(before, after, realBefore, realAfter any) (any, any) {
	switch b := before.(type) {
	case string:
		if after == b && !reflect.DeepEqual(realBefore, realAfter) {
			return b, b + " (changed)"
		}
	case map[string]any:
		a, _ := after.(map[string]any)
		realB, _ := realBefore.(map[string]any)
		realA, _ := realAfter.(map[string]any)
		for key := range b {
			if _, both := a[key]; both {
				b[key], a[key] = markChanged(b[key], a[key], realB[key], realA[key])
			}
		}
	case []any:
		a, _ := after.([]any)
		realB, _ := realBefore.([]any)
		realA, _ := realAfter.([]any)
		for i := range min(len(b), len(a), len(realB), len(realA)) {
			b[i], a[i] = markChanged(b[i], a[i], realB[i], realA[i])
		}
	}
	return before, after
}

// content is an object without its status and what the server and apply itself keep in its metadata.
func content(obj *kube.Object) any {
	if obj == nil {
		return nil
	}
	fields := without(obj.Object, "status")
	metadata := without(fields["metadata"], "managedFields", "resourceVersion", "generation", "uid", "creationTimestamp")
	annotations := without(metadata["annotations"], corev1.LastAppliedConfigAnnotation)
	if delete(metadata, "annotations"); len(annotations) > 0 {
		metadata["annotations"] = annotations
	}
	fields["metadata"] = metadata
	return fields
}

// without copies a map and leaves out the given keys. Anything else counts as an empty map.
func without(value any, keys ...string) map[string]any {
	fields, _ := value.(map[string]any)
	rest := make(map[string]any, len(fields))
	maps.Copy(rest, fields)
	for _, key := range keys {
		delete(rest, key)
	}
	return rest
}
