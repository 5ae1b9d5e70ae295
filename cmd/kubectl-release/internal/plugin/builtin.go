package plugin

import (
	"fmt"
	"path/filepath"
	"slices"

	"example.com/kubectl-release/internal/atomicfile"
)

// BuiltIn returns the plugins that this program implements itself. The versions are the helm-diff and helm-secrets
// versions that we are compatible with, because helmfile and Ansible choose their flags by version.
func BuiltIn() []*Plugin {
	return []*Plugin{
		{Name: "diff", Version: "3.15.13", Type: TypeCommand, APIVersion: "v1"},
		{Name: "secrets", Version: "4.7.4", Type: TypeCommand, APIVersion: "v1"},
	}
}

// WritePlaceholders gives each built-in plugin a plugin.yaml under folder. helmfile reads those files, and never
// asks 'plugin list'.
func WritePlaceholders(folder string) error {
	for _, p := range BuiltIn() {
		text := fmt.Sprintf("name: %s\nversion: %s\nusage: built into kubectl release\n", p.Name, p.Version)
		if err := atomicfile.Write(filepath.Join(folder, "built-in-"+p.Name, manifestFile), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// IsBuiltIn reports whether one of BuiltIn has that name.
func IsBuiltIn(name string) bool {
	return slices.ContainsFunc(BuiltIn(), func(p *Plugin) bool { return p.Name == name })
}

func (p *Plugin) isPlaceholder() bool {
	return IsBuiltIn(p.Name) && !p.wasm && len(p.commands) == 0 && len(p.downloaders) == 0
}
