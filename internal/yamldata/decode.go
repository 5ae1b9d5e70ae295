// Package yamldata reads and writes YAML as Kubernetes and Helm do: YAML 1.1, in the types of encoding/json.
// Its results are those of sigs.k8s.io/yaml, on the same parser and emitter, without the detour through JSON text.
package yamldata

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"go.yaml.in/yaml/v2"
)

const (
	// MaxDepth is how deep maps and lists may nest.
	MaxDepth = 1000
	// maxExpanded bounds the text of a document once its aliases are written out.
	maxExpanded = 128 << 20
)

// ErrTooDeep reports nesting beyond MaxDepth.
var ErrTooDeep = errors.New("nested more than 1000 levels deep")

// Options adjust Decode.
type Options struct {
	// Integers makes whole numbers int64, as in Kubernetes objects. Otherwise all are float64, as in Helm's values.
	Integers bool
	// Whole refuses text after the document's end, which Helm and kubectl drop silently.
	Whole bool
}

// Decode reads one document into nil, bool, float64, int64, string, []any and map[string]any.
func Decode(text string, opts Options) (any, error) {
	var parsed any
	decoder := yaml.NewDecoder(strings.NewReader(text))
	if err := decoder.Decode(&parsed); err != nil {
		if errors.Is(err, io.EOF) {
			return nil, nil
		}
		return nil, err
	}
	if opts.Whole {
		if err := decoder.Decode(new(any)); err == nil {
			return nil, errors.New("a line that starts with --- must hold nothing else")
		} else if !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	c := converter{integers: opts.Integers}
	return c.convert(parsed, 0)
}

type converter struct {
	integers bool
	size     int
}

func (c *converter) convert(value any, depth int) (_ any, err error) {
	if depth > MaxDepth {
		return nil, ErrTooDeep
	}
	switch v := value.(type) {
	case map[any]any:
		return c.table(v, depth)
	case []any:
		for i, item := range v {
			if v[i], err = c.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
	case string:
		if c.size += len(v); c.size > maxExpanded {
			return nil, fmt.Errorf("aliases expand to more than %d MiB", maxExpanded>>20)
		}
		if !utf8.ValidString(v) { // from !!binary
			return string([]rune(v)), nil
		}
	case int:
		return c.integer(int64(v)), nil
	case int64:
		return c.integer(v), nil
	case uint64:
		return float64(v), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, fmt.Errorf("%v is not a number that JSON can hold: quote it", v)
		}
		if whole, ok := wholeNumber(v).(int64); ok && c.integers {
			return whole, nil
		}
	case time.Time:
		return v.Format(time.RFC3339Nano), nil
	}
	return value, nil
}

func (c *converter) table(parsed map[any]any, depth int) (any, error) {
	table := make(map[string]any, len(parsed))
	for key, item := range parsed {
		name, ok := Text(key)
		if !ok {
			return nil, errors.New("a key is null or too large a number: quote it")
		}
		c.size += len(name)
		var err error
		if table[name], err = c.convert(item, depth+1); err != nil {
			return nil, err
		}
	}
	return table, nil
}

func (c *converter) integer(n int64) any {
	if c.integers {
		return n
	}
	return float64(n)
}

// Text returns a string, number or boolean as the string that it becomes where only a string will do.
func Text(scalar any) (string, bool) {
	switch v := scalar.(type) {
	case string:
		return v, true
	case bool, int, int64:
		return fmt.Sprint(v), true
	case float64:
		text := strconv.FormatFloat(v, 'g', -1, 32)
		return strings.NewReplacer("+Inf", ".inf", "-Inf", "-.inf", "NaN", ".nan").Replace(text), true
	}
	return "", false
}

// wholeNumber returns f as an integer if JSON would print it as one that fits 64 bits, and otherwise as it is.
func wholeNumber(f float64) any {
	switch {
	case f != math.Trunc(f) || math.Abs(f) >= 1e20:
		return f
	case math.Abs(f) < 1<<53:
		return int64(f)
	}
	digits := strconv.FormatFloat(f, 'f', -1, 64) // the shortest digits that identify f, padded with zeros
	if n, err := strconv.ParseInt(digits, 10, 64); err == nil {
		return n
	}
	if n, err := strconv.ParseUint(digits, 10, 64); err == nil {
		return n
	}
	return f
}
