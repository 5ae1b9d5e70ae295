package history

import (
	"bytes"
	"encoding/base64"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/chart"
)

func randomBytes(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func TestAnySegmentsJoinIntoOneGzipMember(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 40 {
		var want []byte
		var segments []segment
		for range 1 + random.IntN(5) {
			text := bytes.Repeat(randomBytes(byte(round), random.IntN(300)), random.IntN(300))
			want = append(want, text...)
			segments = append(segments, newSegment(text))
		}
		data := joinSegments(segments...)
		if !bytes.Equal(gunzipped(t, data), want) {
			t.Fatalf("round %d: the text differs", round)
		}
		if diff := cmp.Diff(segments, splitSegments(data, len(segments)), cmp.AllowUnexported(segment{})); diff != "" {
			t.Fatalf("round %d:\n%s", round, diff)
		}
	}
}

func withTemplate(record *Record, data []byte) *Record {
	record.Chart.Sources = &Sources{Templates: []chart.File{{Name: "templates/a.yaml", Data: data}}}
	return record
}

func TestDamageIsFoundInSourcesThatAreNotRead(t *testing.T) {
	whole := encode(withTemplate(newRecord(Deployed, "kind: A\n"), randomBytes(1, 200)))
	sources := newPayload(whole).segments()[sourcesSegment].deflated
	start := bytes.Index(whole, sources)
	for i := start; i < start+len(sources); i++ {
		damaged := bytes.Clone(whole)
		damaged[i] ^= 0xff
		if _, err := newPayload(damaged).record(); err == nil {
			t.Errorf("damage at byte %d went unnoticed", i)
		}
	}
}

func TestSourcesGiveWayBeforeARecordIsSplit(t *testing.T) {
	for size, want := range map[int]string{600_000: "templates/a.yaml", 800_000: guardName, maxSourcesSize + 1: guardName} {
		h := must(withTemplate(newRecord(Deployed, "kind: A\n"), randomBytes(1, size)).halves())
		stored := must(new(packer).pack(t.Context(), h))
		text := string(gunzipped(t, must(base64.StdEncoding.AppendDecode(nil, stored))))
		if len(stored) > 1<<20 || !strings.Contains(text, `"templates":[{"name":"`+want) || !strings.Contains(text, "kind: A") {
			t.Errorf("a template of %d bytes gave a record of %d: %.300s", size, len(stored), text)
		}
	}
}

func TestNumbersGetTheirTypesBack(t *testing.T) {
	const usesFormat = `,"templates":[{"data":"JS4wZg=="}]` // %.0f
	for name, c := range map[string]struct {
		extra, chart, manifest string
		integer                bool
	}{
		"listed":              {extra: `"integers":["a\\.b[0]"]`, integer: true},
		"not listed":          {extra: `"integers":[]`, manifest: "20240101"},
		"format 1, --set":     {extra: `"origins":{"a\\.b[0]":"--set"}`, integer: true},
		"format 1, a file":    {extra: `"origins":{"a\\.b[0]":"prod.yaml:1"}`, manifest: "20240101"},
		"Helm, digits":        {manifest: "20240101", integer: true},
		"Helm, both forms":    {manifest: "20240101 2.0240101e+07"},
		"Helm, not printed":   {},
		"Helm, a float's own": {manifest: "20240101", chart: usesFormat},
	} {
		text := `{"info":{"status":"deployed"},"kubectl_release":{` + c.extra + `},"chart":{"metadata":{}` + c.chart + `},` +
			`"config":{"a.b":[20240101,1.5]},"manifest":"` + c.manifest + `"}`
		want := []any{20240101.0, 1.5}
		if c.integer {
			want[0] = int64(20240101)
		}
		if got := must(newPayload([]byte(text)).record()).Config["a.b"].([]any); !slices.Equal(got, want) {
			t.Errorf("%s: got %#v", name, got)
		}
	}
}
