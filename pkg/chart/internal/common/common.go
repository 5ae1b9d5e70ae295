// Package common holds the types that templates see as .Values and .Capabilities. The package and its types have
// Helm's names, because typeOf and printf show them to charts.
package common

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/chart/internal/tables"
)

// Values is a table with the methods that charts may call on .Values.
type Values map[string]any

// YAML returns the table as YAML.
func (v Values) YAML() (string, error) { return yamldata.Encode(map[string]any(v)) }

// Encode writes the table as YAML.
func (v Values) Encode(w io.Writer) error {
	text, err := v.YAML()
	if err == nil {
		_, err = io.WriteString(w, text)
	}
	return err
}

// AsMap returns the table as a plain map.
func (v Values) AsMap() map[string]any {
	if len(v) == 0 {
		return map[string]any{}
	}
	return v
}

// Table returns the table at a path of keys joined by dots.
func (v Values) Table(path string) (Values, error) {
	switch value, _ := tables.At(v, path); table := value.(type) {
	case map[string]any:
		return table, nil
	case Values:
		return table, nil
	}
	return nil, fmt.Errorf("%q is not a table", path)
}

// PathValue returns the value, other than a table, at a path of keys joined by dots.
func (v Values) PathValue(path string) (any, error) {
	if path == "" {
		return nil, errors.New("the path is empty")
	}
	value, found := tables.At(v, path)
	if _, isTable := value.(map[string]any); isTable || !found {
		return nil, fmt.Errorf("%q is not a value", path)
	}
	return value, nil
}

// Capabilities describes the cluster.
type Capabilities struct {
	KubeVersion KubeVersion
	APIVersions VersionSet
	HelmVersion BuildInfo
}

// KubeVersion is the cluster's version.
type KubeVersion struct {
	Version    string
	normalized string
	Major      string
	Minor      string
}

// NewKubeVersion returns a version that is compared with ranges as normalized, if that is set.
func NewKubeVersion(version, normalized, major, minor string) KubeVersion {
	return KubeVersion{version, normalized, major, minor}
}

// String returns the version as it is compared with ranges.
func (v *KubeVersion) String() string { return cmp.Or(v.normalized, v.Version) }

// GitVersion is an older name for Version.
func (v *KubeVersion) GitVersion() string { return v.Version }

// VersionSet lists the APIs that the cluster serves.
type VersionSet []string

// Has says whether the cluster serves group/version or group/version/Kind.
func (s VersionSet) Has(api string) bool { return slices.Contains(s, api) }

// BuildInfo names the Helm release whose rendering is followed.
type BuildInfo struct {
	Version           string `json:"version,omitempty"`
	GitCommit         string `json:"git_commit,omitempty"`
	GitTreeState      string `json:"git_tree_state,omitempty"`
	GoVersion         string `json:"go_version,omitempty"`
	KubeClientVersion string `json:"kube_client_version"`
}
