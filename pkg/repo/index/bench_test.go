package index

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"testing"
)

// synthetic returns an index whose entries have the size and the fields of those in large public repositories.
func synthetic(charts, versions int) []byte {
	out := bytes.NewBufferString("apiVersion: v1\nentries:\n")
	for c := range charts {
		fmt.Fprintf(out, "  chart-%d:\n", c)
		for v := versions - 1; v >= 0; v-- {
			fmt.Fprintf(out, `  - annotations:
      category: Database
      images: |
        - name: chart-%[1]d
          image: registry.example.com/charts/chart-%[1]d:%[2]s-debian-12-r0
        - name: chart-%[1]d-exporter
          image: registry.example.com/charts/chart-%[1]d-exporter:%[2]s-debian-12-r0
      licenses: Apache-2.0
    apiVersion: v2
    appVersion: %[2]s
    created: "2024-05-01T10:00:00.123456789Z"
    dependencies:
    - name: common
      repository: oci://registry.example.com/charts
      tags:
      - common
      version: 2.x.x
    description: Chart %[1]d is an open source, advanced key-value store. It is often
      called a data structure server, since keys can contain strings, hashes and lists.
    digest: %[3]x
    home: https://example.com
    icon: https://example.com/assets/stacks/chart-%[1]d/img/chart-%[1]d-stack-220x234.png
    keywords:
    - chart-%[1]d
    - database
    maintainers:
    - name: The maintainers
      url: https://example.com/charts
    name: chart-%[1]d
    sources:
    - https://example.com/charts/tree/main/chart-%[1]d
    urls:
    - https://charts.example.com/chart-%[1]d-%[2]s.tgz
    version: %[2]s
`, c, fmt.Sprintf("%d.%d.%d", 1+v/50, v/10%5, v%10), sha256.Sum256(fmt.Append(nil, c, v)))
		}
	}
	return out.Bytes()
}

// bySize runs work on indexes of about 0.1, 25 and 250 MB. Each run starts from the text, as a command does.
func bySize(b *testing.B, work func(b *testing.B, data []byte)) {
	for _, size := range []struct {
		name             string
		charts, versions int
	}{{"100kB", 10, 9}, {"25MB", 120, 185}, {"250MB", 400, 555}} {
		b.Run(size.name, func(b *testing.B) {
			data := synthetic(size.charts, size.versions)
			b.SetBytes(int64(len(data)))
			b.ReportAllocs()
			for b.Loop() {
				work(b, data)
			}
		})
	}
}

func BenchmarkFind(b *testing.B) {
	bySize(b, func(b *testing.B, data []byte) {
		if _, err := must(Open(data)).Find("chart-7", must(ParseRange("^1.0"))); err != nil {
			b.Fatal(err)
		}
	})
}

func BenchmarkSearch(b *testing.B) {
	bySize(b, func(b *testing.B, data []byte) {
		if len(must(Search(map[string]*Catalog{"r": must(Open(data))}, Query{Text: "database"}))) == 0 {
			b.Fatal("no match")
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, charts := range []int{1, 120} {
		data := synthetic(charts, 185)
		b.Run(fmt.Sprintf("%dkB", len(data)/1000), func(b *testing.B) {
			for b.Loop() {
				must(Parse(data))
			}
		})
	}
}
