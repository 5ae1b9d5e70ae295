package index

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/parallel"
)

// Query describes a search.
type Query struct {
	// Text is looked for, in any case, in a chart's name, its description and its keywords. Empty text matches all.
	Text string
	// Pattern, if set, is used in place of Text.
	Pattern *regexp.Regexp
	Within  Range
	// AllVersions asks for every version that matches, and not just the best of each chart.
	AllVersions bool
}

// Match is a version that a search has found. Its Name has the form repository/chart.
type Match struct {
	Summary
	// rank is the field that matched: the name comes before the description, and that before the keywords.
	rank int
}

// Search looks through catalogs, which are keyed by the names of their repositories. It orders the matches as
// Helm does: by the field that matched, then by name, then newest first.
func Search(catalogs map[string]*Catalog, query Query) ([]Match, error) {
	query.Text = strings.ToLower(query.Text)
	type place struct{ repository, chart string }
	var places []place
	for repository, catalog := range catalogs {
		for _, name := range catalog.Names() {
			places = append(places, place{repository, name})
		}
	}
	perChart, err := parallel.Map(places, func(p place) ([]Match, error) {
		listings, err := catalogs[p.repository].listings(p.chart)
		return query.matches(p.repository+"/"+p.chart, listings), err
	})
	if err != nil {
		return nil, err
	}
	matches := slices.Concat(perChart...)
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Or(a.rank-b.rank, strings.Compare(a.Name, b.Name)) })
	return matches, nil
}

// matches searches the versions of one chart.
func (q Query) matches(fullName string, listings []listing) []Match {
	var found []Match
	for _, l := range listings {
		if rank := q.rank(fullName, l.Summary); rank >= 0 && l.Name != "" && q.Within.Admits(l.Version) {
			l.Name = fullName
			found = append(found, Match{l.Summary, rank})
		}
	}
	sortNewestFirst(found, func(m Match) string { return m.Version })
	if q.AllVersions || len(found) == 0 {
		return found
	}
	return []Match{slices.MinFunc(found, func(a, b Match) int { return a.rank - b.rank })}
}

// rank returns the number of the first field that matches, or -1. The fields are joined as Helm joins them,
// because people write patterns such as '\vrepo/chart\v' to match one whole field.
func (q Query) rank(fullName string, s Summary) int {
	const separator = "\v"
	line := strings.Join([]string{s.Name, fullName, s.Description, strings.Join(s.Keywords, " ")}, separator)
	at := -1
	if q.Pattern == nil {
		line = strings.ToLower(line)
		at = strings.Index(line, q.Text)
	} else if span := q.Pattern.FindStringIndex(line); span != nil {
		at = span[0]
	}
	if at < 0 {
		return -1
	}
	return strings.Count(line[:at], separator)
}
