package engine

import (
	"regexp"
	"sync"
	"sync/atomic"
	"text/template"

	"github.com/Masterminds/semver/v3"

	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/chart/internal/common"
)

// addShortcuts gives the same results as sprig, sooner, where charts spend their time: sprig compiles a pattern or
// a range on every call, and copies by reflection, a byte at a time.
func addShortcuts(functions template.FuncMap) {
	constraint, pattern := remember(semver.NewConstraint), remember(regexp.Compile)
	functions["semverCompare"] = func(wanted, version string) (bool, error) {
		c, err := constraint(wanted)
		if err != nil {
			return false, err
		}
		v, err := semver.NewVersion(version)
		return err == nil && c.Check(v), err
	}
	compiled := func(text string) *regexp.Regexp {
		re, err := pattern(text)
		if err != nil {
			panic(err) // text/template reports it as the error of the call
		}
		return re
	}
	functions["regexMatch"] = func(re, text string) bool {
		valid, err := pattern(re)
		return err == nil && valid.MatchString(text)
	}
	functions["regexFind"] = func(re, text string) string { return compiled(re).FindString(text) }
	functions["regexReplaceAll"] = func(re, text, with string) string { return compiled(re).ReplaceAllString(text, with) }
	functions["regexReplaceAllLiteral"] = func(re, text, with string) string {
		return compiled(re).ReplaceAllLiteralString(text, with)
	}

	copyOther := functions["deepCopy"].(func(any) any)
	deepCopy := func(value any) any {
		if value == nil {
			return copyOther(value) // an error
		}
		c := copier{copyOther: copyOther}
		return c.copy(value, 0)
	}
	functions["deepCopy"], functions["mustDeepCopy"] = deepCopy, deepCopy
}

// remember keeps the first thousand results of compile.
func remember[T any](compile func(string) (T, error)) func(string) (T, error) {
	var results sync.Map
	var count atomic.Int64
	return func(text string) (T, error) {
		if result, ok := results.Load(text); ok {
			return result.(T), nil
		}
		result, err := compile(text)
		if err == nil && count.Add(1) <= 1000 {
			results.Store(text, result)
		}
		return result, err
	}
}

type copier struct {
	copyOther func(any) any
	items     int
}

func (c *copier) copy(value any, depth int) any {
	if depth > yamldata.MaxDepth {
		panic(yamldata.ErrTooDeep)
	}
	c.items++
	checkItems(float64(c.items))
	switch v := value.(type) {
	case nil, string, bool, float64, int, int64, files: // no template can change these
		return value
	case common.Values:
		return common.Values(c.table(v, depth))
	case map[string]any:
		return c.table(v, depth)
	case []any:
		if v == nil {
			return value
		}
		list := make([]any, len(v))
		for i, item := range v {
			list[i] = c.copy(item, depth+1)
		}
		return list
	}
	return c.copyOther(value)
}

func (c *copier) table(table map[string]any, depth int) map[string]any {
	if table == nil {
		return nil
	}
	copied := make(map[string]any, len(table))
	for key, item := range table {
		copied[key] = c.copy(item, depth+1)
	}
	return copied
}
