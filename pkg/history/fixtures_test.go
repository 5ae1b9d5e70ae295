package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// TestStoredRecordsOpenWhole reads the Secrets in testdata/NAME.yaml, which released programs wrote, and expects the
// record in NAME.json. Never change those files: when the format grows, add a pair. The split one came from a build
// with a small part size. A record that is written again gets the guard if it has no templates.
func TestStoredRecordsOpenWhole(t *testing.T) {
	w := newWeb(t)
	paths := must(filepath.Glob("testdata/*.yaml"))
	if len(paths) < 5 {
		t.Fatalf("fixtures are missing: %v", paths)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".yaml")
		w.Create(string(must(os.ReadFile(path))))
		want := exactJSON(must(os.ReadFile(filepath.Join("testdata", name+".json"))))
		want["namespace"] = w.Namespace
		if stored := want["chart"].(map[string]any); stored["templates"] == nil {
			stored["templates"] = []any{exactJSON(noTemplatesJSON())}
		}
		for _, status := range []Status{Deployed, Superseded} {
			want["info"].(map[string]any)["status"] = string(status)
			revision := must(w.store.Revision(w.ctx, name, 1))
			record := must(revision.Record(w.ctx))
			if diff := cmp.Diff(want, exactJSON(gunzipped(t, encode(record)))); diff != "" {
				t.Errorf("%s, %s:\n%s", name, status, diff)
			}
			summary := must(revision.Summary(w.ctx))
			if summary.Chart.Version != "1.2.0" || record.Config["greeting"] != "grüß dich" || record.Chart.Values["size"] != 1e6 || record.Labels["team"] != "shop" {
				t.Errorf("%s: got %+v and %+v", name, summary, record)
			}
			w.check(revision.settle(w.ctx, true))
		}
	}
}
