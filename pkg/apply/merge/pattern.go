package merge

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// CheckPathPattern returns an error if pattern cannot name a field. A pattern is a Field's Path or ShortPath. In it,
// [*] stands for any item of a list, and a key such as app.conf may be written without its brackets and quotes.
func CheckPathPattern(pattern string) error {
	const name, bracket = `[^.\[\]\s"*,]+`, `\[[^\[\]]+\]`
	wellFormed, _ := regexp.MatchString(`^\.?`+name+`(\.`+name+`|`+bracket+`)*$`, pattern) // the expression is valid
	if !wellFormed || strings.HasPrefix(pattern, "/") {
		return fmt.Errorf("%q is not the path of a field, such as spec.replicas or containers[app].image", pattern)
	}
	return nil
}

// isWithin reports whether pattern names p, or something that holds p.
func (p *place) isWithin(pattern string) bool { return slices.Contains(p.remainders(pattern), "") }

// overlaps is isWithin, and also true if pattern names something that p holds.
func (p *place) overlaps(pattern string) bool { return len(p.remainders(pattern)) > 0 }

// remainders matches the path to p against each interpretation of pattern. It returns the rest of each one that
// matches.
func (p *place) remainders(pattern string) []string {
	var left []string
	for _, prefix := range append(shortPathPrefixes(), "") {
		whole := "." + prefix + strings.TrimPrefix(pattern, ".")
		rest, agrees := p.follow(whole)
		// It is not a match if p is only a part of the prefix that the pattern leaves out.
		if agrees && len(whole)-len(rest) > len(prefix) {
			left = append(left, rest)
		}
	}
	return left
}

// follow removes the steps that lead to p from the start of a whole pattern, until the pattern ends.
func (p *place) follow(pattern string) (rest string, agrees bool) {
	if p.parent == nil {
		return pattern, true
	}
	if rest, agrees = p.parent.follow(pattern); !agrees || rest == "" {
		return rest, agrees
	}
	spellings := []string{"." + p.name, "[" + strconv.Quote(p.name) + "]"}
	if p.isItem {
		spellings = []string{"[" + itemLabel(p.name) + "]", "[*]"}
	}
	for _, spelling := range spellings {
		if after, found := strings.CutPrefix(rest, spelling); found && (after == "" || after[0] == '.' || after[0] == '[') {
			return after, true
		}
	}
	return "", false
}
