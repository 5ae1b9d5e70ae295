package merge

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// CheckPathPattern returns an error if pattern cannot name a field. A pattern is a Field's Path or ShortPath. In it,
// [*] stands for any item of a list, and a key such as app.conf may go without its brackets and quotes.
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

// remainders follows the way to p along each reading of pattern. It returns what is left of those that agree with it.
func (p *place) remainders(pattern string) []string {
	var left []string
	for _, prefix := range append(shortPathPrefixes(), "") {
		whole := "." + prefix + strings.TrimPrefix(pattern, ".")
		rest, agrees := p.follow(whole)
		// That p is only a part of what the pattern has left out says nothing.
		if agrees && len(whole)-len(rest) > len(prefix) {
			left = append(left, rest)
		}
	}
	return left
}

// follow cuts the steps that lead to p off the front of a whole pattern, for as long as that lasts.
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
