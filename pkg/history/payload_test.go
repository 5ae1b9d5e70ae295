package history

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/pkg/chart"
)

// foreignRecord has a member that this version does not know at every level, and an integer that no float holds.
const foreignRecord = `{"name":"web","namespace":"shop","version":3,"later":{"a":[9007199254740993]},
"info":{"first_deployed":"2026-01-02T03:04:05.000000006Z","last_deployed":"2026-01-02T03:04:05+02:00","status":"deployed","rollback_revision":2},
"chart":{"metadata":{"name":"app","version":"1.0.0","later":1},"values":{"a":1},"templates":[{"name":"t","data":"eA=="}]},
"config":{"big":9007199254740993},"manifest":"kind: ConfigMap\n",
"hooks":[{"name":"h","later":true,"last_run":{"phase":"Succeeded","later":"x"}}],
"kubectl_release":{"format":2,"later":[]}}`

// gzipped and gunzipped use the standard library, as Helm does.
func gzipped(text string) []byte {
	var out bytes.Buffer
	zw := gzip.NewWriter(&out)
	_, _ = io.WriteString(zw, text)
	_ = zw.Close()
	return out.Bytes()
}

func gunzipped(t testing.TB, data []byte) []byte {
	t.Helper()
	rest := bytes.NewReader(data)
	zr := must(gzip.NewReader(rest))
	zr.Multistream(false)
	text := must(io.ReadAll(zr))
	if rest.Len() > 0 {
		t.Errorf("%d bytes follow the first gzip member", rest.Len())
	}
	return text
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func exactJSON(text []byte) map[string]any {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var fields map[string]any
	must(0, decoder.Decode(&fields))
	return fields
}

func newRecord(status Status, manifest string) *Record {
	return &Record{
		Info:    Info{Status: status, LastDeployed: Now()},
		Content: &Content{Chart: Chart{Metadata: &chart.Metadata{Name: "app", Version: "1.0.0"}}, Manifest: manifest},
	}
}

func encode(r *Record) []byte { return must(must(r.halves()).join()) }

func TestRewritingKeepsWhatThisVersionDoesNotKnow(t *testing.T) {
	want := exactJSON([]byte(strings.Replace(foreignRecord, `"status":"deployed"`, `"status":"superseded"`, 1)))
	for name, data := range map[string][]byte{"gzip": gzipped(foreignRecord), "plain": []byte(foreignRecord)} {
		for round := range 2 { // the second reads our own segments
			h := must(newPayload(data).halves())
			h.head.Info.Status = Superseded
			data = must(h.join())
			if diff := cmp.Diff(want, exactJSON(gunzipped(t, data))); diff != "" {
				t.Errorf("%s, round %d:\n%s", name, round, diff)
			}
		}
	}
}

func TestACopyOfARecordKeepsHelmsTemplates(t *testing.T) {
	rollback := newRecord(Deployed, "")
	rollback.Content = must(newPayload(gzipped(foreignRecord)).record()).Content
	got, want := exactJSON(gunzipped(t, encode(rollback))), exactJSON([]byte(foreignRecord))
	for _, member := range []string{"chart", "config", "manifest"} {
		if diff := cmp.Diff(want[member], got[member]); diff != "" {
			t.Errorf("%s:\n%s", member, diff)
		}
	}
}

func TestHelm3sEmptyTimesAreNone(t *testing.T) {
	record := must(newPayload([]byte(`{"info":{"status":"deployed","deleted":""},"chart":{"metadata":{}},"hooks":[{"last_run":{"started_at":""}}]}`)).record())
	if !record.Info.Deleted.IsZero() || !record.Hooks[0].LastRun.StartedAt.IsZero() {
		t.Errorf("got %+v", record)
	}
}

func TestDamagedRecordsAreRefusedWithoutQuotingThem(t *testing.T) {
	whole := gzipped(foreignRecord)
	flipped := bytes.Clone(whole)
	flipped[len(flipped)-6] ^= 1
	for name, data := range map[string][]byte{
		"empty":          {},
		"cut short":      whole[:len(whole)-20],
		"wrong checksum": flipped,
		"not JSON":       gzipped("hunter2"),
		"a list":         gzipped(`["hunter2"]`),
		"null":           gzipped("null"),
		"no info":        gzipped(`{"chart":{"metadata":{}}}`),
		"null chart":     gzipped(`{"info":{"status":"deployed"},"chart":null}`),
		"wrong type":     gzipped(`{"info":{"status":"deployed","last_deployed":"hunter2"},"chart":{"metadata":{}}}`),
		"deep":           gzipped(`{"config":{"a":` + strings.Repeat("[", 1e6)),
	} {
		_, recordErr := newPayload(data).record()
		_, summaryErr := newPayload(data).summary()
		if text := fmt.Sprint(recordErr, summaryErr); recordErr == nil || summaryErr == nil || strings.Contains(text, "hunter2") || len(text) > 400 {
			t.Errorf("%s: got %.500s", name, text)
		}
	}
}

func TestARecordThatExpandsPastTheLimitIsRefused(t *testing.T) {
	start := gzipped(`{"info":{"status":"deployed"},"chart":{"metadata":{}},"manifest":"`)
	bomb := append(start, bytes.Repeat(gzipped(strings.Repeat("a", 1<<20)), 700)...)
	_, recordErr := newPayload(bomb).record()
	_, summaryErr := newPayload(bomb).summary()
	_, rewriteErr := newPayload(bomb).halves()
	for _, err := range []error{recordErr, summaryErr, rewriteErr} {
		if err == nil || !strings.Contains(err.Error(), "past the limit") {
			t.Errorf("got %v", err)
		}
	}
}

func TestSucceededSeesThroughHelmsSupersededFailures(t *testing.T) {
	for description, want := range map[string]bool{
		"Upgrade complete": true, "Rollback to 1": true, "tests failed last week": true,
		`Upgrade "web" failed: timed out`: false, `Release "web" failed: no`: false, "Preparing upgrade": false,
	} {
		record := &Record{Name: "web", Info: Info{Status: Superseded, Description: description}}
		if got := record.Succeeded(); got != want {
			t.Errorf("%q: got %v", description, got)
		}
	}
}

func TestParseDriver(t *testing.T) {
	for name, want := range map[string]Driver{"": Secrets, "secrets": Secrets, "configmap": ConfigMaps, "sql": "", "memory": ""} {
		if got, err := ParseDriver(name); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", name, got, err)
		}
	}
}

