package chart

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/pkg/chart/internal/generated"
)

// deployed stands for a release: what the latest deploy left, and what the next one is told.
type deployed struct {
	*testing.T
	*Kept
	data       SecretData
	later      time.Duration
	regenerate string
}

// secretOf returns a Secret with entries such as "key: {{ uuidv4 }}".
func secretOf(name string, entries ...string) string {
	return "\n---\napiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\nstringData:\n  " + strings.Join(entries, "\n  ") + "\n"
}

func configOf(value string) string {
	return "\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: config}\ndata:\n  value: " + value + "\n"
}

func (d *deployed) options() RenderOptions {
	return RenderOptions{Release: Release{Name: "app", Namespace: "ns"}, Decoder: new(Decoder)}
}

func (d *deployed) try(templates ...string) error {
	prepared, err := Prepare(inMemory("app", templates...), nil, PrepareOptions{})
	if err != nil {
		return err
	}
	earlier := Earlier{
		Now:        time.Now().Add(d.later),
		Read:       func([]SecretName) (SecretData, error) { return d.data, nil },
		Regenerate: func(name SecretName) bool { return name.Name == d.regenerate },
	}
	if d.Kept != nil {
		earlier.Notes, earlier.Manifests = d.Generated, []string{d.Manifest}
	}
	kept, err := prepared.RenderKeeping(d.Context(), d.options(), earlier)
	if err == nil {
		d.Kept, d.data, d.regenerate, d.later = kept, output{kept.Rendered, new(Decoder), "ns"}.Secrets(), "", 0
	}
	return err
}

// deploy takes the names and texts of templates, and returns the keys that changed, as "secret.key".
func (d *deployed) deploy(templates ...string) string {
	d.Helper()
	before := d.data
	if err := d.try(templates...); err != nil {
		d.Fatal(err)
	}
	var changed []string
	for key, value := range d.data {
		if old, ok := before[key]; ok && old != value {
			changed = append(changed, key.Name+"."+key.Key)
		}
	}
	slices.Sort(changed)
	return strings.Join(changed, " ")
}

func (d *deployed) changes(want, why string, templates ...string) {
	d.Helper()
	if got := d.deploy(templates...); got != want {
		d.Fatalf("changed %q, want %q; notices %q", got, want, d.Notices)
	}
	if notices := strings.Join(d.Notices, "\n"); !strings.Contains(notices, why) || why == "" && notices != "" {
		d.Errorf("the notices are %q, want %q", notices, why)
	}
}

// settles checks that no Secret changes, and that one more deploy changes nothing at all.
func (d *deployed) settles(templates ...string) {
	d.Helper()
	d.changes("", "", templates...)
	manifest := d.Manifest
	if d.changes("", "", templates...); d.Manifest != manifest {
		d.Errorf("the manifest changed from\n%s\nto\n%s", manifest, d.Manifest)
	}
}

func keyOf(name string) generated.Key {
	secret, key, _ := strings.Cut(name, ".")
	return generated.Key{Secret: SecretName{Namespace: "ns", Name: secret}, Key: key}
}

func (d *deployed) get(name string) string { return d.data[keyOf(name)] }

// config returns the value in configOf.
func (d *deployed) config() string {
	_, rest, _ := strings.Cut(d.Manifest, "{name: config}\ndata:\n  value: ")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// installed runs a test on a release that we installed, and on one that Helm did, which has no notes.
func installed(t *testing.T, templates []string, test func(*deployed)) {
	t.Run("by us", func(t *testing.T) {
		d := &deployed{T: t}
		d.deploy(templates...)
		test(d)
	})
	t.Run("by Helm", func(t *testing.T) {
		d := &deployed{T: t}
		rendered, err := render(t.Context(), inMemory("app", templates...), d.options())
		if err != nil {
			t.Fatal(err)
		}
		d.Kept, d.data = &Kept{Rendered: rendered}, output{rendered, new(Decoder), "ns"}.Secrets()
		test(d)
	})
}
