package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/values"
)

// JSON has one type of number, and templates see two: --set gives integers, and a values file gives floats, which
// print a million as 1e+06. Values that are used again must get their types back, or they would render differently.

// integerPaths lists the values that are integers. It is never nil, which would mean that the types are not known.
func integerPaths(table map[string]any) []string {
	paths := []string{}
	for _, entry := range (values.Origins{}).List(table, "") {
		switch entry.Value.(type) {
		case int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64:
			paths = append(paths, entry.Path)
		}
	}
	return paths
}

var errConfig = errors.New(`unexpected value at "/config"`)

// decodeConfig reads the user's values. A whole number for which wasInteger holds is an int64, and any other a float64.
func decodeConfig(text []byte, wasInteger func(path string, number int64) bool) (map[string]any, error) {
	if text == nil {
		return nil, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var table map[string]any
	if decoder.Decode(&table) != nil {
		return nil, errConfig
	}
	var failure error
	var typed func(path string, value any) any
	typed = func(path string, value any) any {
		switch v := value.(type) {
		case map[string]any:
			for key, item := range v {
				v[key] = typed(values.Child(path, key), item)
			}
		case []any:
			for i, item := range v {
				v[i] = typed(values.Item(path, i), item)
			}
		case json.Number:
			if whole, err := v.Int64(); err == nil && wasInteger(path, whole) {
				return whole
			}
			float, err := v.Float64()
			if err != nil {
				failure = errConfig
			}
			return float
		}
		return value
	}
	typed("", table)
	return table, failure
}

// integerTest returns a function that identifies the integers among a stored record's values.
func (r *Record) integerTest() func(path string, number int64) bool {
	if r.Extra.Integers != nil {
		paths := slices.Sorted(slices.Values(r.Extra.Integers))
		return func(path string, _ int64) bool {
			_, found := slices.BinarySearch(paths, path)
			return found
		}
	}
	needsFloats := sync.OnceValue(r.source.templatesNeedFloats)
	return func(path string, number int64) bool {
		if origin, known := r.Extra.Origins[path]; known {
			return origin == "--set"
		}
		return printedAsInteger(r.Manifest, number) && !needsFloats()
	}
}

// printedAsInteger guesses the type in a record that Helm wrote: the manifest has the number's digits, and not the
// different form in which a float is printed.
func printedAsInteger(manifest string, number int64) bool {
	asInteger, asFloat := fmt.Sprint(number), fmt.Sprint(float64(number))
	return asInteger != asFloat && strings.Contains(manifest, asInteger) && !strings.Contains(manifest, asFloat)
}

// templatesNeedFloats reports whether the stored chart may have made those digits from a float, in a way that an
// integer would break.
func (p *payload) templatesNeedFloats() bool {
	var stored struct {
		Chart Sources `json:"chart"`
	}
	if p.unmarshal(&stored) != nil {
		return true
	}
	return slices.ContainsFunc(stored.Chart.Templates, func(file chart.File) bool {
		return bytes.Contains(file.Data, []byte("%.0f")) || bytes.Contains(file.Data, []byte("%.f"))
	})
}