// FuzzDecode checks that no input panics, and that any record which opens is the same after a rewrite.
func FuzzDecode(f *testing.F) {
	f.Add([]byte(foreignRecord))
	f.Add(gzipped(foreignRecord))
	f.Add(encode(newRecord(Deployed, (&pointer{1, 2, "p", "d"}).manifest())))
	f.Fuzz(func(t *testing.T, data []byte) {
		p := newPayload(data)
		_, _ = p.summary()
		h, cutErr := p.halves()
		record, err := p.record()
		if err != nil || cutErr != nil {
			return
		}
		pointerIn(record.Manifest)
		before, err := record.JSON()
		joined, joinErr := h.join()
		if err != nil || joinErr != nil {
			return
		}
		again, err := newPayload(joined).record()
		if err != nil {
			t.Fatalf("it no longer opens: %v", err)
		}
		if diff := cmp.Diff(exactJSON(before), exactJSON(must(again.JSON()))); diff != "" {
			t.Fatal(diff)
		}
	})
}

func BenchmarkRecord(b *testing.B) {
	for _, objects := range []int{10, 1000, 10000} {
		var manifest strings.Builder
		for i := range objects {
			fmt.Fprintf(&manifest, "---\n# Source: app/templates/a.yaml\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: n%d\ndata:\n  sum: %s\n", i, digestOf(fmt.Append(nil, i)))
		}
		stored := base64.StdEncoding.AppendEncode(nil, encode(newRecord(Deployed, manifest.String())))
		for _, step := range []struct {
			name string
			run  func()
		}{
			{"encode", func() { encode(newRecord(Deployed, manifest.String())) }},
			{"decode", func() { must(must(parsePayload(stored)).record()) }},
			{"summary", func() { must(must(parsePayload(stored)).summary()) }},
			{"rewrite", func() { must(must(must(parsePayload(stored)).halves()).join()) }},
		} {
			b.Run(fmt.Sprintf("%s/objects=%d", step.name, objects), func(b *testing.B) {
				b.SetBytes(int64(manifest.Len()))
				for b.Loop() {
					step.run()
				}
			})
		}
	}
}
