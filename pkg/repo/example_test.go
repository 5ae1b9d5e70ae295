package repo_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/repo"
	"example.com/kubectl-release/pkg/repo/index"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// publish makes dir a repository that holds the chart, and serves it.
func publish(dir string, c *chart.Chart) *httptest.Server {
	must(must(repo.Package(c)).Save(dir))
	entries, _, err := repo.IndexFolder(dir, "")
	listing := must(index.New(), err)
	listing.Add(entries...)
	must(0, os.WriteFile(filepath.Join(dir, "index.yaml"), must(listing.YAML()), 0o644))
	return httptest.NewServer(http.FileServer(http.Dir(dir)))
}

func Example() {
	dir := must(os.MkdirTemp("", "repository"))
	defer func() { _ = os.RemoveAll(dir) }()
	server := publish(dir, &chart.Chart{
		Metadata:  &chart.Metadata{APIVersion: "v2", Name: "web", Version: "1.4.0"},
		Values:    map[string]any{"replicas": 3},
		Subcharts: []*chart.Chart{{Metadata: &chart.Metadata{APIVersion: "v2", Name: "db", Version: "2.0.0"}}},
	})
	defer server.Close()

	client := &repo.Client{} // with Paths: repo.DefaultPaths(), it shares Helm's repositories and caches
	archive := must(client.Pull(context.Background(), "web", repo.PullOptions{RepositoryURL: server.URL, Version: "^1"}))
	pulled := must(archive.Load())
	fmt.Println(archive.FileName, pulled.Values, pulled.Subcharts[0].Name())
	// Output: web-1.4.0.tgz map[replicas:3] db
}

func bySize(b *testing.B, work func(*testing.B, *chart.Chart)) {
	for _, templates := range []int{5, 1000} {
		c := &chart.Chart{Metadata: &chart.Metadata{APIVersion: "v2", Name: "web", Version: "1.0.0"}}
		for i := range templates {
			c.Templates = append(c.Templates, chart.File{Name: fmt.Sprintf("templates/%d.yaml", i), Data: []byte(strings.Repeat(fmt.Sprintf("key%d: value\n", i), 400))})
		}
		b.Run(fmt.Sprint(templates, "templates"), func(b *testing.B) { work(b, c) })
	}
}

func BenchmarkPackage(b *testing.B) {
	bySize(b, func(b *testing.B, c *chart.Chart) {
		for b.Loop() {
			must(repo.Package(c))
		}
	})
}

func BenchmarkPull(b *testing.B) {
	bySize(b, func(b *testing.B, c *chart.Chart) {
		server := publish(b.TempDir(), c)
		defer server.Close()
		client := &repo.Client{}
		for b.Loop() {
			must(must(client.Pull(b.Context(), "web", repo.PullOptions{RepositoryURL: server.URL})).Load())
		}
	})
}
