package e2e

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
	"example.com/kubectl-release/test/testenv/manual"
)

// Tests in cmd/kubectl-release/internal/cli check that every command in the manual parses. These run the pages that read as scripts.

func manualBlocks(t *testing.T, page string) []string {
	blocks, _ := manual.Code(repoRead(t, testenv.Root(t), page))
	return blocks
}

func TestTheCommandsOfTheRepositoriesPageRun(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the registry is trusted through SSL_CERT_FILE")
	}
	t.Parallel()
	e := citizenOnPath(t, testenv.Offline(t))
	certFile, keyFile := repoCertificate(t, e)
	s := newRepoServer(t, nil, nil)
	local := strings.NewReplacer(
		"https://charts.example.com", s.URL,
		"registry.example.com", repoRegistry(t, e, certFile, keyFile),
		"./chart", repoChart(e, "web", "0.1.0", "dependencies: [{name: lib, version: 1.x, repository: 'file://"+repoChart(e, "lib", "1.0.0", "")+"'}]"))
	e.Run("dependency", "update", local.Replace("./chart"))
	public, secret := repoKeys(t, e, "ci", "")
	e.File("token.txt", repoPassword)
	for link, target := range map[string]string{"site": s.Dir, "pubring.gpg": public, "secring.gpg": secret} {
		repoCheck(t, os.Symlink(target, filepath.Join(e.Dir, link)))
	}
	e = e.WithEnv("SSL_CERT_FILE=" + certFile)

	ran := 0
	for _, block := range manualBlocks(t, "docs/repositories.md") {
		if script, ok := strings.CutPrefix(block, "sh\n"); ok {
			e.Exec("/bin/sh", "-exc", `kubectl() { shift; kubectl-release "$@"; };`+local.Replace(script)).Exits(0)
			ran += len(manual.Commands(script))
		}
	}
	if ran < 15 || !slices.Contains(repoFiles(t, e.Dir), "web-1.2.3.tgz.prov") {
		t.Errorf("%d commands ran, and left %v", ran, repoFiles(t, e.Dir))
	}
}

// runPage runs the plugin's commands in a page's sh blocks, in order, on a cluster.
func runPage(t *testing.T, e *testenv.Env, page string, local *strings.Replacer) {
	for _, block := range manualBlocks(t, page) {
		for line := range strings.Lines(strings.TrimPrefix(block, "sh\n")) {
			if command, ok := strings.CutPrefix(line, "kubectl release "); ok && strings.HasPrefix(block, "sh\n") {
				result := e.Exec("/bin/sh", "-c", `"$0" `+local.Replace(command), testenv.Binary(t))
				if foundDifferences := result.Code == 1 && strings.HasPrefix(command, "diff") && !strings.Contains(command, "||"); !foundDifferences {
					result.Exits(0)
				}
			}
		}
	}
}

func TestThePagesThatDeployRun(t *testing.T) {
	example := filepath.Join(testenv.Root(t), "examples", "web")
	scenarios{
		"README": func(t *testing.T, e *testenv.Env) {
			runPage(t, e, "README.md", strings.NewReplacer("examples/web", example))
			e.Expect("deployment/web", "{.spec..image}", "nginx:1.28-alpine")
		},
		"pipeline": func(t *testing.T, e *testenv.Env) {
			runPage(t, e, "docs/pipeline.md", strings.NewReplacer("./chart", example, "prod.yaml", filepath.Join(example, "values-prod.yaml")))
			e.Expect("deployment/web", "{.status.availableReplicas}", "8")
			if comment := repoRead(t, e.Dir, "comment.md"); !strings.Contains(comment, "Deployment/web") {
				t.Errorf("the comment is:\n%s", comment)
			}
		},
	}.run(t)
}
