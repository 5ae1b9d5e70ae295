package realnode

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// pull fetches an image as a runtime does, and returns the status of its manifest.
func pull(t *testing.T, r *registry, tag string) int {
	get := func(path string) *httptest.ResponseRecorder {
		reply := httptest.NewRecorder()
		r.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/v2/web/"+path, nil))
		return reply
	}
	reply := get("manifests/" + tag)
	if reply.Code != http.StatusOK {
		return reply.Code
	}
	var manifest oci.Manifest
	if err := json.Unmarshal(reply.Body.Bytes(), &manifest); err != nil {
		t.Fatal(err)
	}
	for _, part := range append(manifest.Layers, manifest.Config) {
		if got := digest.FromBytes(get("blobs/" + part.Digest.String()).Body.Bytes()); got != part.Digest {
			t.Errorf("%s: asked for %s, got %s", tag, part.Digest, got)
		}
	}
	return reply.Code
}

func TestWordsInATagChooseWhatTheRegistryDoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRegistry([]byte("busybox"))
		for _, step := range []struct {
			tag    string
			status int
			takes  time.Duration
		}{
			{"2-never-pulls", http.StatusNotFound, 0},
			{"2-unavailable-for-5s-pull-takes-3s", http.StatusServiceUnavailable, 0},
			{"2-pull-takes-30s", http.StatusOK, 30 * time.Second},
			{"2", http.StatusOK, 0},
			{"2-unavailable-for-5s-pull-takes-3s", http.StatusOK, 3 * time.Second},
			{"2-never-pulls", http.StatusNotFound, 0},
		} {
			start := time.Now() // the clock is synctest's, so the times are exact
			status := pull(t, r, step.tag)
			if took := time.Since(start); status != step.status || took != step.takes {
				t.Errorf("%+v: got %d after %s", step, status, took)
			}
		}
	})
}
