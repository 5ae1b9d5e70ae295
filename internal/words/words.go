// Package words holds the small pieces of wording that several packages need.
package words

import (
	"fmt"
	"slices"
	"strings"
)

// Mentions reports whether text holds one of the phrases, in any case.
func Mentions(text string, phrases ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, strings.ToLower(phrase)) })
}

// More stands for the items that a list leaves out.
func More(count int) string { return fmt.Sprintf("and %d more", count) }

// Shorten returns the first items of a long list, followed by the number of the others.
func Shorten(items []string, shown int) []string {
	if len(items) <= shown {
		return items
	}
	return append(slices.Clip(items[:shown]), More(len(items)-shown))
}

// Some names the first few of many items on one line.
func Some[T any](items []T) string {
	const shown = 3
	names := make([]string, min(len(items), shown+1))
	for i := range names {
		names[i] = fmt.Sprint(items[i])
	}
	if len(items) > shown+1 {
		return strings.Join(names[:shown], ", ") + " " + More(len(items)-shown)
	}
	return strings.Join(names, ", ")
}
