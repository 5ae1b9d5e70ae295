package generated

import (
	"slices"
	"strings"
)

// A short value appears in other text by chance. So it counts only as a whole word, or as the whole text.
const (
	minAsWord   = 4
	minAnywhere = 8
)

// index finds many values in a text in one pass. The zero value is empty.
type index[T any] struct {
	byMark map[string][]T
	// lengths holds the lengths of the marks by their first bytes, longest first.
	lengths map[string][]int
	// begins lets most positions of a text skip the lookup in lengths.
	begins *[256][256]bool
}

// span is the place of a value in a text. Two functions may have given the same value.
type span[T any] struct {
	start, end int
	items      []T
}

// markOf returns the part by which a value is found. One line of a PEM block survives indenting and quoting.
func markOf(text string) string {
	if lines := strings.SplitN(text, "\n", 3); isPEM(text) && len(lines) == 3 {
		return lines[1]
	}
	return text
}

func (x *index[T]) get(text string) []T { return x.byMark[markOf(text)] }

func (x *index[T]) remove(text string) { x.byMark[markOf(text)] = nil }

func (x *index[T]) has(text string) bool {
	_, known := x.byMark[markOf(text)]
	return known
}

func (x *index[T]) add(text string, item T) {
	if text == "" {
		return
	}
	if x.byMark == nil {
		x.byMark, x.lengths, x.begins = map[string][]T{}, map[string][]int{}, new([256][256]bool)
	}
	mark := markOf(text)
	x.byMark[mark] = append(x.byMark[mark], item)
	if len(mark) < minAsWord {
		return
	}
	x.begins[mark[0]][mark[1]] = true
	if lengths := x.lengths[mark[:minAsWord]]; !slices.Contains(lengths, len(mark)) {
		lengths = append(lengths, len(mark))
		slices.SortFunc(lengths, func(a, b int) int { return b - a })
		x.lengths[mark[:minAsWord]] = lengths
	}
}

// find returns the values in a text, from left to right. Of two that overlap it takes the first, then the longer.
func (x *index[T]) find(text string) []span[T] {
	if items := x.byMark[text]; len(items) > 0 {
		return []span[T]{{0, len(text), items}}
	}
	var spans []span[T]
	for start := 0; x.begins != nil && start+minAsWord <= len(text); start++ {
		if !x.begins[text[start]][text[start+1]] {
			continue
		}
		for _, length := range x.lengths[text[start:start+minAsWord]] {
			end := start + length
			if end > len(text) || length < minAnywhere && (inWord(text, start-1) || inWord(text, end)) {
				continue
			}
			if items := x.byMark[text[start:end]]; len(items) > 0 {
				spans, start = append(spans, span[T]{start, end, items}), end-1
				break
			}
		}
	}
	return spans
}

// all returns what find finds, without the places.
func (x *index[T]) all(text string) []T {
	var items []T
	for _, s := range x.find(text) {
		items = append(items, s.items...)
	}
	return items
}

// inWord reports whether a text has a letter or a digit at a position.
func inWord(text string, at int) bool {
	if at < 0 || at >= len(text) {
		return false
	}
	c := text[at]
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}
