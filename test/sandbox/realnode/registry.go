package realnode

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing/fstest"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// registry makes up an image for any name that it is asked for.
type registry struct {
	base blob // the layer with busybox, which all images share

	mu         sync.Mutex
	blobs      map[digest.Digest]blob
	firstAsked map[string]time.Time
}

type blob struct {
	mediaType string
	content   []byte
	takes     time.Duration
}

func serveRegistry(ctx context.Context, busyboxPath string) (port int, err error) {
	program, err := os.ReadFile(busyboxPath)
	if err != nil {
		return 0, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	server := &http.Server{Handler: newRegistry(program)}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func newRegistry(busybox []byte) *registry {
	tree := fstest.MapFS{"bin/busybox": {Data: busybox, Mode: 0o755}}
	for _, applet := range strings.Fields("cat echo false httpd ls nc sh sleep tail test touch true wget") {
		tree["bin/"+applet] = &fstest.MapFile{Data: []byte("busybox"), Mode: fs.ModeSymlink | 0o777}
	}
	return &registry{base: layer(tree), blobs: map[digest.Digest]blob{}, firstAsked: map[string]time.Time{}}
}

func (r *registry) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	found, status := r.find(request.URL.Path)
	if status != http.StatusOK {
		w.WriteHeader(status)
		return
	}
	w.Header().Set("Content-Type", found.mediaType)
	w.Header().Set("Content-Length", strconv.Itoa(len(found.content)))
	w.Header().Set("Docker-Content-Digest", digest.FromBytes(found.content).String())
	if request.Method == http.MethodHead {
		return
	}
	// A piece arrives each second, since a runtime gives up on a pull that makes no progress.
	pieces, size := int(found.takes.Seconds())+1, len(found.content)
	for i := 0; i < pieces && request.Context().Err() == nil; i++ {
		if i > 0 {
			time.Sleep(time.Second)
		}
		_, _ = w.Write(found.content[i*size/pieces : (i+1)*size/pieces])
		_ = http.NewResponseController(w).Flush()
	}
}

// find returns what a path leads to. The path ends in a digest or in a tag.
func (r *registry) find(urlPath string) (found blob, status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	reference := path.Base(urlPath)
	if known, ok := r.blobs[digest.Digest(reference)]; ok {
		return known, http.StatusOK
	}
	if r.firstAsked[urlPath].IsZero() {
		r.firstAsked[urlPath] = time.Now()
	}
	switch {
	case strings.Contains(reference, ":"), strings.Contains(reference, "never-pulls"):
		return blob{}, http.StatusNotFound
	case time.Since(r.firstAsked[urlPath]) < timeAfter("unavailable-for", reference):
		return blob{}, http.StatusServiceUnavailable
	default:
		return r.manifest(urlPath, timeAfter("pull-takes", reference)), http.StatusOK
	}
}

func timeAfter(word, tag string) time.Duration {
	match := regexp.MustCompile(word + `-(\d+)s`).FindStringSubmatch(tag)
	if match == nil {
		return 0
	}
	seconds, _ := strconv.Atoi(match[1])
	return time.Duration(seconds) * time.Second
}

// manifest gives each image a layer of its own, because the node never fetches a layer twice.
func (r *registry) manifest(name string, takes time.Duration) blob {
	own := layer(fstest.MapFS{"image": {Data: []byte(name), Mode: 0o644}})
	own.takes = takes
	layers := []oci.Descriptor{r.store(r.base), r.store(own)}
	config := document(oci.MediaTypeImageConfig, oci.Image{
		Platform: oci.Platform{OS: "linux", Architecture: "amd64"},
		RootFS:   oci.RootFS{Type: "layers", DiffIDs: []digest.Digest{layers[0].Digest, layers[1].Digest}},
		Config:   oci.ImageConfig{Env: []string{"PATH=/bin"}, Cmd: []string{"sh", "-c", "trap exit TERM; sleep 999999 & wait"}},
	})
	manifest := document(oci.MediaTypeImageManifest, oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest, Config: r.store(config), Layers: layers,
	})
	r.store(manifest)
	return manifest
}

func (r *registry) store(b blob) oci.Descriptor {
	sum := digest.FromBytes(b.content)
	r.blobs[sum] = b
	return oci.Descriptor{MediaType: b.mediaType, Digest: sum, Size: int64(len(b.content))}
}

func layer(tree fs.FS) blob {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	_ = writer.AddFS(tree) // both ends are in memory
	_ = writer.Close()
	return blob{mediaType: oci.MediaTypeImageLayer, content: archive.Bytes()}
}

func document(mediaType string, value any) blob {
	content, _ := json.Marshal(value) // the types of the OCI specification always encode
	return blob{mediaType: mediaType, content: content}
}
