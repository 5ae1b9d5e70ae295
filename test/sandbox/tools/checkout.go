package tools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// Root returns the checkout that holds the working directory.
func Root() (string, error) { return root() }

var root = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "tools", "kubernetes", "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside a checkout of kubectl-release")
})

// ChartsVariable names the folder of public charts, if that is not ../shared/charts.
const ChartsVariable = "KUBECTL_RELEASE_CHARTS"

// Charts returns the folder of public charts that tests and benchmarks read. It is no part of the project.
func Charts() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir := cmp.Or(os.Getenv(ChartsVariable), filepath.Join(root, "..", "shared", "charts"))
	if _, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("there are no public charts in %s; %s names another folder", dir, ChartsVariable)
	}
	return filepath.Abs(dir)
}

// PublicChart is one of the charts under Charts.
type PublicChart struct {
	Name   string
	Path   string   // an archive or a folder
	Values []string // the files that its maintainers test it with
}

// PublicCharts lists the charts under Charts: NAME/chart.tgz or NAME/chart, with NAME/values/*.yaml.
func PublicCharts() ([]PublicChart, error) {
	dir, err := Charts()
	if err != nil {
		return nil, err
	}
	glob := func(pattern string) []string {
		paths, _ := fs.Glob(os.DirFS(dir), pattern) // only a malformed pattern is an error
		for i := range paths {
			paths[i] = filepath.Join(dir, paths[i])
		}
		return paths
	}
	var charts []PublicChart
	for _, path := range glob("*/chart*") {
		name := filepath.Base(filepath.Dir(path))
		charts = append(charts, PublicChart{Name: name, Path: path, Values: glob(name + "/values/*.yaml")})
	}
	return charts, nil
}

// Environ returns this process's environment without what could lead kubectl, Helm or the plugin to the user's
// own clusters, repositories or credentials. They keep their files under home.
func Environ(home, kubeconfig string) []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc([]string{"HELM_", "KUBE", "XDG_", "DOCKER_", "NO_COLOR="}, func(prefix string) bool {
			return strings.HasPrefix(variable, prefix)
		})
	})
	return append(env, "HOME="+home, "KUBECONFIG="+kubeconfig,
		"HELM_CONFIG_HOME="+filepath.Join(home, "helm", "config"),
		"HELM_CACHE_HOME="+filepath.Join(home, "helm", "cache"),
		"HELM_DATA_HOME="+filepath.Join(home, "helm", "data"))
}

// Build builds the checkout's command in the folder dir, and returns its path.
func Build(ctx context.Context, dir string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	// In a fixed place, an up-to-date program is not linked again.
	path := filepath.Join(root, ".cache", "test", filepath.Base(dir))
	held, err := lock(path + ".lock")
	if err != nil {
		return "", err
	}
	defer held.Close()
	// Without the commit's stamp, a new commit that changes no code needs no new link either.
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "./"+dir)
	cmd.Dir = root
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", dir, err, out)
	}
	return path, nil
}
