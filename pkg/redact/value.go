package redact

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	"example.com/kubectl-release/internal/nested"
)

// Value returns a masked copy of a decoded document, or of the part of one at path, such as env[TOKEN].value.
// Beyond what Text does, it masks by field, even if the value is short: a Secret's data and annotations, what was
// decrypted, and any value under the key of a credential.
func (r *Redactor) Value(path string, value any) any {
	if r == nil {
		return value
	}
	m := fieldMasker{known: r.current()}
	if m.known != nil {
		m.hidden = m.known.fields
	}
	return m.mask(keyOfPath(path), value)
}

// Values is Value for a map of a chart's values. It also masks each that was decrypted or went into a Secret.
func (r *Redactor) Values(table map[string]any) map[string]any {
	c := r.current()
	if c == nil || table == nil {
		return table
	}
	return fieldMasker{known: c, hidden: c.values}.table("", table)
}

type fieldMasker struct {
	known  *compiled
	hidden set[Field]
}

func (m fieldMasker) mask(key string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		return m.table(key, value)
	case []any:
		list := slices.Clone(value)
		for i, item := range value {
			list[i] = m.mask(keyOfItem(key, value, i), item)
		}
		return list
	}
	for _, text := range spellings(value) {
		if field := (Field{key, text}); m.hidden[field] || isCredential(field) {
			return Mask
		}
		if safe := m.known.text(text); safe != text {
			return safe
		}
	}
	return value
}

func (m fieldMasker) table(key string, table map[string]any) map[string]any {
	if table == nil {
		return nil
	}
	if isSecret(table) {
		for _, path := range [][]string{{"data"}, {"stringData"}, {"metadata", "annotations"}} {
			if value := nested.Get[any](table, path...); value != nil {
				table = nested.With(table, Hide(value), path...)
			}
		}
	}
	safe := make(map[string]any, len(table))
	for name, value := range table {
		safe[m.known.text(name)] = m.mask(keyOfEntry(key, table, name), value)
	}
	return safe
}

// Hide replaces a value with the mask. A map keeps its keys, and an absent value stays absent.
func Hide(value any) any {
	table, isTable := value.(map[string]any)
	switch {
	case value == nil:
		return nil
	case !isTable:
		return Mask
	}
	hidden := make(map[string]any, len(table))
	for name, entry := range table {
		hidden[name] = nil
		if entry != nil {
			hidden[name] = Mask
		}
	}
	return hidden
}

// Strings returns a copy of a struct, or of a pointer to one or a list of them, with each exported string masked.
// It is for text that is about to be cut, wrapped or escaped, after which a secret could not be found. Maps,
// interfaces and named types of string are left as they are.
func Strings[T any](r *Redactor, value T) T {
	if c := r.current(); c != nil {
		c.maskStrings(reflect.ValueOf(&value).Elem())
	}
	return value
}

// maskStrings changes v, and gives it its own copy of whatever it shares with others.
func (c *compiled) maskStrings(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		for i := range v.NumField() {
			c.maskStrings(v.Field(i))
		}
	case !v.CanSet() || v.IsZero():
	case v.Type() == reflect.TypeFor[string]():
		v.SetString(c.text(v.String()))
	case kind == reflect.Pointer:
		own := reflect.New(v.Type().Elem())
		own.Elem().Set(v.Elem())
		c.maskStrings(own.Elem())
		v.Set(own)
	case kind == reflect.Slice:
		v.Set(reflect.AppendSlice(reflect.MakeSlice(v.Type(), 0, v.Len()), v))
		for i := range v.Len() {
			c.maskStrings(v.Index(i))
		}
	}
}

// JSON masks the string values in JSON as encoding/json writes it. The result is as valid as data, and has the same keys.
func (r *Redactor) JSON(data []byte) []byte {
	c := r.current()
	if c == nil {
		return data
	}
	safe := make([]byte, 0, len(data))
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(safe, data...)
		}
		end := endOfString(data, start)
		safe = append(safe, data[:start]...)
		literal := data[start:end]
		if data = data[end:]; !bytes.HasPrefix(data, []byte(":")) {
			literal = c.jsonString(literal)
		}
		safe = append(safe, literal...)
	}
}

func endOfString(data []byte, start int) int {
	for i := start + 1; i < len(data); i++ {
		switch data[i] {
		case '\\':
			i++
		case '"':
			return i + 1
		}
	}
	return len(data)
}

func (c *compiled) jsonString(literal []byte) []byte {
	var text string
	if json.Unmarshal(literal, &text) != nil {
		return literal
	}
	if safe := c.text(text); safe != text {
		literal, _ = json.Marshal(safe) // a string always encodes
	}
	return literal
}
