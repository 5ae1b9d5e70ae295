package index_test

import (
	"fmt"
	"log"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/repo/index"
)

func Example() {
	written := index.New()
	for _, version := range []string{"1.0.0", "1.4.0", "2.0.0"} {
		written.Add(&index.Entry{Metadata: chart.Metadata{Name: "web", Version: version}, URLs: []string{"web-" + version + ".tgz"}})
	}
	data, err := written.YAML()
	if err != nil {
		log.Fatal(err)
	}

	catalog, err := index.Open(data)
	if err != nil {
		log.Fatal(err)
	}
	within, err := index.ParseRange("^1")
	if err != nil {
		log.Fatal(err)
	}
	entry, err := catalog.Find("web", within)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(entry.URLs[0])
	// Output: web-1.4.0.tgz
}
