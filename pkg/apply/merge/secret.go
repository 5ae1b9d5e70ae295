package merge

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/lastapplied"
	"example.com/kubectl-release/pkg/redact"
)

// foldStringData moves a Secret's write-only stringData into data, as the server does.
func foldStringData(obj map[string]any) map[string]any {
	if _, present := obj["stringData"]; !present || !lastapplied.IsSecret(obj) {
		return obj
	}
	data := map[string]any{}
	maps.Copy(data, object(obj["data"]))
	for name, value := range object(obj["stringData"]) {
		data[name] = base64.StdEncoding.EncodeToString([]byte(text(value)))
	}
	return nested.With(nested.With(obj, nil, "stringData"), data, "data")
}

// checkSecret finds the values that the server would refuse, so that the server never quotes them in an error.
func checkSecret(obj map[string]any) error {
	if !lastapplied.IsSecret(obj) {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		values := object(obj[field])
		if values == nil && obj[field] != nil {
			return fmt.Errorf("%s is not a map of names to values", field)
		}
		for _, name := range slices.Sorted(maps.Keys(values)) {
			value, isText := values[name].(string)
			if !isText && values[name] != nil {
				return fmt.Errorf("%s%s is not a string; put it in quotes", field, step(name))
			}
			if field != "data" {
				continue
			}
			if _, err := base64.StdEncoding.DecodeString(value); err != nil {
				return fmt.Errorf("data%s is not base64; encode it with b64enc, or move it to stringData", step(name))
			}
		}
	}
	return nil
}

// Masked returns the field with the values of a Secret hidden.
func (f Field) Masked() Field {
	if f.Secret {
		f.Base, f.Live, f.Desired = redact.Hide(f.Base), redact.Hide(f.Live), redact.Hide(f.Desired)
	}
	return f
}
