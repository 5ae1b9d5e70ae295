// Package tools finds or installs the programs that the sandbox, the tests and the benchmarks run. They come
// from conda-forge when micromamba is on PATH, and are otherwise built from the modules under tools/.
// Either way they are kept in the user's cache directory, which all checkouts share.
package tools

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
)

// WayVariable picks where programs come from: "conda" or "go".
const WayVariable = "KUBECTL_RELEASE_TOOLS"

// program says how to get one program in each of the two ways.
type program struct {
	conda string // conda-forge's package as NAME=VERSION; empty if it has none that will do
	file  string // its name in that package, if that differs from ours

	module  string // folder under tools/
	pkg     string
	version string   // what the module pins; a new one is built afresh
	stamps  []string // variables that the linker sets
}

var programs = map[string]program{
	// conda-forge's etcd, 3.4.16, cannot report a watch's progress on request. With it the API server serves no
	// consistent read from its cache, and fails every watch that gives no resourceVersion.
	"etcd":                    {module: "kubernetes", pkg: "go.etcd.io/etcd/server/v3", version: "3.7.0"},
	"kube-apiserver":          kubernetes("kubernetes-server", "kube-apiserver"),
	"kube-controller-manager": kubernetes("kubernetes-server", "kube-controller-manager"),
	"kube-scheduler":          kubernetes("kubernetes-server", "kube-scheduler"),
	"kubelet":                 kubernetes("kubernetes-server", "kubelet"),
	"kubectl":                 kubernetes("kubernetes-client", "kubectl"),
	// "helm" is the version that the plugin matches. conda-forge does not have it.
	"helm": {
		module: "helm", pkg: "helm.sh/helm/v4/cmd/helm", version: "4.3.2",
		stamps: []string{"helm.sh/helm/v4/internal/version.version=v4.3.2"},
	},
	"helm4.2": {
		conda: "kubernetes-helm=4.2.0", file: "helm", module: "helm4.2", pkg: "helm.sh/helm/v4/cmd/helm", version: "4.2.0",
		stamps: []string{"helm.sh/helm/v4/internal/version.version=v4.2.0"},
	},
	"helm3": {
		conda: "kubernetes-helm=3.19.0", file: "helm", module: "helm3", pkg: "helm.sh/helm/v3/cmd/helm", version: "3.19.0",
		stamps: []string{
			"helm.sh/helm/v3/internal/version.version=v3.19.0",
			"helm.sh/helm/v3/pkg/chartutil.k8sVersionMajor=1",
			"helm.sh/helm/v3/pkg/chartutil.k8sVersionMinor=34",
		},
	},
	"golangci-lint": {
		conda: "golangci-lint=2.12.2", module: "golangci-lint", pkg: "github.com/golangci/golangci-lint/v2/cmd/golangci-lint", version: "2.12.2",
	},
	"actionlint": {conda: "actionlint=1.7.12", module: "actionlint", pkg: "github.com/rhysd/actionlint/cmd/actionlint", version: "1.7.12"},
	"sops":       {conda: "go-sops=3.13.1", module: "sops", pkg: "github.com/getsops/sops/v3/cmd/sops", version: "3.13.3"},
	"age-keygen": {conda: "age=1.3.1", module: "sops", pkg: "filippo.io/age/cmd/age-keygen", version: "1.4.0"},

	"helmfile":  {conda: "helmfile=1.5.2", module: "helmfile", pkg: "github.com/helmfile/helmfile", version: "1.8.0"},
	"kustomize": {conda: "kustomize=5.8.1", module: "kustomize", pkg: "sigs.k8s.io/kustomize/kustomize/v5", version: "5.8.1"},

	"kubectl-krew":           {module: "krew", pkg: "sigs.k8s.io/krew/cmd/krew", version: "0.4.3"},
	"validate-krew-manifest": {module: "krew", pkg: "sigs.k8s.io/krew/cmd/validate-krew-manifest", version: "0.4.3"},
	"registry":               {module: "registry", pkg: ".", version: "3.0.0"},

	"containerd":              {module: "containerd", pkg: "github.com/containerd/containerd/v2/cmd/containerd", version: "2.3.8"},
	"containerd-shim-runc-v2": {module: "containerd", pkg: "github.com/containerd/containerd/v2/cmd/containerd-shim-runc-v2", version: "2.3.8"},
}

func kubernetes(condaPackage, command string) program {
	// Without these stamps the server calls itself v0.0.0, which charts refuse.
	const v = "k8s.io/component-base/version."
	return program{
		conda: condaPackage + "=1.34.3", module: "kubernetes", pkg: "k8s.io/kubernetes/cmd/" + command, version: "1.37.2",
		stamps: []string{v + "gitVersion=v1.37.2", v + "gitMajor=1", v + "gitMinor=37"},
	}
}

// Path returns the path of the named program, and installs it first if need be. It says so on stderr.
func Path(ctx context.Context, name string) (string, error) {
	p, ok := programs[name]
	if !ok {
		return "", fmt.Errorf("no tool is named %q; there are %s", name, strings.Join(slices.Sorted(maps.Keys(programs)), ", "))
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "kubectl-release-tools")
	way, err := chosenWay()
	if err != nil {
		return "", err
	}
	if way == "conda" && p.conda != "" {
		dir := filepath.Join(cache, "conda", strings.ReplaceAll(p.conda, "=", "-"))
		return filepath.Join(dir, "bin", cmp.Or(p.file, name)), installOnce(dir, func() error { return p.download(ctx, dir) })
	}
	dir := filepath.Join(cache, "go", name+"-"+p.version)
	file := filepath.Join(dir, cmp.Or(p.file, name))
	return file, installOnce(dir, func() error { return p.build(ctx, file) })
}

func chosenWay() (string, error) {
	switch way := os.Getenv(WayVariable); way {
	case "conda", "go":
		return way, nil
	case "":
		if _, err := exec.LookPath("micromamba"); err == nil {
			return "conda", nil
		}
		return "go", nil
	default:
		return "", fmt.Errorf("%s is %q; use conda or go", WayVariable, way)
	}
}

// installOnce runs install unless an earlier one into dir has finished. Test binaries call it side by side.
func installOnce(dir string, install func() error) error {
	done := filepath.Join(dir, ".installed")
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	held, err := lock(dir + ".lock")
	if err != nil {
		return err
	}
	defer held.Close()
	if _, err := os.Stat(done); err == nil {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := install(); err != nil {
		return err
	}
	return os.WriteFile(done, nil, 0o644)
}

func (p program) download(ctx context.Context, dir string) error {
	fmt.Fprintf(os.Stderr, "Installing %s from conda-forge into %s\n", p.conda, dir)
	cmd := exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge", p.conda)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("install %s: %w\n%s\nSet %s=go to build it with Go instead", p.conda, err, out, WayVariable)
	}
	return nil
}

func (p program) build(ctx context.Context, file string) error {
	root, err := Root()
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Building %s %s with Go; this is done once, and can take many minutes\n", filepath.Base(file), p.version)
	ldflags := strings.Join(append([]string{"-s -w"}, p.stamps...), " -X ")
	cmd := exec.CommandContext(ctx, "go", "build", "-o", file, "-ldflags", ldflags, p.pkg)
	cmd.Dir = filepath.Join(root, "tools", p.module)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", p.pkg, err, out)
	}
	return nil
}

// lock waits until this process alone holds the file at path. The lock ends with the process at the latest.
func lock(path string) (io.Closer, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	held := flock.New(path)
	return held, held.Lock()
}
