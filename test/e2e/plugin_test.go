package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

const pluginFolder = "helm/data/plugins/"

// pluginAt writes a plugin whose program is run.sh, and returns its folder.
func pluginAt(t *testing.T, e *testenv.Env, folder, manifest, script string) string {
	t.Helper()
	repoCheck(t, os.Chmod(e.File(folder+"/run.sh", "#!/bin/sh\n"+script+"\n"), 0o755))
	return filepath.Dir(e.File(folder+"/plugin.yaml", manifest))
}

func pluginV1(name, kind, rest string) string {
	return fmt.Sprintf("apiVersion: v1\nname: %s\nversion: 1.0.0\ntype: %s\nruntime: subprocess\n%s\n", name, kind, rest)
}

const (
	pluginRuns = `runtimeConfig: {platformCommand: [{command: "${HELM_PLUGIN_DIR}/run.sh"}]}`
	// pluginReport prints the arguments and Helm's variables, but for the one that must differ.
	pluginReport = `printf '[%s]\n' "$@"; env | grep -E '^(HELM_|KUBECONFIG)' | grep -v ^HELM_BIN= | sort`
)

func TestPluginCommandsRunAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	manifests := map[string]string{
		"legacy":  "name: legacy\nversion: 0.1.0\nusage: Says hello\ncommand: $HELM_PLUGIN_DIR/run.sh in $HELM_NAMESPACE\n",
		"windows": "\ufeffname: windows\r\nversion: 0.1.0\r\ncommand: $HELM_PLUGIN_DIR/run.sh\r\nuseTunnel: true\r\n",
		"deaf":    "name: deaf\nignoreFlags: true\ncommand: $HELM_PLUGIN_DIR/run.sh\n",
		"modern": pluginV1("modern", "cli/v1", `sourceURL: https://example.com/modern
runtimeConfig:
  platformCommand:
  - {command: "false"}
  - {os: linux, command: "${HELM_PLUGIN_DIR}/run.sh a", args: ["b c", $HELM_PLUGIN_NAME]}
  - {os: linux, arch: mips, command: "false"}`),
	}
	for name, manifest := range manifests {
		pluginAt(t, e, pluginFolder+"the "+name, manifest, pluginReport)
		args := []string{"--kube-context", "prod", name, "$HOME", "-n", "shop", "--kubeconfig=/other", "--kube-as-user", "a", "--set", "x y", "--help"}
		repoSame(t, name, e.Run(args...).Stdout, e.Helm(args...))
	}
	padding := regexp.MustCompile(` +\n`)
	repoSame(t, "the list", e.Run("plugin", "list").Stdout, padding.ReplaceAllString(e.Helm("plugin", "list"), "\n"))
	e.Run("--help").Says("Says hello")
	e.WithEnv("HELM_NO_PLUGINS=1").Fail("legacy").Says("unknown command")

	pluginAt(t, e, pluginFolder+"back", pluginV1("back", "cli/v1", pluginRuns), `cat; "$HELM_BIN" version --short; exit 7`)
	e.WithStdin("typed\n").Try("back").Exits(7).Says("typed\nv4.", "+kubectl-release.").Omits("Error")

	pluginAt(t, e, pluginFolder+"slow", pluginV1("slow", "cli/v1", pluginRuns), `trap 'exit 9' TERM; echo started; while :; do sleep 0.1; done`)
	slow := e.Start("slow")
	slow.Await("started")
	slow.Signal(syscall.SIGTERM)
	slow.Wait().Exits(9)
}

func TestPluginsThatCannotRun(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	for name, kind := range map[string]string{"wcli": "cli/v1", "wget": "getter/v1", "wpost": "postrenderer/v1"} {
		manifest := strings.Replace(pluginV1(name, kind, "config: {protocols: [wasm]}"), "subprocess", "extism/v1", 1)
		e.File(pluginFolder+name+"/plugin.yaml", manifest)
	}
	e.File(pluginFolder+"broken/plugin.yaml", "name: [")
	pluginAt(t, e, pluginFolder+"shadow", pluginV1("template", "cli/v1", pluginRuns), "echo shadowed")
	chart := repoChart(e, "web", "1.0.0", "")

	e.Fail("wcli").Says(`"wcli" is a Wasm module`)
	e.Fail("pull", "wasm://host/web.tgz").Says(`"wget" is a Wasm module`)
	e.Fail("template", chart, "--post-renderer", "wpost").Says(`"wpost" is a Wasm module`)
	e.Fail("broken").Says("broken/plugin.yaml", "unknown command")
	e.Run("plugin", "list").Says("wcli", "broken/plugin.yaml", "template is built in")
	e.Run("template", chart).Omits("shadowed", "broken")

	// With no home, Helm would look for plugins below the working directory.
	pluginAt(t, e, ".local/share/helm/plugins/stray", pluginV1("stray", "cli/v1", pluginRuns), "")
	e.WithEnv("HOME=", "HELM_DATA_HOME=").Fail("stray").Says("unknown command")
}

