// Package test checks the shape of the whole module.
package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const (
	module  = "example.com/kubectl-release/"
	program = module + "cmd/kubectl-release"
)

// layers lists the plugin's packages from the top down. A package may import those in later layers, and the
// others under its own entry. A package of ours that is not here, such as the sandbox, must not be linked.
var layers = [][]string{
	{"cmd/kubectl-release/internal/cli"},
	{"cmd/kubectl-release/internal/view"},
	{"cmd/kubectl-release/internal/teach", "cmd/kubectl-release/internal/plugin"},
	{"pkg/release", "pkg/repo"},
	{"pkg/cause"},
	{"pkg/apply"},
	{"pkg/rollout", "pkg/history"},
	{"pkg/chart", "pkg/lastapplied", "pkg/kube"},
	{"internal/sops", "pkg/redact"},
	{"internal/atomicfile", "internal/gctune", "internal/nested", "internal/parallel", "internal/textenc", "internal/words", "internal/yamldata"},
}

func layerOf(path string) (layer int, entry string) {
	for layer, entries := range layers {
		for _, entry := range entries {
			if strings.HasPrefix(path+"/", module+entry+"/") {
				return layer, entry
			}
		}
	}
	return -1, ""
}

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, program).Output()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		path, imports := strings.Fields(line)[0], strings.Fields(line)[1:]
		layer, entry := layerOf(path)
		seen[entry] = true
		if layer < 0 && path != program && (strings.HasPrefix(path, module) || strings.HasPrefix(path, "helm.sh/") || path == "testing") {
			t.Errorf("%s is linked into the plugin; if it belongs there, give it a layer", path)
		}
		for _, imported := range imports {
			if to, toEntry := layerOf(imported); to >= 0 && to <= layer && toEntry != entry {
				t.Errorf("%s imports %s, which is not below it", path, imported)
			}
		}
	}
	for _, entry := range slices.Concat(layers...) {
		if !seen[entry] {
			t.Errorf("%s is listed, but is no part of the plugin", entry)
		}
	}
}
