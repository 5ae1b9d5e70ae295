package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"example.com/kubectl-release/test/testenv"
)

// The page's YAML blocks are saved as files, and its console blocks are run. To bring their output up to date,
// run this test with UPDATE_DOCS=1.
func TestHowApplyWorksPrintsWhatItSays(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	run := learnShell(t, e)
	path := filepath.Join(testenv.Root(t), "docs", "how-apply-works.md")
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	got := regexp.MustCompile("(?s)```(yaml|console)\n.*?```").ReplaceAllStringFunc(string(page), func(block string) string {
		if file, isFile := strings.CutPrefix(block, "```yaml\n# "); isFile {
			name, content, _ := strings.Cut(strings.TrimSuffix(file, "```"), "\n")
			e.File(name, content)
			return block
		}
		printed := "```console\n"
		for line := range strings.Lines(block) {
			if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
				printed += line + strings.ReplaceAll(run(command).Output(), e.Namespace, "demo")
			}
		}
		return printed + "```"
	})
	if os.Getenv("UPDATE_DOCS") != "" {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(string(page), got); diff != "" {
		t.Errorf("-page +printed:\n%s", diff)
	}
}
