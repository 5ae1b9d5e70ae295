package merge_test

import (
	"fmt"

	"example.com/kubectl-release/pkg/apply/merge"
)

func ExampleMerge() {
	settings := func(data map[string]any) map[string]any {
		return map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "settings"}, "data": data}
	}
	result, err := merge.Merge(merge.Input{
		Applied: []map[string]any{settings(map[string]any{"color": "blue", "size": "small"})},
		Live:    settings(map[string]any{"color": "blue", "size": "small", "owner": "ann"}),
		Desired: settings(map[string]any{"color": "green"}),
		Kept:    true,
	})
	if err != nil {
		panic(err)
	}
	for _, f := range result.Fields {
		fmt.Printf("%s %s (%s)\n", f.Action, f.Path, f.Cause)
	}
	fmt.Println(result.Merged["data"])
	// Output:
	// change data.color (chart changed)
	// remove data.size (dropped from the chart)
	// keep data.owner (kept: never set by the chart)
	// map[color:green owner:ann]
}
