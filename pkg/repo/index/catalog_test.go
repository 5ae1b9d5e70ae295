package index

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"example.com/kubectl-release/pkg/chart"
)

const sample = `apiVersion: v1
entries:
  web:
  - description: A web server
    name: web
    urls:
    - web-1.0.0.tgz
    version: 1.0.0
  - description: A newer web server
    name: web
    urls:
    - web-1.1.0.tgz
    version: 1.1.0
generated: "2024-01-01T00:00:00Z"
`

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestEveryWayToWriteAnIndexGivesTheSameAnswer(t *testing.T) {
	for name, text := range map[string]string{
		"clean":           sample,
		"CRLF":            strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(sample, "\n", "\r"),
		"byte-order mark": "\ufeff" + sample,
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)),
		"JSON":            string(must(json.Marshal(must(Parse([]byte(sample)))))),
		"markers":         "---\n# made by hand\n" + sample + "...\n",
		"comments":        strings.ReplaceAll(sample, "\n", " # note\n# line\n\n"),
		"indented lists":  strings.ReplaceAll(strings.ReplaceAll(sample, "\n    ", "\n      "), "\n  - ", "\n    - "),
		"quoted keys":     strings.NewReplacer("web:", `"web":`, "version:", `'version':`).Replace(sample),
		"no last newline": strings.TrimSuffix(sample, "\ngenerated: \"2024-01-01T00:00:00Z\"\n"),
		"anchors":         strings.Replace(strings.Replace(sample, "    version: 1.0.0", "    sources: &s [x]\n    version: 1.0.0", 1), "    version: 1.1.0", "    sources: *s\n    version: 1.1.0", 1),
		"flow":            "apiVersion: v1\nentries:\n  web:\n  - {name: web, version: 1.1.0, urls: [web-1.1.0.tgz], description: A newer web server}\n",
		"a null entry":    strings.Replace(sample, "  web:\n", "  web:\n  - null\n", 1),
		"a duplicate":     strings.Replace(sample, "generated", "  - {name: web, version: 1.1.0, urls: [other.tgz]}\ngenerated", 1),
		"a bad version":   strings.Replace(sample, "generated", "  - name: web\n    version: nine\n    urls: [x]\ngenerated", 1),
	} {
		t.Run(name, func(t *testing.T) {
			catalog, err := Open([]byte(text))
			if err != nil {
				t.Fatal(err)
			}
			entry, err := catalog.Find("web", Range{})
			if err != nil || entry.URLs[0] != "web-1.1.0.tgz" {
				t.Errorf("Find = %+v, %v", entry, err)
			}
			matches, err := Search(map[string]*Catalog{"r": catalog}, Query{Text: "NEWER", AllVersions: true})
			if err != nil || len(matches) != 1 || matches[0].Description != "A newer web server" {
				t.Errorf("Search = %+v, %v", matches, err)
			}
		})
	}
}

func TestWhatIsNoIndexIsRefused(t *testing.T) {
	for _, text := range []string{"", "<html></html>", "entries: {}", "apiVersion: v1\nentries: 3", `{"apiVersion": "v1", "entries": [`} {
		if _, err := Open([]byte(text)); err == nil || !strings.Contains(err.Error(), "not a repository index") {
			t.Errorf("Open(%q) = %v", text, err)
		}
	}
}

func TestFindPassesOverUnusableEntries(t *testing.T) {
	text := strings.Replace(sample, "generated", "  - name: web\n    version: 3.0.0\n  - name: web\n    version: 2.0.0\n    type: other\n    urls: [x]\ngenerated", 1)
	catalog := must(Open([]byte(text)))
	if entry, err := catalog.Find("web", Range{}); err != nil || entry.Version != "1.1.0" {
		t.Errorf("Find = %+v, %v", entry, err)
	}
	if _, err := catalog.Find("web", must(ParseRange("3"))); !errors.Is(err, ErrNotFound) {
		t.Errorf("Find of a version with no URL: %v", err)
	}
}

