package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"

	"example.com/kubectl-release/test/testenv"
)

// onTerminal runs the plugin on a pty of 80 by 24, and returns all that it wrote.
func onTerminal(t *testing.T, e *testenv.Env, args ...string) string {
	t.Helper()
	cmd := e.WithEnv("TERM=xterm").Command(testenv.Binary(t), args...)
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: 80, Rows: 24})
	if err != nil {
		t.Fatal(err)
	}
	defer terminal.Close()
	out, _ := io.ReadAll(terminal) // a pty ends with an error
	_ = cmd.Wait()
	return string(out)
}

func TestDisplayRedrawsInPlaceOnATerminal(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	colour, frame := regexp.MustCompile(`\x1b\[\d+m`), regexp.MustCompile(`(?s)\x1b\[\?7l(.*?)\x1b\[J\x1b\[(\d+)A`)
	if out := onTerminal(t, e, "install", "shop", chart); !colour.MatchString(out) {
		t.Errorf("no colour in %q", out)
	}

	out := onTerminal(t, e.WithEnv("NO_COLOR=1"), "upgrade", "shop", chart, "--set", "image=web:2-ready-after-1s,level=confidential")
	saysRows(t, out, "web:1.4 → web:2", "env[LOG].value", "◐", "ceiling 5 = 4 + maxSurge 1 (25%)", "peak 5", "low 3")
	frames := frame.FindAllStringSubmatch(out, -1)
	if len(frames) < 2 || colour.MatchString(out) || strings.Contains(out, "confidential") {
		t.Fatalf("%q", out)
	}
	for _, frame := range frames {
		lines := strings.Split(frame[1], "\n\x1b[K")[1:]
		tooWide := func(line string) bool { return utf8.RuneCountInString(strings.TrimRight(line, "\r")) >= 80 }
		if fmt.Sprint(len(lines)) != frame[2] || slices.ContainsFunc(lines, tooWide) {
			t.Errorf("a frame is too wide, or the cursor does not return to its top: %q", frame[0])
		}
	}

	out = onTerminal(t, e, "upgrade", "shop", chart, "--set", "image=web:3-crashes-logs-escapes")
	saysRows(t, colour.ReplaceAllString(out, ""), "✗ Deployment/web failed", `\x1b`, "↩ ", "restored", "✓ Deployment/web")
	if rest := regexp.MustCompile(`\x1b\[(\d+[mA]|[JK]|\?7[lh])`).ReplaceAllString(out, ""); strings.ContainsAny(rest, "\x1b\a\u009b") {
		t.Errorf("a control character from the log reached the terminal: %q", rest)
	}
}

// startTmux returns a function that runs tmux with a server of the test's own.
func startTmux(t *testing.T, e *testenv.Env) func(args ...string) string {
	program, err := exec.LookPath("tmux")
	if err != nil {
		t.Skip("tmux is not on PATH, so no real terminal was tried")
	}
	folder, err := os.MkdirTemp("", "tmux") // the path of a socket must be short
	if err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(folder, "socket")
	t.Cleanup(func() { _, _ = exec.Command(program, "-S", socket, "kill-server").Run(), os.RemoveAll(folder) })
	return func(args ...string) string {
		return e.Exec(program, append([]string{"-S", socket, "-f", os.DevNull}, args...)...).Exits(0).Stdout
	}
}

// A real terminal rewraps its lines when it is resized, which a pty alone does not show.
func TestDisplaySurvivesAResizeInTmux(t *testing.T) {
	t.Parallel()
	e := testenv.New(t).WithEnv("LC_ALL=C.UTF-8")
	tmux := startTmux(t, e)
	tmux("new-session", "-d", "-x", "100", "-y", "30", testenv.Binary(t), "install", "web", e.Manifest(testenv.Deployment("web", "web:never-ready", 8)))
	for _, columns := range []int{100, 50, 120, 64} {
		tmux("resize-window", "-x", fmt.Sprint(columns), "-y", "30")
		var screen string
		e.Eventually("a frame of the new width", func() bool {
			screen = tmux("capture-pane", "-p", "-S", "-")
			return strings.Contains(screen, "◐ 8 starting") && slices.ContainsFunc(strings.Split(screen, "\n"), func(line string) bool {
				return strings.HasPrefix(line, "Deployment/web") && utf8.RuneCountInString(line) == min(columns, 80)-1
			})
		})
		if strings.Count(screen, "  pods ") != 1 || strings.Count(screen, "ceiling") != 1 || strings.Count(screen, "1 to create") != 1 {
			t.Fatalf("at %d columns:\n%s", columns, screen)
		}
	}
}

func TestDisplayWithNoTerminal(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	chart := shopChart(e)
	if result := e.Run("install", "shop", chart).Says("4 to create", "Applied 4 objects", "✓ Deployment/web").Omits("\x1b", "\r"); strings.Contains(result.Stdout, "to create") {
		t.Errorf("progress went to stdout:\n%s", result.Stdout)
	}

	var types []string
	result := e.Fail("upgrade", "shop", chart, "--set", "image=web:never-pulls,level=confidential", "--events", "json")
	for line := range strings.Lines(result.Says(`"after":"web:never-pulls"`).Omits("confidential").Stdout) {
		var event struct{ Type, Time string }
		if err := json.Unmarshal([]byte(line), &event); err != nil || event.Time == "" {
			t.Fatalf("%v: %s", err, line)
		}
		types = append(types, event.Type)
	}
	saysRows(t, strings.Join(slices.Compact(types), " "), "plan step rollout failure undo plan step rollout")
}
