// Package dist builds the archives that krew installs, and the manifest that lists them.
package dist

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/atomicfile"
)

// Options say what to build.
type Options struct {
	// Root is the checkout, and Out the folder for the results.
	Root, Out string
	// Version replaces the one in plugins.yaml.
	Version string
	// Platforms, such as linux/amd64, narrow those in plugins.yaml.
	Platforms []string
	// URL is where the archives will be published. Without it, the manifest names only their files.
	URL string
	// Compile returns the program for a platform.
	Compile func(ctx context.Context, root, platform, version string) ([]byte, error)
}

// manifest is krew's Plugin. plugins.yaml is read strictly, so that no field of it is lost unnoticed.
type manifest struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   map[string]string `json:"metadata"`
	Spec       struct {
		Version          string     `json:"version"`
		Homepage         string     `json:"homepage,omitempty"`
		ShortDescription string     `json:"shortDescription"`
		Description      string     `json:"description,omitempty"`
		Caveats          string     `json:"caveats,omitempty"`
		Platforms        []platform `json:"platforms"`
	} `json:"spec"`
}

type platform struct {
	Selector struct {
		MatchLabels map[string]string `json:"matchLabels"`
	} `json:"selector"`
	URI    string `json:"uri"`
	SHA256 string `json:"sha256"`
	Bin    string `json:"bin"`
}

func (p platform) name() string {
	return p.Selector.MatchLabels["os"] + "/" + p.Selector.MatchLabels["arch"]
}

// Build writes an archive for each platform, and then the manifest, whose path it returns.
func Build(ctx context.Context, opts Options) (string, error) {
	m, err := readManifest(opts)
	if err != nil {
		return "", err
	}
	// If this build fails, an older manifest must not be left to vouch for new archives.
	file := filepath.Join(opts.Out, m.Metadata["name"]+".yaml")
	if err := os.RemoveAll(file); err != nil {
		return "", err
	}
	for i := range m.Spec.Platforms {
		p := &m.Spec.Platforms[i]
		archive, err := buildArchive(ctx, opts, *p, m.Spec.Version)
		if err != nil {
			return "", fmt.Errorf("%s: %w", p.name(), err)
		}
		if err := atomicfile.Write(filepath.Join(opts.Out, p.URI), archive, 0o644); err != nil {
			return "", err
		}
		p.SHA256 = fmt.Sprintf("%x", sha256.Sum256(archive))
		if opts.URL != "" {
			p.URI = strings.TrimRight(opts.URL, "/") + "/" + p.URI
		}
	}
	data, err := yaml.Marshal(m)
	if err != nil {
		return "", err
	}
	return file, atomicfile.Write(file, data, 0o644)
}

// readManifest returns plugins.yaml with the version and the platforms that opts ask for.
func readManifest(opts Options) (*manifest, error) {
	data, err := os.ReadFile(filepath.Join(opts.Root, "plugins.yaml"))
	if err != nil {
		return nil, err
	}
	m := &manifest{}
	if err := yaml.UnmarshalStrict(data, m); err != nil {
		return nil, fmt.Errorf("plugins.yaml: %w", err)
	}
	m.Spec.Version = cmp.Or(opts.Version, m.Spec.Version)
	number, prefixed := strings.CutPrefix(m.Spec.Version, "v")
	if _, err := semver.StrictNewVersion(number); err != nil || !prefixed {
		return nil, fmt.Errorf("krew refuses the version %q; write it like v1.2.3", m.Spec.Version)
	}
	var known []string
	for _, p := range m.Spec.Platforms {
		known = append(known, p.name())
	}
	for _, name := range opts.Platforms {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("plugins.yaml has no platform %q; it has %s", name, strings.Join(known, ", "))
		}
	}
	if len(opts.Platforms) > 0 {
		m.Spec.Platforms = slices.DeleteFunc(m.Spec.Platforms, func(p platform) bool { return !slices.Contains(opts.Platforms, p.name()) })
	}
	return m, nil
}

func buildArchive(ctx context.Context, opts Options, p platform, version string) ([]byte, error) {
	program, err := opts.Compile(ctx, opts.Root, p.name(), version)
	if err != nil {
		return nil, err
	}
	files := []file{{p.Bin, 0o755, program}}
	for _, extra := range []struct {
		path string
		mode os.FileMode
	}{{"LICENSE", 0o644}, {"cmd/kubectl-release/internal/cli/kubectl_complete-release", 0o755}} {
		data, err := os.ReadFile(filepath.Join(opts.Root, extra.path))
		if err != nil {
			return nil, err
		}
		files = append(files, file{filepath.Base(extra.path), extra.mode, data})
	}
	if strings.HasSuffix(p.URI, ".zip") {
		return zipOf(files)
	}
	return tarOf(files)
}

// Compile builds a static program that depends only on the source and on Go's version.
func Compile(ctx context.Context, root, platform, version string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "dist")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	program := filepath.Join(dir, "program")
	goos, goarch, _ := strings.Cut(platform, "/")
	cmd := exec.CommandContext(ctx, "go", "build", "-trimpath", "-buildvcs=false", "-o", program,
		"-ldflags", "-s -w -X example.com/kubectl-release/cmd/kubectl-release/internal/cli.version="+version, "./cmd/kubectl-release")
	cmd.Dir = root
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+goos, "GOARCH="+goarch, "GOAMD64=v1", "GOARM64=v8.0", "GOFLAGS=-mod=readonly")
	if out, err := cmd.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("go build: %w\n%s", err, out)
	}
	return os.ReadFile(program)
}
