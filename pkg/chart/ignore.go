package chart

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/textenc"
)

// ignoreRules are the lines of .helmignore.
type ignoreRules []ignoreRule

type ignoreRule struct {
	pattern                        string
	negated, foldersOnly, fromRoot bool
}

func parseIgnore(data []byte) (ignoreRules, error) {
	rules := ignoreRules{{pattern: "templates/.?*", fromRoot: true}}
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(textenc.UTF8(data))), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if strings.Contains(line, "**") {
			return nil, fmt.Errorf(".helmignore:%d: ** is not supported; a pattern with no slash matches in every folder", i+1)
		}
		if _, err := path.Match(line, ""); err != nil {
			return nil, fmt.Errorf(".helmignore:%d: %w", i+1, err)
		}
		var rule ignoreRule
		line, rule.negated = strings.CutPrefix(line, "!")
		line, rule.foldersOnly = strings.CutSuffix(line, "/")
		rule.pattern, rule.fromRoot = strings.TrimPrefix(line, "/"), strings.Contains(line, "/")
		rules = append(rules, rule)
	}
	return rules, nil
}

// ignores follows Helm, where !pattern does not bring a file back, as in git, but ignores all that it does not match.
func (rules ignoreRules) ignores(name string, isDir bool) bool {
	for _, rule := range rules {
		subject := name
		if !rule.fromRoot {
			subject = path.Base(name)
		}
		matches, _ := path.Match(rule.pattern, subject)
		if matches = matches && (isDir || !rule.foldersOnly); matches != rule.negated {
			return true
		}
	}
	return false
}

// Unpacked returns the chart as it would load from a folder: .helmignore does not apply inside an archive.
func (c *Chart) Unpacked() (*Chart, error) {
	rules, err := parseIgnore(c.RawFile(".helmignore"))
	if err != nil {
		return nil, err
	}
	kept := slices.DeleteFunc(slices.Clone(c.Raw), func(file File) bool {
		for dir := path.Dir(file.Name); dir != "."; dir = path.Dir(dir) {
			if rules.ignores(dir, true) {
				return true
			}
		}
		return rules.ignores(file.Name, false)
	})
	if len(kept) == len(c.Raw) {
		return c, nil
	}
	return newLoader(c.local).fromFiles(kept)
}
