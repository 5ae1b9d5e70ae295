package chart

import (
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/kubectl-release/pkg/chart/values"
)

// ValueOrigins lists every value that the chart's templates would see, with the file and line, or the flag, that set it.
func ValueOrigins(c *Chart, user *values.User) ([]values.Entry, error) {
	p, err := resolve(c, user.Map(), user.Origins)
	if err != nil {
		return nil, err
	}
	table, err := p.values(nil)
	if err != nil {
		return nil, err
	}
	entries := p.origins().List(table, "import-values")
	// Each subchart is given a global table, even if nobody wrote one.
	return slices.DeleteFunc(entries, func(e values.Entry) bool {
		return strings.HasSuffix(e.Path, ".global") && p.origins()[e.Path] == ""
	}), nil
}

// allOrigins merges the origins of values in the same way as the values themselves.
func (p *Prepared) allOrigins(user func() values.Origins) values.Origins {
	all := values.Origins{}
	var prefixes [][]string
	p.root.walk(nil, func(n *node, names []string) {
		prefixes = append(prefixes, names)
		own := values.FileOrigins(path.Join(p.root.path(names), valuesFile), n.chart.RawFile(valuesFile))
		for key, origin := range own {
			if key = valuesPrefix(names) + key; all[key] == "" { // parents are visited first, and win
				all[key] = origin
			}
		}
	})
	for _, entry := range (values.Origins{}).List(p.user, "") {
		all[entry.Path] = "the given values"
	}
	if user != nil {
		maps.Copy(all, user())
	}
	globals := map[string]values.Origins{}
	for key, origin := range all {
		if at := strings.Index("."+key, ".global."); at >= 0 {
			if globals[key[:at]] == nil {
				globals[key[:at]] = values.Origins{}
			}
			globals[key[:at]][key[at:]] = origin
		}
	}
	for _, names := range prefixes[1:] {
		prefix := valuesPrefix(names)
		globals[prefix] = globals[valuesPrefix(names[:len(names)-1])].Over(globals[prefix])
		for key, origin := range globals[prefix] {
			all[prefix+key] = origin
		}
	}
	return all
}

// valuesPrefix returns what comes before the paths of a subchart's values: "sub.", or "" for the root.
func valuesPrefix(names []string) string {
	prefix := ""
	for _, name := range names {
		prefix += values.Child("", name) + "."
	}
	return prefix
}
