package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/rollout"
	"example.com/kubectl-release/test/testenv"
)

func TestSimulateNeedsNoCluster(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	args := []string{"simulate", "--replicas", "2", "--max-surge", "50%", "--max-unavailable", "1"}
	out := e.Run(args...).Stdout
	saysRows(t, out, "ceiling 3 = 2 + maxSurge 1 (50%)", "floor 1 = 2 − maxUnavailable 1", "peak 3", "low 1", "✓ Deployment/")

	if doc, err := os.ReadFile(filepath.Join(testenv.Root(t), "docs", "diff.md")); err != nil || !strings.Contains(string(doc), out) {
		t.Errorf("docs/diff.md does not show what simulate prints (%v):\n%s", err, out)
	}

	var events []rollout.Event
	if err := json.Unmarshal([]byte(e.Run(append(args, "-o", "json")...).Stdout), &events); err != nil {
		t.Fatal(err)
	}
	if lines := strings.Count(out, "│"); lines-1 != len(events) || events[len(events)-1].Pods != (rollout.Pods{New: 2}) {
		t.Errorf("%d lines for the steps %+v", lines, events)
	}

	e.Run(append(args, "--fail")...).Says("✗ Deployment/", "↩ Undoing", "✓ Deployment/")
	e.Fail("simulate", "--max-surge", "0", "--max-unavailable", "0").Says("maxSurge")
	e.Fail("simulate", "--max-surge", "lots").Says("lots")
	e.Fail("simulate", "--delay", "1s", "-o", "html").Says("--delay")
	e.Fail("simulate", "--replicas", "-1").Says("replicas")
}

func TestSimulatePageInABrowser(t *testing.T) {
	t.Parallel()
	page := browse(t, testenv.Offline(t).Run("simulate", "--replicas", "8", "-o", "html").Stdout)
	page.checkSelfContained()
	expect := func(expression, want string) {
		t.Helper()
		if got := page.eval(expression); got != want {
			t.Errorf("%s is %q, want %q", expression, got, want)
		}
	}
	expect(`document.querySelectorAll('.all .old').length`, "8")
	// At every step the player draws as many pods as the table counts, all on the right side of both limits.
	expect(`[...document.querySelectorAll('tr.step')].every(row => {
		const count = selector => document.querySelectorAll(selector).length;
		const right = row.classList.contains('current') &&
			count('.all :is(.new, .starting, .old)') == row.querySelector('.total').textContent &&
			count('.all .limit ~ :is(.new, .starting, .old)') == 0 && count('.up .free') == 0;
		document.querySelector('.next').click();
		return right;
	})`, "true")
	expect(`document.querySelectorAll('.all .new').length`, "8")
	expect(`(document.querySelectorAll('tr.step')[4].click(), document.querySelector('.back').click(), document.querySelector('input').value)`, "3")
}
