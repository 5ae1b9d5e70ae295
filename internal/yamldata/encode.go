package yamldata

import (
	"encoding/json"
	"math"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"
)

// Encode writes value as YAML: by its JSON field names, with sorted keys and a final newline.
func Encode(value any) (string, error) {
	plain, err := asJSONSees(value, 0)
	if err != nil {
		return "", err
	}
	// Charts print far more empty maps and lists than anything else, and an emitter is costly to set up.
	switch v := plain.(type) {
	case nil:
		return "null\n", nil
	case bool:
		return strconv.FormatBool(v) + "\n", nil
	case map[string]any:
		if len(v) == 0 {
			return "{}\n", nil
		}
	case []any:
		if len(v) == 0 {
			return "[]\n", nil
		}
	}
	text, err := yaml.Marshal(plain)
	return string(text), err
}

// asJSONSees returns what value would be if it were written as JSON and read as YAML.
func asJSONSees(value any, depth int) (_ any, err error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	switch v := value.(type) {
	case nil, bool, int, int64:
		return value, nil
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return wholeNumber(v), nil
		}
	case string:
		if survivesJSON(v) {
			return value, nil
		}
	case []any:
		if v == nil {
			return nil, nil
		}
		list := make([]any, len(v))
		for i, item := range v {
			if list[i], err = asJSONSees(item, depth+1); err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		if v == nil {
			return nil, nil
		}
		table := make(map[string]any, len(v))
		for key, item := range v {
			if !survivesJSON(key) {
				return throughJSON(value)
			}
			if table[key], err = asJSONSees(item, depth+1); err != nil {
				return nil, err
			}
		}
		return table, nil
	}
	return throughJSON(value)
}

func throughJSON(value any) (plain any, err error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	err = yaml.Unmarshal(text, &plain)
	return plain, err
}

// survivesJSON is false for the few characters that JSON writes unescaped and YAML refuses or reads as a line break.
func survivesJSON(text string) bool {
	for _, r := range text {
		if r >= 0x7f && (r < 0xa0 || r == 0xfeff || r >= utf8.RuneError && r <= 0xffff) {
			return false
		}
	}
	return true
}
