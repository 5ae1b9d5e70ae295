package e2e

import (
	"context"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
	"example.com/kubectl-release/tools/dist"
)

const krewPlatform = runtime.GOOS + "/" + runtime.GOARCH

// krewEnv returns an Env in which kubectl finds krew and what krew installs, and no other copy of the plugin.
func krewEnv(t *testing.T, e *testenv.Env) *testenv.Env {
	root, bin := t.TempDir(), t.TempDir()
	git, err := exec.LookPath("git")
	repoCheck(t, err)
	for _, program := range []string{git, testenv.Tool(t, "kubectl"), testenv.Tool(t, "kubectl-krew")} {
		repoCheck(t, os.Symlink(program, filepath.Join(bin, filepath.Base(program))))
	}
	return e.WithEnv("KREW_ROOT="+root, "KREW_NO_UPGRADE_CHECK=1", "PATH="+filepath.Join(root, "bin")+":"+bin,
		"KREW_DEFAULT_INDEX_URI="+filepath.Join(root, "no-index")) // so that krew never looks for the public one
}

func krewDeploy(e *testenv.Env, name string) {
	e.Kubectl("release", "install", name, repoChart(e, name, "1.0.0", ""))
	e.Expect("configmap/"+name, "{.data.chart}", name+"@1.0.0.")
}

// krewCommit publishes a manifest in the index that lies in dir.
func krewCommit(t *testing.T, e *testenv.Env, dir, manifest string) {
	repoCheck(t, os.MkdirAll(filepath.Join(dir, "plugins"), 0o755))
	repoCheck(t, os.WriteFile(filepath.Join(dir, "plugins", "release.yaml"), []byte(repoRead(t, manifest)), 0o644))
	for _, command := range []string{"init", "add .", "-c user.name=test -c user.email=test@example.com commit -m Publish"} {
		e.Exec("git", repoArgs(strings.Fields(command), "-C", dir)...).Exits(0)
	}
}

func TestKrewInstallsAndUpgradesThePlugin(t *testing.T) {
	t.Parallel()
	e := krewEnv(t, testenv.New(t))
	s := newRepoServer(t, nil, nil)
	// The program is the one that all tests use. TestMakeDist covers the static build.
	build := func(version string) string {
		manifest, err := dist.Build(t.Context(), dist.Options{
			Root: testenv.Root(t), Out: filepath.Join(s.Dir, version), URL: s.URL + "/" + version, Version: version, Platforms: []string{krewPlatform},
			Compile: func(context.Context, string, string, string) ([]byte, error) { return os.ReadFile(testenv.Binary(t)) },
		})
		repoCheck(t, err)
		return manifest
	}
	index := t.TempDir()
	krewCommit(t, e, index, build("v1.0.0"))
	e.Kubectl("krew", "index", "add", "team", "file://"+index)
	e.Kubectl("krew", "install", "team/release")
	krewDeploy(e, "first")

	krewCommit(t, e, index, build("v1.1.0"))
	e.Kubectl("krew", "upgrade")
	e.Exec(testenv.Tool(t, "kubectl"), "krew", "upgrade", "release").Says("the newest version is already installed")
	requests := s.take()
	repoSame(t, "the last download", filepath.Dir(requests[len(requests)-1].URL.Path), "/v1.1.0")
	krewDeploy(e, "second")
}

func TestKrewAcceptsEveryPlatform(t *testing.T) {
	t.Parallel()
	e := krewEnv(t, testenv.Offline(t))
	s := newRepoServer(t, nil, nil)
	opts := dist.Options{Root: testenv.Root(t), Out: s.Dir, URL: s.URL, Compile: func(_ context.Context, _, platform, _ string) ([]byte, error) {
		return []byte("#!/bin/sh\necho " + platform + "\n"), nil
	}}
	manifest, err := dist.Build(t.Context(), opts)
	repoCheck(t, err)
	e.Exec(testenv.Tool(t, "validate-krew-manifest"), "-manifest", manifest).Exits(0).Says("all 6 spec.platforms installed fine")

	first := repoRead(t, manifest)
	_, err = dist.Build(t.Context(), opts)
	repoCheck(t, err)
	repoSame(t, "the checksums of a second build", repoRead(t, manifest), first)

	opts.URL = ""
	_, err = dist.Build(t.Context(), opts)
	repoCheck(t, err)
	e.Kubectl("krew", "install", "--manifest", manifest, "--archive", krewArchive(s.Dir))
	repoSame(t, "the installed program", e.Kubectl("release"), krewPlatform+"\n")
}

func krewArchive(dir string) string {
	return filepath.Join(dir, "kubectl-release_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz")
}

func TestReleaseWorkflowPassesActionlint(t *testing.T) {
	t.Parallel()
	testenv.Offline(t).Exec(testenv.Tool(t, "actionlint"), filepath.Join(testenv.Root(t), ".github", "workflows", "release.yaml")).Exits(0)
}

// krewInClone runs a command in a fresh clone, with the caller's own Go caches, and returns the clone.
func krewInClone(t *testing.T, command ...string) string {
	clone := filepath.Join(t.TempDir(), "clone")
	inClone := exec.CommandContext(t.Context(), command[0], command[1:]...)
	inClone.Dir = clone
	for _, cmd := range []*exec.Cmd{exec.CommandContext(t.Context(), "git", "clone", "--quiet", "file://"+testenv.Root(t), clone), inClone} {
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", cmd, err, out)
		}
	}
	return clone
}

func TestMakeDist(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	command := []string{"make", "dist", "PLATFORMS=" + krewPlatform, "VERSION=v9.8.7"}
	out, again := filepath.Join(krewInClone(t, command...), "dist"), filepath.Join(krewInClone(t, command...), "dist")
	repoSame(t, "the checksum from another clone", repoRead(t, again, "release.yaml"), repoRead(t, out, "release.yaml"))

	e := krewEnv(t, testenv.New(t))
	e.Kubectl("krew", "install", "--manifest", filepath.Join(out, "release.yaml"), "--archive", krewArchive(out))
	e.Exec(testenv.Tool(t, "kubectl"), "release", "version").Says("v9.8.7")
	krewDeploy(e, "web")
	if runtime.GOOS == "linux" {
		testenv.Offline(t).Exec("tar", "-xzf", krewArchive(out), "-C", out).Exits(0)
		program, err := elf.Open(filepath.Join(out, "kubectl-release"))
		repoCheck(t, err)
		defer program.Close()
		repoSame(t, "the program needs a dynamic linker", program.Section(".interp") != nil, false)
	}
}

func TestInstallFromAFreshClone(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	bin := t.TempDir()
	clone := krewInClone(t, "env", "GOBIN="+bin, "make", "install")
	repoSame(t, "the installed files", repoFiles(t, bin), []string{"kubectl-release", "kubectl_complete-release"})
	repoSame(t, "go.mod has a replace", strings.Contains(repoRead(t, clone, "go.mod"), "\nreplace"), false)
	repoCheck(t, os.RemoveAll(clone))
	krewDeploy(testenv.New(t).WithEnv("PATH="+bin), "web")
}
