package plugin

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestBadManifestsAreExplained(t *testing.T) {
	const v1 = "apiVersion: v1\nname: a\n"
	for manifest, want := range map[string]string{
		"":                                       "empty",
		"- a":                                    "cannot unmarshal",
		"version: 1.0.0":                         "the name",
		"name: a b":                              "the name",
		"name: a\nversion: ../1":                 "not a version",
		"name: a\ndownloaders: [{command: x}]":   "protocols",
		"apiVersion: v2":                         "apiVersion",
		v1 + "type: cli":                         "type",
		v1 + "type: cli/v1\nruntime: lua":        "runtime",
		v1 + "type: cli/v1\nruntime: subprocess": "no version",
		v1 + "type: getter/v1\nruntime: subprocess\nversion: 1.0.0": "protocols",
	} {
		if _, err := parseManifest([]byte(manifest)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", manifest, err, want)
		}
	}
}

func TestTheCommandThatFitsBestIsChosen(t *testing.T) {
	p, err := parseManifest([]byte(`name: a
command: fallback
platformCommand:
- {arch: arm64, command: any-arm}
- {os: linux, command: linux}
- {os: Linux, arch: arm64, command: linux-arm}`))
	if err != nil {
		t.Fatal(err)
	}
	for platform, want := range map[string]string{"linux/arm64": "linux-arm", "linux/amd64": "linux", "darwin/arm64": "fallback"} {
		system, arch, _ := strings.Cut(platform, "/")
		if got, _ := forPlatform(p.commands, system, arch); got.Command != want {
			t.Errorf("%s runs %q, want %q", platform, got.Command, want)
		}
	}
}

func FuzzManifest(f *testing.F) {
	f.Add("name: a\nversion: 1.0.0\ncommand: $HELM_PLUGIN_DIR/a b\nhooks: {install: x}\ndownloaders: [{command: x, protocols: [s3]}]")
	f.Add("{apiVersion: v1, name: a, version: 1.0.0, type: cli/v1, runtime: subprocess, runtimeConfig: {platformCommand: [{command: ' '}]}}")
	f.Fuzz(func(t *testing.T, manifest string) {
		p, err := parseManifest([]byte(manifest))
		if err != nil {
			return
		}
		if file := p.archiveFile(); filepath.Base(file) != file {
			t.Errorf("the archive would be kept at %s", file)
		}
		_, _ = p.Program(Host{}, nil)
	})
}
