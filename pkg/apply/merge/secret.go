package merge

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/lastapplied"
)

// Mask stands in for a Secret's value.
const Mask = "***"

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

// checkSecret finds the values that the server would refuse, so that it has no occasion to quote them.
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
		f.Base, f.Live, f.Desired = mask(f.Base), mask(f.Live), mask(f.Desired)
	}
	return f
}

func mask(value any) any {
	if value == nil {
		return nil
	}
	entries := object(value)
	if entries == nil {
		return Mask
	}
	masked := make(map[string]any, len(entries))
	for name, entry := range entries {
		if masked[name] = nil; entry != nil {
			masked[name] = Mask
		}
	}
	return masked
}

// MaskSecret returns a Secret with its values and annotations hidden, and any other object as it is.
func MaskSecret(obj map[string]any) map[string]any {
	if !lastapplied.IsSecret(obj) {
		return obj
	}
	for _, path := range [][]string{{"data"}, {"stringData"}, {"metadata", "annotations"}} {
		if value := dig(obj, path...); value != nil {
			obj = nested.With(obj, mask(value), path...)
		}
	}
	return obj
}

// SecretValues returns the values of a Secret, plain and in base64, with those in its last-applied annotation.
func SecretValues(obj map[string]any) []string {
	if !lastapplied.IsSecret(obj) {
		return nil
	}
	var values []string
	recorded, _ := lastapplied.Read(obj) // a corrupt annotation has no values to find
	for _, version := range []map[string]any{obj, recorded} {
		for _, field := range []string{"data", "stringData"} {
			for _, value := range object(version[field]) {
				if value == nil || value == "" {
					continue
				}
				written := fmt.Sprint(value)
				values = append(values, written)
				if field == "stringData" {
					values = append(values, base64.StdEncoding.EncodeToString([]byte(written)))
				} else if plain, err := base64.StdEncoding.DecodeString(written); err == nil && len(plain) > 0 {
					values = append(values, string(plain))
				}
			}
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}
