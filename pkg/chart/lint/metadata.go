package lint

import (
	"net/mail"
	"net/url"
	"strings"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/pkg/chart"
)

const metadataFile = "Chart.yaml"

// metadata checks what loading lets through.
func (l *linter) metadata(c *chart.Chart) {
	m := c.Metadata
	if raw := c.RawFile(metadataFile); raw != nil {
		l.metadataText(raw, m)
	}
	if version, err := semver.NewVersion(m.Version); err == nil && !version.GreaterThan(semver.MustParse("0.0.0-0")) {
		l.add(Error, metadataFile, "version must be above 0.0.0-0")
	}
	if _, err := semver.StrictNewVersion(m.Version); err != nil {
		l.add(Warning, metadataFile, "version %q is not a full semantic version such as 1.2.3", m.Version)
	}
	for _, maintainer := range m.Maintainers {
		if maintainer.Name == "" {
			l.add(Error, metadataFile, "each maintainer needs a name")
		}
		if address, err := mail.ParseAddress(maintainer.Email); maintainer.Email != "" && (err != nil || address.Address != maintainer.Email) {
			l.add(Error, metadataFile, "maintainer %q has an invalid email address: %q", maintainer.Name, maintainer.Email)
		}
		// A maintainer's address may leave out its scheme.
		if maintainer.URL != "" && !isURL(maintainer.URL) && (!strings.Contains(maintainer.URL, ".") || !isURL("https://"+maintainer.URL)) {
			l.add(Error, metadataFile, "maintainer %q has an invalid url: %q", maintainer.Name, maintainer.URL)
		}
	}
	for _, source := range m.Sources {
		if !isURL(source) {
			l.add(Error, metadataFile, "invalid source URL %q", source)
		}
	}
	if m.Icon == "" {
		l.add(Info, metadataFile, "icon is recommended")
	} else if !isURL(m.Icon) {
		l.add(Error, metadataFile, "invalid icon URL %q", m.Icon)
	}
}

// metadataText checks what only the file's own text shows.
func (l *linter) metadataText(raw []byte, m *chart.Metadata) {
	if err := yaml.UnmarshalStrict(raw, &chart.Metadata{}); err != nil {
		l.add(Warning, metadataFile, "%s", err.Error()[strings.LastIndex(err.Error(), ": ")+2:])
	}
	var fields map[string]any
	if err := yaml.Unmarshal(raw, &fields); err != nil {
		return
	}
	if fields["apiVersion"] == nil {
		l.add(Error, metadataFile, "apiVersion is required: write 'apiVersion: v2'")
	}
	for _, key := range []string{"version", "appVersion"} {
		if value, set := fields[key]; set {
			if _, isString := value.(string); !isString {
				l.add(Error, metadataFile, "%s must be a string: put it in quotes, or 1.10 is read as 1.1", key)
			}
		}
	}
	dependencies, _ := fields["dependencies"].([]any)
	if m.APIVersion != "v2" && (len(dependencies) > 0 || m.Type != "") {
		l.add(Error, metadataFile, "dependencies and type need 'apiVersion: v2'")
	}
}

func isURL(text string) bool {
	address, err := url.ParseRequestURI(text)
	return err == nil && address.Scheme != ""
}