func TestDownloaderPlugins(t *testing.T) {
	t.Parallel()
	for format, manifest := range map[string]string{
		"legacy": "name: store\nversion: 1.0.0\ndownloaders: [{command: run.sh get, protocols: [s3, git+file]}]\n",
		"v1": pluginV1("store", "getter/v1", `config: {protocols: [s3, git+file]}
runtimeConfig: {protocolCommands: [{protocols: [s3, git+file, gs], platformCommand: [{command: run.sh, args: [get]}]}]}`),
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			e := testenv.Offline(t)
			pluginAt(t, e, pluginFolder+"store", manifest, `{ `+pluginReport+`; } >"$HOME/call"; file=${5%%\?*}; cat "$HOME/bucket/${file##*/}"`)
			e.Run("package", repoChart(e, "web", "1.0.0", ""), "-d", "bucket")
			e.Run("repo", "index", "bucket")
			e.File("bucket/values.yaml", "greeting: stored\n")
			asInHelm := func(args ...string) testenv.Result {
				t.Helper()
				e.Helm(args...)
				want := repoRead(t, e.Dir, "call")
				repoCheck(t, os.Remove(filepath.Join(e.Dir, "call")))
				got := e.Run(args...)
				repoSame(t, strings.Join(args, " "), repoRead(t, e.Dir, "call"), want)
				return got
			}
			asInHelm(repoArgs(repoLogin, "repo", "add", "store", "s3://bucket/charts", "--force-update", "--ca-file", "/ca.pem")...)
			e.Run("template", "store/web").Says("web@1.0.0.")
			asInHelm("template", "s3://other/web-1.0.0.tgz").Says("web@1.0.0.")
			local := repoChart(e, "app", "1.0.0", `dependencies: [{name: web, version: 1.0.0, repository: "git+file:///repo@charts?ref=main"}]`)
			e.Run("dependency", "update", local)
			asInHelm("template", local, "-f", "s3://bucket/$(id) x/values.yaml").Says("web@1.0.0.", "greeting: stored")

			e.Fail("template", local, "-f", "s3://bucket/absent.yaml").Says("s3://bucket/absent.yaml", `plugin "store"`, "No such file")
			e.Fail("pull", "gs://bucket/web-1.0.0.tgz").Says("no installed plugin downloads gs://")
			e.Fail("dependency", "update", repoChart(e, "app", "1.0.0", `dependencies: [{name: web, version: 1.0.0, repository: "store://x"}]`)).
				Says("no installed plugin downloads store://")
		})
	}
}

func TestADownloaderThatNeverEndsIsStopped(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	pluginAt(t, e, pluginFolder+"yes", "name: endless\ndownloaders: [{command: run.sh, protocols: [endless]}]\n", "yes")
	e.Fail("template", repoChart(e, "web", "1.0.0", ""), "-f", "endless://x").Says("larger than the limit")
}

func TestPostRendererPlugins(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	pluginAt(t, e, pluginFolder+"edit", pluginV1("edit", "postrenderer/v1", pluginRuns), `sed "s/hello/$HELM_PLUGIN_NAME-$1/"`)
	args := []string{"template", repoChart(e, "web", "1.0.0", ""), "--post-renderer", "edit", "--post-renderer-args", "ed"}
	repoSame(t, "the output", e.Run(args...).Says("edit-ed").Stdout, e.Helm(args...))
	e.Fail("edit").Says("unknown command")
}

const pluginHooks = `name: hooked
version: %s
command: $HELM_PLUGIN_DIR/run.sh
hooks:
  install: echo "installed in $HELM_PLUGIN_DIR"
  update: echo "updated in $HELM_PLUGIN_DIR"
  delete: cd "$HELM_PLUGIN_DIR" && ./run.sh
`

