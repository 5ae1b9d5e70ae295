package repo

import (
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSameServer(t *testing.T) {
	for pair, want := range map[string]bool{
		"https://a.example/x https://A.example:443/y": true,
		"http://a.example https://a.example":          true,
		"https://a.example oci://a.example/chart":     true,
		"https://a.example http://a.example":          false,
		"https://a.example https://cdn.a.example":     false,
		"https://a.example https://a.example:8443":    false,
		"http://a.example:8080 https://a.example":     false,
	} {
		from, _ := url.Parse(strings.Fields(pair)[0])
		to, _ := url.Parse(strings.Fields(pair)[1])
		if sameServer(from, to) != want {
			t.Errorf("%s: want %t", pair, want)
		}
	}
}

func TestResolve(t *testing.T) {
	for _, c := range [][3]string{
		{"https://a.example", "web.tgz", "https://a.example/web.tgz"},
		{"https://a.example/charts", "sub/web-1+2.tgz", "https://a.example/charts/sub/web-1+2.tgz"},
		{"https://a.example/charts/?sig=1", "../web.tgz", "https://a.example/web.tgz?sig=1"},
		{"https://a.example/charts", "/web.tgz?raw=1", "https://a.example/web.tgz?raw=1"},
		{"https://a.example/api/team%2Fapp/helm", "index.yaml", "https://a.example/api/team%2Fapp/helm/index.yaml"},
		{"https://u:p@a.example?sig=1", "//b.example/web.tgz", "https://b.example/web.tgz"},
		{"https://u:p@a.example?sig=1", "https://b.example/web.tgz", "https://b.example/web.tgz"},
	} {
		if got, err := (Repository{URL: c[0]}).resolve(c[1]); err != nil || got.String() != c[2] {
			t.Errorf("%s in %s is %v, %v; want %s", c[1], c[0], got, err, c[2])
		}
	}
}

func TestLimitCountsWhatADownloadExpandsTo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		zipper := gzip.NewWriter(w)
		defer zipper.Close()
		_, _ = zipper.Write(make([]byte, textPayload.limit+1))
	}))
	defer server.Close()
	var last Progress
	client := &Client{OnProgress: func(p Progress) { last = p }}
	if _, err := client.Download(t.Context(), server.URL+"/values.yaml"); err == nil || !strings.Contains(err.Error(), "limit of 32 MiB") {
		t.Errorf("Download: %v", err)
	}
	if !last.Ended || last.Total != -1 || last.Received == 0 {
		t.Errorf("the last progress is %+v", last)
	}
}

func TestSaveStaysInItsFolder(t *testing.T) {
	for _, name := range []string{"", ".", "..", "/", "../web.tgz"} {
		if file, err := (&Archive{FileName: name}).Save(filepath.Join(t.TempDir(), "out")); err == nil {
			t.Errorf("%q was saved as %s", name, file)
		}
	}
}

func TestEditFollowsALinkAndKeepsOtherEntries(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "dotfile.yaml"), filepath.Join(dir, "repositories.yaml")
	const list = "\ufeffrepositories:\r\n- {name: a, url: x}\r\n- null\r\n- {name: b, url: u, password: 12345, pass_credentials_all: true}\r\n"
	if err := os.WriteFile(target, []byte(list), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(target, link); err != nil {
		t.Fatal(err)
	}
	if err := (&Client{Paths: Paths{RepositoryConfig: link, RepositoryCache: dir}}).Remove(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	left, err := (&Client{Paths: Paths{RepositoryConfig: target}}).Repositories()
	if want := (Repository{"b", "u", Access{Password: "12345", PassCredentials: true}}); err != nil || len(left) != 1 || left[0] != want {
		t.Errorf("left: %+v, %v", left, err)
	}
}
