package view

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"
)

// JSON prints value on one line, as Helm's -o json does.
func JSON(w io.Writer, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// encoding/json leaves DEL, the C1 controls and the marks that reorder text as they are, and a terminal obeys them.
	text := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if r >= unicode.MaxASCII && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			text = fmt.Appendf(text, `\u%04x`, r)
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	_, err = w.Write(append(text, '\n'))
	return err
}

// YAML prints value by its JSON field names.
func YAML(w io.Writer, value any) error {
	data, err := yaml.Marshal(value)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}
