package chart

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"

	"github.com/Masterminds/semver/v3"
)

// Metadata is the content of Chart.yaml. The JSON form is the one in Helm's records and repository indexes.
type Metadata struct {
	Name         string            `json:"name,omitempty"`
	Home         string            `json:"home,omitempty"`
	Sources      []string          `json:"sources,omitempty"`
	Version      string            `json:"version,omitempty"`
	Description  string            `json:"description,omitempty"`
	Keywords     []string          `json:"keywords,omitempty"`
	Maintainers  []*Maintainer     `json:"maintainers,omitempty"`
	Icon         string            `json:"icon,omitempty"`
	APIVersion   string            `json:"apiVersion,omitempty"`
	Condition    string            `json:"condition,omitempty"`
	Tags         string            `json:"tags,omitempty"`
	AppVersion   string            `json:"appVersion,omitempty"`
	Deprecated   bool              `json:"deprecated,omitzero"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	KubeVersion  string            `json:"kubeVersion,omitempty"`
	Dependencies []*Dependency     `json:"dependencies,omitempty"`
	Type         string            `json:"type,omitempty"`
}

// Maintainer is one entry under maintainers in Chart.yaml.
type Maintainer struct {
	Name  string `json:"name,omitempty"`
	Email string `json:"email,omitempty"`
	URL   string `json:"url,omitempty"`
}

// Dependency is one entry under dependencies in Chart.yaml or Chart.lock.
// The order of its fields is part of Chart.lock's digest.
type Dependency struct {
	Name         string   `json:"name"`
	Version      string   `json:"version,omitempty"`
	Repository   string   `json:"repository"`
	Condition    string   `json:"condition,omitempty"`
	Tags         []string `json:"tags,omitempty"`
	Enabled      bool     `json:"enabled,omitzero"`
	ImportValues []any    `json:"import-values,omitempty"`
	Alias        string   `json:"alias,omitempty"`
}

// IsLibrary says whether the chart only provides named templates to others.
func (m *Metadata) IsLibrary() bool { return strings.EqualFold(m.Type, "library") }

// Validate checks what Helm checks. Like Helm, it first turns whitespace in texts into spaces and drops what
// cannot be printed.
func (m *Metadata) Validate() error {
	if m == nil {
		return errors.New("the chart has no metadata")
	}
	printable(&m.Name, &m.Description, &m.Home, &m.Icon, &m.Condition, &m.Tags, &m.AppVersion, &m.KubeVersion)
	printableAll(m.Sources)
	printableAll(m.Keywords)
	switch {
	case m.APIVersion == "":
		return errors.New("apiVersion is required: write 'apiVersion: v2'")
	case m.Name == "":
		return errors.New("name is required")
	case m.Name != path.Base(m.Name) || m.Name == "." || m.Name == ".." || m.Name == "/" || strings.Contains(m.Name, `\`):
		return fmt.Errorf("name %q must not be a path", m.Name)
	case m.Version == "":
		return errors.New("version is required")
	case m.Type != "" && m.Type != "application" && m.Type != "library":
		return fmt.Errorf("type %q must be application or library", m.Type)
	}
	if _, err := semver.NewVersion(m.Version); err != nil {
		return fmt.Errorf("version %q is not a semantic version such as 1.2.3", m.Version)
	}
	for _, maintainer := range m.Maintainers {
		if maintainer == nil {
			return errors.New("maintainers has an empty entry")
		}
		printable(&maintainer.Name, &maintainer.Email, &maintainer.URL)
	}
	return validateDependencies(m.Dependencies)
}

func validateDependencies(dependencies []*Dependency) error {
	seen := map[string]bool{}
	for _, d := range dependencies {
		if d == nil {
			return errors.New("dependencies has an empty entry")
		}
		printable(&d.Name, &d.Version, &d.Repository, &d.Condition)
		printableAll(d.Tags)
		if strings.Trim(d.Alias, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != "" {
			return fmt.Errorf("dependency %q: alias %q may hold only letters, digits, _ and -", d.Name, d.Alias)
		}
		if seen[d.localName()] {
			return fmt.Errorf("more than one dependency has the name or alias %q", d.localName())
		}
		seen[d.localName()] = true
	}
	return nil
}

// localName is the name by which the parent's values and templates know the dependency.
func (d *Dependency) localName() string {
	if d.Alias != "" {
		return d.Alias
	}
	return d.Name
}

func printable(texts ...*string) {
	for _, text := range texts {
		*text = strings.Map(func(r rune) rune {
			switch {
			case unicode.IsSpace(r):
				return ' '
			case unicode.IsPrint(r):
				return r
			}
			return -1
		}, *text)
	}
}

func printableAll(texts []string) {
	for i := range texts {
		printable(&texts[i])
	}
}