func TestInstallingAPluginFromAFolder(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	source := pluginAt(t, e, "src/helm-hooked", fmt.Sprintf(pluginHooks, "1.0.0"), "echo ran")
	e.Run("plugin", "install", "src/helm-hooked").Says("installed in "+filepath.Join(e.Dir, pluginFolder, "helm-hooked"), "Installed plugin: hooked")
	repoSame(t, "Helm's run", e.Helm("hooked"), "ran\n")
	e.Run("plugin", "list").Says("local dev")
	e.Fail("plugin", "install", source).Says("plugin already exists")
	e.Run("plugin", "update", "hooked").Says("updated in")
	e.Fail("plugin", "uninstall", "absent", "hooked").Says("absent not found", "ran", "Uninstalled plugin: hooked")
	repoSame(t, "the source", repoFiles(t, source), []string{"plugin.yaml", "run.sh"})

	e.Fail("plugin", "install", pluginAt(t, e, "failing", "name: failing\nhooks: {install: exit 3}", "")).Says("install hook", "not installed")
	e.Fail("plugin", "install", pluginAt(t, e, "named", "name: ../up", "")).Says("must consist of")
	e.Fail("plugin", "install", pluginAt(t, e, "wasm", strings.Replace(pluginV1("w", "cli/v1", ""), "subprocess", "extism/v1", 1), "")).Says(`"w" is a Wasm`)
	e.Fail("plugin", "install", "src").Says("no plugin.yaml")
	e.Fail("plugin", "install", "./absent").Says("no such file")
	repoSame(t, "what is left", repoFiles(t, e.Dir, pluginFolder), nil)
}

func TestInstallingAPluginFromGit(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	source := filepath.Join(e.Dir, "helm-hooked.git")
	publish := func(version string) {
		pluginAt(t, e, "helm-hooked.git", fmt.Sprintf(pluginHooks, version), "echo ran "+version)
		e.Exec("sh", "-c", `cd "$0" && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm next && git tag "v$1"`, source, version).Exits(0)
	}
	publish("1.0.0")
	publish("1.1.0")
	install := []string{"plugin", "install", "file://" + source}
	e.Fail(install...).Says("--verify=false")
	install = append(install, "--verify=false")
	e.Run(install...).Says("installed in")
	publish("2.0.0")
	e.Run("hooked").Says("ran 1.1.0")
	e.Run("plugin", "update", "hooked").Says("updated in")
	e.Run("hooked").Says("ran 2.0.0")
	e.Run("plugin", "uninstall", "hooked")

	for version, want := range map[string]string{"v1.0.0": "1.0.0", "1.0.0": "1.0.0", "^1": "1.1.0"} {
		e.Run(append(install, "--version", version)...)
		e.Fail("plugin", "update", "hooked").Says("fixed version")
		e.Run("plugin", "uninstall", "hooked").Says("ran " + want)
	}
	e.Fail(append(install, "--version", "3")...).Says("no branch, commit or tag")
	e.Fail("plugin", "install", "file://"+e.Dir+"/absent", "--verify=false").Says("git clone")
	repoSame(t, "what is left", repoFiles(t, e.Dir, pluginFolder), nil)
}

func TestInstallingAPluginFromAnArchive(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	server := newRepoServer(t, nil, nil)
	public, secret := repoKeys(t, e, "alice", "")
	stranger, _ := repoKeys(t, e, "bob", "")
	source := pluginAt(t, e, "packed", pluginV1("packed", "cli/v1", pluginRuns), "echo ran")
	e.Helm("plugin", "package", source, "--key", "alice", "--keyring", secret, "--destination", server.Dir)
	file := filepath.Join(server.Dir, "packed-1.0.0.tgz")

	for _, archive := range []string{file, server.URL + "/packed-1.0.0.tgz"} {
		e.Fail("plugin", "install", archive, "--keyring", stranger).Says("not in the keyring")
		e.Run("plugin", "install", archive, "--keyring", public)
		e.Run("packed").Says("ran")
		repoSame(t, "the list", strings.Fields(e.Run("plugin", "list").Says("\tsigned").Stdout), strings.Fields(e.Helm("plugin", "list")))
		e.Fail("plugin", "update", "packed").Says("did not come from git")
		e.Run("plugin", "uninstall", "packed")
	}
	repoCheck(t, os.Remove(file+".prov"))
	e.Fail("plugin", "install", file).Says("not signed", "--verify=false")
	e.Run("plugin", "install", file, "--verify=false")
	e.Run("plugin", "list").Says("unsigned")
	e.Run("plugin", "uninstall", "packed")

	for want, header := range map[string]tar.Header{
		"points outside":              {Name: "../../outside"},
		"neither a file nor a folder": {Name: "link", Typeflag: tar.TypeSymlink, Linkname: e.Dir},
		"more than the limit":         {Name: "huge", Size: 2 << 30},
		"no plugin.yaml":              {Name: "README"},
	} {
		var data bytes.Buffer
		zipped := gzip.NewWriter(&data)
		repoCheck(t, tar.NewWriter(zipped).WriteHeader(&header))
		repoCheck(t, zipped.Close())
		e.Fail("plugin", "install", e.File("bad.tgz", data.String()), "--verify=false").Says(want)
	}
	repoSame(t, "what is left", repoFiles(t, e.Dir, pluginFolder), nil)
}
