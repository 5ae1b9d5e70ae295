package index

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/textenc"
)

// Catalog is an index that is only read. It is safe for concurrent use.
type Catalog struct {
	// outline holds the text of each chart's versions. It is nil for an index that cannot be skimmed.
	outline map[string][]byte
	whole   func() (*Index, error)
}

// Summary is the part of an entry that a search looks at.
type Summary struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	AppVersion  string   `json:"appVersion"`
	Description string   `json:"description"`
	Keywords    []string `json:"keywords"`
}

// listing is one version of a chart: its summary, and either its text or, once that is parsed, its entry.
type listing struct {
	Summary
	text  []byte
	entry *Entry
}

// Open reads an index in YAML or JSON, and keeps data. A fault inside one chart's entries may show only when
// that chart is asked for.
func Open(data []byte) (*Catalog, error) {
	data = textenc.UTF8(data)
	c := &Catalog{whole: sync.OnceValues(func() (*Index, error) { return Parse(data) })}
	if charts, ok := outline(data); ok {
		c.outline = charts
	} else if _, err := c.whole(); err != nil {
		return nil, err
	}
	return c, nil
}

// Names returns the names of the charts, sorted.
func (c *Catalog) Names() []string {
	if c.outline != nil {
		return slices.Sorted(maps.Keys(c.outline))
	}
	index, _ := c.whole() // Open has checked it
	return slices.Sorted(maps.Keys(index.Entries))
}

// Find returns the best version of a chart in a range. Its error wraps ErrNotFound if there is none.
func (c *Catalog) Find(name string, within Range) (*Entry, error) {
	listings, err := c.listings(name)
	if err != nil {
		return nil, err
	}
	if len(listings) == 0 {
		return nil, fmt.Errorf("chart %q %w", name, ErrNotFound)
	}
	versions := make([]string, len(listings))
	byVersion := make(map[string]listing, len(listings))
	for i, l := range listings {
		versions[i], byVersion[l.Version] = l.Version, l
	}
	for _, version := range within.ranked(versions) {
		entry, err := c.entry(name, byVersion[version])
		if err != nil {
			return nil, err
		}
		if entry != nil && entry.usable() {
			return entry, nil
		}
	}
	return nil, fmt.Errorf("chart %q %w", name, within.miss(slices.DeleteFunc(versions, within.Admits)))
}

// listings returns each version of a chart once.
func (c *Catalog) listings(name string) ([]listing, error) {
	if c.outline != nil {
		s := skimmer{parsed: map[string]*Summary{}}
		if listings, ok := s.listings(c.outline[name]); ok {
			seen := make(map[string]bool, len(listings))
			return slices.DeleteFunc(listings, func(l listing) bool {
				again := seen[l.Version]
				seen[l.Version] = true
				return again
			}), nil
		}
	}
	index, err := c.whole()
	if err != nil {
		return nil, err
	}
	var listings []listing
	for _, e := range index.Entries[name] {
		listings = append(listings, listing{Summary: Summary{e.Name, e.Version, e.AppVersion, e.Description, e.Keywords}, entry: e})
	}
	return listings, nil
}

func (c *Catalog) entry(name string, l listing) (*Entry, error) {
	if l.entry != nil {
		return l.entry, nil
	}
	var alone []*Entry
	if yaml.Unmarshal(l.text, &alone) == nil && len(alone) == 1 {
		return alone[0], nil
	}
	// The text may refer to an anchor in another entry. If the text is invalid, parsing the whole file gives the line
	// number.
	index, err := c.whole()
	if err != nil {
		return nil, err
	}
	for _, entry := range index.Entries[name] {
		if entry.Version == l.Version {
			return entry, nil
		}
	}
	return nil, nil
}
