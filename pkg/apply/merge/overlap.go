package merge

import "strings"

// Overlaps reports whether two fields of an object are the same, or one lies inside the other. The order of a list
// counts as separate from the content of its items.
func (f Field) Overlaps(other Field) bool {
	if len(f.Path) > len(other.Path) {
		f, other = other, f
	}
	rest, inside := strings.CutPrefix(other.Path, f.Path)
	return inside && (rest == "" || f.Rule != RuleOrder && (rest[0] == '.' || rest[0] == '['))
}
