package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzSplit(f *testing.F) {
	for _, seed := range []string{"a: 1\n---\nb: 2\n", "---\n---\n---\na", " \n--- # c\n\n---x\r\n \n---", "a\v\n---\u00a0b", `{"a":1} {"b":2}`} {
		f.Add(seed)
	}
	// The rule, stated the slow way.
	separator := regexp.MustCompile(`(?m)^---`)
	f.Fuzz(func(t *testing.T, text string) {
		var want, got []string
		for _, piece := range separator.Split(strings.TrimLeftFunc(text, unicode.IsSpace), -1) {
			if piece = strings.TrimLeftFunc(piece, unicode.IsSpace); piece != "" {
				want = append(want, piece)
			}
		}
		var documents []Document
		for _, part := range splitRendered(text) {
			got = append(got, part.Text)
			if !strings.HasPrefix(text[part.Offset:], part.Text) {
				t.Fatalf("%q is not at offset %d", part.Text, part.Offset)
			}
			if !strings.HasPrefix(part.Text, "---") {
				documents = append(documents, Document{Source: "a/b.yaml", Content: part.Text})
			}
		}
		if utf8.ValidString(text) && !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
		if again := ParseManifest(JoinManifest(documents)); !slices.Equal(again, documents) {
			t.Fatalf("stored %v, read %v", documents, again)
		}
		splitManifests(text)
	})
}

func tarOf(files []File) []byte {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, file := range files {
		_ = archive.WriteHeader(&tar.Header{Name: "app/" + file.Name, Size: int64(len(file.Data))})
		_, _ = archive.Write(file.Data)
	}
	_ = archive.Close()
	return packed.Bytes()
}

func gzipOf(data []byte, level int) []byte {
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, level)
	_, _ = zipped.Write(data)
	_ = zipped.Close()
	return packed.Bytes()
}

// Each header and each stream has a checksum that a blind change breaks, so one entry is fuzzed as a name and a content too.
func FuzzLoadArchive(f *testing.F) {
	metadata := File{"Chart.yaml", []byte("name: app\nversion: 1.0.0")}
	plain := tarOf([]File{metadata})
	f.Add(plain, "charts/a.tgz", gzipOf(plain, gzip.BestSpeed))
	f.Add([]byte{}, "charts/a/Chart.yaml", metadata.Data)
	f.Add([]byte{}, "a/../../b", []byte{})
	f.Add([]byte{}, "requirements.yaml", []byte("dependencies: [{name: a, import-values: [b]}]"))
	f.Fuzz(func(t *testing.T, raw []byte, name string, data []byte) {
		for _, archive := range [][]byte{raw, tarOf([]File{metadata, {name, data}})} {
			c, err := LoadArchive(bytes.NewReader(gzipOf(archive, gzip.NoCompression)))
			if err != nil {
				continue
			}
			for _, file := range c.Raw {
				if !fs.ValidPath(strings.ToValidUTF8(file.Name, "?")) || strings.Contains(file.Name, `\`) {
					t.Fatalf("%q was let in", file.Name)
				}
			}
			_, _ = Prepare(c, nil, PrepareOptions{SkipSchema: true})
		}
	})
}
