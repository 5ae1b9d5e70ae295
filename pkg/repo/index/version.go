package index

import (
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// AnyVersion is the range that --devel stands for: it admits pre-releases too.
const AnyVersion = ">0.0.0-0"

// Range is a version or a range of versions, as --version takes it. The zero Range admits all but pre-releases.
type Range struct {
	text        string
	constraints *semver.Constraints
}

// ParseRange reads a range such as "1.2.3", "^1.2" or ">=1 <3". Empty text gives the zero Range.
func ParseRange(text string) (Range, error) {
	if text == "" {
		return Range{}, nil
	}
	constraints, err := semver.NewConstraint(text)
	if err != nil {
		return Range{}, fmt.Errorf("%q is not a version or a range of versions\nWrite it like 1.2.3, ^1.2 or '>=1.2 <2'", text)
	}
	return Range{text, constraints}, nil
}

// String returns the range as it was written.
func (r Range) String() string { return r.text }

// Admits says whether version lies in the range.
func (r Range) Admits(version string) bool {
	parsed, err := semver.NewVersion(version)
	switch {
	case err != nil:
		return false
	case r.constraints == nil:
		return parsed.Prerelease() == ""
	}
	return version == r.text || r.constraints.Check(parsed)
}

// Best picks the version that is spelled like the range, or else the highest one in it.
// If there is none, the error wraps ErrNotFound and lists the available versions.
func (r Range) Best(versions []string) (string, error) {
	if ranked := r.ranked(versions); len(ranked) > 0 {
		return ranked[0], nil
	}
	return "", r.miss(versions)
}

// ranked returns the versions in the range, best first.
func (r Range) ranked(versions []string) []string {
	ranked := slices.DeleteFunc(slices.Clone(versions), func(version string) bool { return !r.Admits(version) })
	sortNewestFirst(ranked, func(version string) string { return version })
	if i := slices.Index(ranked, r.text); i > 0 {
		return slices.Concat(ranked[i:i+1], ranked[:i], ranked[i+1:])
	}
	return ranked
}

// miss describes the versions that lie outside the range.
func (r Range) miss(versions []string) error {
	versions = slices.Clone(versions)
	sortNewestFirst(versions, func(version string) string { return version })
	newest := strings.Join(versions[:min(len(versions), 5)], ", ")
	switch {
	case len(versions) == 0:
		return fmt.Errorf("%w: it has no usable version", ErrNotFound)
	case r.text == "":
		return fmt.Errorf("%w: it has only pre-releases (%s), which need --devel or --version", ErrNotFound, newest)
	}
	return fmt.Errorf("%w: no version matches %q; the newest are %s", ErrNotFound, r.text, newest)
}

// sortNewestFirst puts items whose version does not parse last, and keeps the order of equals.
func sortNewestFirst[T any](items []T, version func(T) string) {
	parsed := make(map[string]*semver.Version, len(items))
	for _, item := range items {
		v, err := semver.NewVersion(version(item))
		if err != nil {
			v = semver.New(0, 0, 0, "0", "")
		}
		parsed[version(item)] = v
	}
	slices.SortStableFunc(items, func(a, b T) int { return parsed[version(b)].Compare(parsed[version(a)]) })
}
