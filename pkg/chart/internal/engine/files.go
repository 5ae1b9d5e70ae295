package engine

import (
	"encoding/base64"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"
)

// files is .Files. It has Helm's name, which typeOf shows.
type files map[string][]byte

// Files returns what templates see as .Files.
func Files(byName map[string][]byte) any { return files(byName) }

// GetBytes returns a file's content, which is empty if there is no such file.
func (f files) GetBytes(name string) []byte {
	if data, ok := f[name]; ok {
		return data
	}
	return []byte{}
}

// Get is GetBytes as a string.
func (f files) Get(name string) string { return string(f[name]) }

// Lines returns a file's lines.
func (f files) Lines(name string) []string {
	if len(f[name]) == 0 {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(f.Get(name), "\n"), "\n")
}

// Glob returns the files that match pattern. As in Helm, a pattern that is not valid matches all.
func (f files) Glob(pattern string) files {
	matcher, err := glob.Compile(pattern, '/')
	matches := files{}
	for name, data := range f {
		if err != nil || matcher.Match(name) {
			matches[name] = data
		}
	}
	return matches
}

// AsConfig returns the files as the data of a ConfigMap.
func (f files) AsConfig() string {
	return f.byBaseName(func(data []byte) string { return string(data) })
}

// AsSecrets returns the files as the data of a Secret.
func (f files) AsSecrets() string { return f.byBaseName(base64.StdEncoding.EncodeToString) }

func (f files) byBaseName(encode func([]byte) string) string {
	table := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		table[path.Base(name)] = encode(f[name])
	}
	return orEmpty(toYAML)(table)
}
