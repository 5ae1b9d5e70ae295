package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

// citizenOnPath returns an Env in which kubectl finds the plugin and its completion helper.
func citizenOnPath(t *testing.T, e *testenv.Env) *testenv.Env {
	bin := t.TempDir()
	repoCheck(t, os.Symlink(testenv.Binary(t), filepath.Join(bin, "kubectl-release")))
	repoCheck(t, os.WriteFile(filepath.Join(bin, "kubectl_complete-release"), []byte(e.Run("completion", "kubectl").Stdout), 0o755))
	return e.WithEnv("PATH=" + bin)
}

func TestKubectlCompletesThroughTheHelper(t *testing.T) {
	t.Parallel()
	e := citizenOnPath(t, testenv.New(t))
	s := newRepoServer(t, nil, nil)
	s.publish(e, "web", "1.0.0", "2.0.0")
	e.Kubectl("release", "repo", "add", "team", s.URL)
	e.Kubectl("release", "install", "shop", "team/web", "--version", "1.0.0")
	e.Kubectl("release", "upgrade", "shop", "team/web")

	for typed, want := range map[string][]string{
		"rollb":                       {"rollback"},
		"status sh":                   {"shop"},
		"rollback shop ":              {"1", "2"},
		"get values shop --revision ": {"1", "2"},
		"list -n " + e.Namespace[:9]:  {e.Namespace},
		"list -o ":                    {"table", "json", "yaml"},
		"repo update ":                {"team"},
		"pull te":                     {"team/"},
		"upgrade shop team/":          {"team/web"},
		"install shop team/":          {"team/web"},
		"template shop team/":         {"team/web"},
		"show values team/":           {"team/web"},
		"diff shop team/":             {"team/web"},
	} {
		var got []string
		for line := range strings.Lines(e.Kubectl(repoArgs(strings.Split(typed, " "), "__complete", "release")...)) {
			if line[0] != ':' {
				got = append(got, strings.Fields(line)[0])
			}
		}
		repoSame(t, fmt.Sprintf("candidates for %q", typed), got, want)
	}
}

func TestCompletionScripts(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		e.Run("completion", shell).Says("kubectl-release", "__complete")
	}
	e.Exec("bash", "-c", e.Run("completion", "bash").Stdout+"\ncomplete -p kubectl-release").Exits(0).Says("__start_kubectl-release")
	e.Fail("completion", "csh").Says("bash")
	// With no cluster there is nothing to offer, and no message to garble the prompt.
	repoSame(t, "candidates", e.Run("__complete", "status", "").Stdout, ":4\n")
}

func TestHelpThroughKubectl(t *testing.T) {
	t.Parallel()
	e := citizenOnPath(t, testenv.Offline(t))
	kubectl := testenv.Tool(t, "kubectl")
	e.Exec(kubectl, "release").Exits(0).Says("kubectl release [command]", "Examples:").Omits("kubectl-release")
	e.Exec(kubectl, "release", "repo", "add", "--help").Exits(0).Says("kubectl release repo add NAME URL", "Examples:")
	e.Exec(kubectl, "release", "instal").Exits(1).Says("Did you mean", "install")
	for _, parent := range []string{"get", "show", "repo", "search", "registry", "dependency", "last-applied"} {
		e.Fail(parent, "mistyped")
	}
}

func TestVerbosityShowsRequestsButNoSecrets(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	repoSame(t, "stderr by default", e.Run("list").Stderr, "")
	verbose := e.Run("list", "-v", "6")
	if !strings.Contains(verbose.Stderr, "/namespaces/"+e.Namespace+"/secrets") || verbose.Stdout != e.Run("list").Stdout {
		t.Errorf("-v 6 must add the requests, to stderr alone:\n%s", verbose)
	}
	secret := e.Manifest("apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {password: hunter2hunter2}")
	e.Run("install", "web", secret, "-v=10").Says("POST").Omits("hunter2", "aHVudGVyMmh1bnRlcjI", e.Config.BearerToken)
}

func TestEachServerWarningIsShownOnce(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	// The server warns of this field in every dry run and every write of each object.
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: %s}\nspec: {type: ExternalName, externalName: example.com, externalIPs: [192.0.2.1]}"
	result := e.Run("install", "web", e.Manifest(fmt.Sprintf(service, "a"), fmt.Sprintf(service, "b")))
	if strings.Count(result.Stderr, "spec.externalIPs is ignored") != 1 || strings.Contains(result.Stdout, "externalIPs") {
		t.Errorf("want the warning once, on stderr:\n%s", result)
	}
}

func TestClosedPipeEndsQuietly(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	dir := repoChart(e, "web", "1.0.0", "")
	e.Run("install", "web", dir)
	for _, args := range [][]string{{"template", "web", dir}, {"list"}, {"get", "all", "web"}, {"env"}, {"--help"}} {
		reader, writer, err := os.Pipe()
		repoCheck(t, errors.Join(err, reader.Close()))
		var stderr strings.Builder
		cmd := e.Command(testenv.Binary(t), args...)
		cmd.Stdout, cmd.Stderr = writer, &stderr
		err = errors.Join(cmd.Run(), writer.Close())
		// Like other Unix programs, it may die of the signal, of which a shell says nothing.
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGPIPE {
			err = nil
		}
		if err != nil || stderr.Len() > 0 {
			t.Errorf("%v: %v, %q", args, err, stderr.String())
		}
	}
}

func TestClosedPipeDoesNotStopADeploy(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	reader, writer, err := os.Pipe()
	repoCheck(t, errors.Join(err, reader.Close()))
	cmd := e.Command(testenv.Binary(t), "install", "web", repoChart(e, "web", "1.0.0", ""))
	cmd.Stdout, cmd.Stderr = writer, writer
	repoCheck(t, errors.Join(cmd.Run(), writer.Close()))
	e.Run("status", "web").Says("deployed")
}

func TestEnvNamesHelmsPlaces(t *testing.T) {
	t.Parallel()
	for _, variables := range [][]string{
		{"HELM_CONFIG_HOME=", "HELM_CACHE_HOME="},
		{"HELM_CONFIG_HOME=", "HELM_CACHE_HOME=", "XDG_CONFIG_HOME=/config", "XDG_CACHE_HOME=/cache", "HELM_NAMESPACE=shop"},
		{"HELM_REPOSITORY_CONFIG=/list.yaml", "HELM_CONTENT_CACHE=/content"},
	} {
		e := testenv.Offline(t).WithEnv(variables...)
		ours := e.Run("env")
		for line := range strings.Lines(e.Helm("env")) {
			if name, _, _ := strings.Cut(line, "="); strings.Contains(name, "CONFIG") || strings.Contains(name, "CACHE") || name == "HELM_NAMESPACE" {
				ours.Says(line)
			}
		}
	}
	e := testenv.Offline(t).WithEnv("HELM_KUBETOKEN=t0ken")
	e.Run("env").Omits("t0ken")
	repoSame(t, "one variable", e.Run("env", "HELM_REPOSITORY_CACHE", "--repository-cache", "/here").Stdout, "/here\n")
}
