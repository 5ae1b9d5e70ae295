package engine

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestASlowRenderIsStoppedAndNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		program, err := Parse([]Source{
			{Name: "app/templates/z.yaml", Chart: "app", Text: []byte("quick")},
			{Name: "app/templates/slow.yaml", Chart: "app", Text: []byte(`{{ range until 100 }}{{ lookup "" "" "" "" }}{{ end }}`)},
		})
		if err != nil {
			t.Fatal(err)
		}
		slowLookup := func(ctx context.Context, _, _, _, _ string) (map[string]any, error) {
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
			return nil, ctx.Err()
		}
		err = program.Run(t.Context(), Options{Scopes: map[string]map[string]any{"app": {}}, Lookup: slowLookup}, func(Source, string) {})
		if err == nil || !strings.HasPrefix(err.Error(), "app/templates/slow.yaml: rendering was stopped after 30s") {
			t.Errorf("got %v", err)
		}
	})
}
