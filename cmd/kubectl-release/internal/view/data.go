package view

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/redact"
)

// JSON prints value on one line, as Helm's -o json does.
func JSON(w io.Writer, value any) error {
	w, data, err := maskedJSON(w, value)
	if err != nil {
		return err
	}
	_, err = w.Write(append(escapeControls(data), '\n'))
	return err
}

// escapeControls escapes DEL, the C1 controls and the bidirectional marks, because a terminal interprets them and
// encoding/json does not escape them.
func escapeControls(data []byte) []byte {
	text := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if r >= unicode.MaxASCII && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			text = fmt.Appendf(text, `\u%04x`, r)
		} else {
			text = utf8.AppendRune(text, r)
		}
	}
	return text
}

// YAML prints value by its JSON field names.
func YAML(w io.Writer, value any) error {
	w, data, err := maskedJSON(w, value)
	if err == nil {
		data, err = yaml.JSONToYAML(data)
	}
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

// maskedJSON encodes value, and returns the writer to send it to. If w masks, each string is masked here instead,
// since masking the finished text could break its syntax.
func maskedJSON(w io.Writer, value any) (io.Writer, []byte, error) {
	data, err := json.Marshal(value)
	masked, ok := w.(*redact.Writer)
	if !ok || err != nil {
		return w, data, err
	}
	return redact.Unmasked(w), masked.Redactor().JSON(data), masked.Flush()
}

// redactorOf returns the redactor that w masks with, or nil.
func redactorOf(w io.Writer) *redact.Redactor {
	if masked, ok := w.(*redact.Writer); ok {
		return masked.Redactor()
	}
	return nil
}
