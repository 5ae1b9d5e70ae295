// Package index reads, searches and writes the index.yaml of a chart repository.
//
// An [Index] is the whole file, for a program that changes it. A [Catalog] answers questions about the file
// without parsing all of it, which is what makes a repository of tens of megabytes quick to use.
package index

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/pkg/chart"
)

// ErrNotFound says that an index lacks a chart, or the version that was asked for.
var ErrNotFound = errors.New("not found")

// Index is a set of chart versions, keyed by name and version. Its JSON and YAML forms are Helm's.
type Index struct {
	APIVersion  string              `json:"apiVersion"`
	Generated   time.Time           `json:"generated"`
	Entries     map[string][]*Entry `json:"entries"`
	ServerInfo  map[string]any      `json:"serverInfo,omitempty"`
	PublicKeys  []string            `json:"publicKeys,omitempty"`
	Annotations map[string]string   `json:"annotations,omitempty"`
}

// Entry is one version of a chart.
type Entry struct {
	chart.Metadata
	// URLs may be relative to the repository. Only the first is used.
	URLs    []string  `json:"urls"`
	Created time.Time `json:"created,omitzero"`
	Removed bool      `json:"removed,omitempty"`
	// Digest is the SHA-256 of the archive, in hex.
	Digest string `json:"digest,omitempty"`
}

// New returns an empty index.
func New() *Index { return &Index{APIVersion: "v1", Entries: map[string][]*Entry{}} }

// Parse reads an index in YAML or JSON. Of entries with the same name and version, it keeps the first.
func Parse(data []byte) (*Index, error) {
	data = textenc.UTF8(data)
	index := &Index{}
	// JSON is also YAML, but its own parser is ten times as fast.
	if json.Unmarshal(data, index) != nil {
		index = &Index{}
		if err := yaml.Unmarshal(data, index); err != nil {
			return nil, fmt.Errorf("not a repository index: %w", err)
		}
	}
	if index.APIVersion == "" {
		return nil, errors.New("not a repository index: it has no apiVersion")
	}
	listed := index.Entries
	index.Entries = make(map[string][]*Entry, len(listed))
	for name, entries := range listed {
		index.Entries[name] = versionSet(entries)
	}
	return index, nil
}

// Add puts entries in the index. Each replaces the one with the same name and version, if there is one, and
// takes over its time of creation if the archive is the same.
func (x *Index) Add(entries ...*Entry) {
	byName := map[string][]*Entry{}
	for _, entry := range slices.Backward(entries) {
		byName[entry.Name] = append(byName[entry.Name], entry)
	}
	for name, added := range byName {
		created := map[string]time.Time{}
		for _, old := range x.Entries[name] {
			if old.Digest != "" {
				created[old.Digest] = old.Created
			}
		}
		for _, entry := range added {
			entry.Created = cmp.Or(created[entry.Digest], entry.Created)
		}
		x.Entries[name] = versionSet(slices.Concat(added, x.Entries[name]))
	}
}

// versionSet keeps the first entry of each version, and sorts them.
func versionSet(entries []*Entry) []*Entry {
	seen := make(map[string]bool, len(entries))
	set := make([]*Entry, 0, len(entries))
	for _, entry := range entries {
		if entry != nil && !seen[entry.Version] {
			seen[entry.Version] = true
			set = append(set, entry)
		}
	}
	sortNewestFirst(set, func(entry *Entry) string { return entry.Version })
	return set
}

// YAML returns the text of index.yaml.
func (x *Index) YAML() ([]byte, error) { return yaml.Marshal(x) }

// usable says whether Helm would offer the entry. Repository servers are known to drop apiVersion and aliases.
func (e *Entry) usable() bool {
	metadata := chart.Metadata{APIVersion: "v1", Name: e.Name, Version: e.Version, Type: e.Type}
	return len(e.URLs) > 0 && metadata.Validate() == nil
}
