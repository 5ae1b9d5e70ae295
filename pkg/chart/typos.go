package chart

import (
	"bytes"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"example.com/kubectl-release/pkg/chart/values"
)

// typos warns of the user's keys that the chart never mentions, and that are one typo away from a key that it has.
// Charts accept many keys that have no default, so a key that is merely unknown says nothing.
func (p *Prepared) typos() []string {
	var warnings []string
	var check func(n *node, path string, user map[string]any, known []map[string]any)
	check = func(n *node, path string, user map[string]any, known []map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(user)) {
			inner, isTable := user[key].(map[string]any)
			below, isKnown := tablesAt(known, key)
			owner := n
			if i := slices.IndexFunc(n.children, func(c *node) bool { return c.metadata.Name == key }); i >= 0 {
				owner, below, isKnown = n.children[i], append(below, n.children[i].defaults), true
			}
			if isKnown && isTable {
				check(owner, values.Child(path, key), inner, below)
			}
			if isKnown {
				continue
			}
			if meant := closestKey(key, known, user); meant != "" && !p.root.chart.mentions(key) {
				warnings = append(warnings, fmt.Sprintf("%s: the chart has no value %s. Did you mean %s?",
					p.origins().Of(values.Child(path, key), user[key]), values.Child(path, key), values.Child(path, meant)))
			}
		}
	}
	check(p.root, "", p.user, []map[string]any{p.root.defaults})
	return warnings
}

func tablesAt(known []map[string]any, key string) (below []map[string]any, found bool) {
	for _, table := range known {
		value, exists := table[key]
		if inner, ok := value.(map[string]any); ok {
			below = append(below, inner)
		}
		found = found || exists
	}
	return below, found
}

// closestKey returns the known key that key is a typo of, unless the user has set that one too.
func closestKey(key string, known []map[string]any, user map[string]any) string {
	best := ""
	for _, table := range known {
		if len(table) > 1000 { // data, not settings
			continue
		}
		for candidate := range table {
			if _, alsoSet := user[candidate]; !alsoSet && isTypo(key, candidate) && (best == "" || candidate < best) {
				best = candidate
			}
		}
	}
	return best
}

// isTypo says whether a and b differ only in case and separators, or also by one letter that is added, left out,
// changed or swapped with the next. Numbered keys, such as node1 and node2, differ on purpose.
func isTypo(a, b string) bool {
	if len(a) > len(b)+3 || len(b) > len(a)+3 {
		return false
	}
	a, b = foldKey(a), foldKey(b)
	if a == b {
		return true
	}
	shortest := min(len(a), len(b))
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	switch {
	case strings.ContainsAny(a+b, "0123456789") || shortest < 3:
		return false
	case len(a) == 1 && len(b) == 1:
		return shortest > 4 // among short words, such as port and sort, a difference of one letter is not a typo
	case len(a) == 2 && len(b) == 2:
		return a[0] == b[1] && a[1] == b[0]
	}
	return len(a)+len(b) == 1
}

func foldKey(key string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, key)
}

// mentions says whether a template reads a key of that name, or values.yaml or the schema shows it, in a comment too.
func (c *Chart) mentions(key string) bool {
	quoted := []byte(`"` + key + `"`)
	reads := func(file File) bool { return bytes.Contains(file.Data, quoted) || containsWord(file.Data, "."+key) }
	return containsWord(c.RawFile(valuesFile), " "+key+":") || bytes.Contains(c.Schema, quoted) ||
		slices.ContainsFunc(c.Templates, reads) ||
		slices.ContainsFunc(c.Subcharts, func(sub *Chart) bool { return sub.mentions(key) })
}

// containsWord finds word where no letter or digit follows it.
func containsWord(text []byte, word string) bool {
	for found := true; found; {
		_, text, found = bytes.Cut(text, []byte(word))
		if found && (len(text) == 0 || !unicode.IsLetter(rune(text[0])) && !unicode.IsDigit(rune(text[0]))) {
			return true
		}
	}
	return false
}