// checkSkim compares what skimming finds with what the YAML parser finds, wherever that accepts the text.
func checkSkim(t *testing.T, data []byte) {
	catalog, err := Open(data)
	parsed, parseErr := Parse(data)
	if parseErr != nil {
		if err == nil {
			_, _ = Search(map[string]*Catalog{"r": catalog}, Query{}) // it may fail, but must not panic
		}
		return
	}
	if err != nil {
		t.Fatalf("Open refuses what Parse accepts: %v", err)
	}
	query := Query{Within: must(ParseRange(AnyVersion)), AllVersions: true}
	whole := &Catalog{whole: func() (*Index, error) { return parsed, nil }}
	want, got := must(Search(map[string]*Catalog{"r": whole}, query)), must(Search(map[string]*Catalog{"r": catalog}, query))
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmp.AllowUnexported(Match{})); diff != "" {
		t.Fatalf("search (-parsed +skimmed):\n%s\n%q", diff, data)
	}
	for _, name := range whole.Names() {
		want, _ := whole.Find(name, query.Within)
		got, _ := catalog.Find(name, query.Within)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("find %s (-parsed +skimmed):\n%s\n%q", name, diff, data)
		}
	}
}

func TestSkimmingAgreesWithTheParser(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "word ", "yes", "null", "1.10", "1.2.3", "0x1f", ": ", " #", "\n", "\n\n", "- ", "version: 9.9.9", "'", `"`, "é", "\t", "---", "  ", "*", "{", strings.Repeat("long ", 20)}
	text := func() string {
		var out strings.Builder
		for range random.IntN(5) {
			out.WriteString(pieces[random.IntN(len(pieces))])
		}
		return out.String()
	}
	skimmed := 0
	for range 300 {
		index := New()
		for range 6 {
			index.Add(&Entry{URLs: []string{text()}, Metadata: chart.Metadata{
				Name: []string{"web", "no", "1.5", "a-long-name"}[random.IntN(4)], Version: fmt.Sprintf("1.%d", random.IntN(12)),
				AppVersion: text(), Description: text(), Keywords: []string{text(), text()}, Annotations: map[string]string{"version": text()},
			}})
		}
		data := must(index.YAML())
		checkSkim(t, data)
		if _, ok := outline(data); ok {
			skimmed++
		}
	}
	if skimmed != 300 {
		t.Errorf("only %d of 300 indexes as Helm writes them were skimmed", skimmed)
	}
}

func TestSkimmingAgreesWithTheParserOnEditedText(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{"", " ", "  ", "\n", "\r", "\t", "-", "- ", ":", "#", "'", `"`, "|", "&a ", "*a", "[", "]", "V", "N", "E", "?", "!", "~", "\n    version: 2.0.0\n", "\n  web:\n", "\n---\n", "\u0085"}
	for range 2000 {
		text := sample
		for range 1 + random.IntN(2) {
			at := random.IntN(len(text))
			text = text[:at] + pieces[random.IntN(len(pieces))] + text[at+random.IntN(2):]
		}
		checkSkim(t, []byte(text))
	}
}

func FuzzSkim(f *testing.F) {
	f.Add([]byte(sample))
	f.Add(synthetic(1, 2))
	f.Fuzz(checkSkim)
}

func TestAddKeepsOneEntryForEachVersion(t *testing.T) {
	index := must(Parse([]byte(sample)))
	first := must(Parse(synthetic(1, 1))).Entries["chart-0"][0]
	again := *first
	again.Created = first.Created.AddDate(1, 0, 0)
	index.Add(first, &Entry{Metadata: chart.Metadata{Name: "web", Version: "1.0.0+b"}}, &Entry{Metadata: chart.Metadata{Name: "web", Version: "1.1.0"}, Digest: "new"})
	index.Add(&again)
	var versions []string
	for _, entry := range index.Entries["web"] {
		versions = append(versions, entry.Version+entry.Digest)
	}
	if want := []string{"1.1.0new", "1.0.0+b", "1.0.0"}; !cmp.Equal(versions, want) {
		t.Errorf("versions = %v, want %v", versions, want)
	}
	if got := index.Entries["chart-0"]; len(got) != 1 || !got[0].Created.Equal(first.Created) {
		t.Errorf("the same archive added again: %+v", got)
	}
}
