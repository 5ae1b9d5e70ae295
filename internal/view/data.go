package view

import (
	"encoding/json"
	"io"

	"sigs.k8s.io/yaml"
)

// JSON prints value on one line, as Helm's -o json does.
func JSON(w io.Writer, value any) error { return json.NewEncoder(w).Encode(value) }

// YAML prints value by its JSON field names.
func YAML(w io.Writer, value any) error {
	data, err := yaml.Marshal(value)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}
