package scaffold_test

import (
	"fmt"
	"os"
	"path/filepath"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/chart/scaffold"
)

func ExampleCreate() {
	parent, err := os.MkdirTemp("", "charts")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(parent) }()
	dir := filepath.Join(parent, "shop")
	if err := scaffold.Create(dir, nil); err != nil {
		panic(err)
	}
	created, err := chart.Load(dir)
	if err != nil {
		panic(err)
	}
	fmt.Println(created.Name(), created.Metadata.Version)
	// Output: shop 0.1.0
}
