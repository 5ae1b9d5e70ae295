package testenv

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Result is what a program left behind.
type Result struct {
	Stdout, Stderr string
	Code           int // -1 after a signal that it did not handle

	t       testing.TB
	command string
}

// Output is Stdout and then Stderr.
func (r Result) Output() string { return r.Stdout + r.Stderr }

func (r Result) String() string {
	return fmt.Sprintf("$ %s\nexit code %d\n--- stdout\n%s--- stderr\n%s", r.command, r.Code, r.Stdout, r.Stderr)
}

// Exits stops the test unless the program ended with code.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("want exit code %d:\n%s", code, r)
	}
	return r
}

// Says fails the test unless Output holds each text.
func (r Result) Says(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Output(), text) {
			r.t.Errorf("the output lacks %q:\n%s", text, r)
		}
	}
	return r
}

// Omits fails the test if Output holds one of the texts.
func (r Result) Omits(texts ...string) Result {
	r.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.Output(), text) {
			r.t.Errorf("the output holds %q:\n%s", text, r)
		}
	}
	return r
}

// Run runs the plugin, which must succeed.
func (e *Env) Run(args ...string) Result {
	e.t.Helper()
	return e.Try(args...).Exits(0)
}

// Fail runs the plugin, which must exit with 1.
func (e *Env) Fail(args ...string) Result {
	e.t.Helper()
	return e.Try(args...).Exits(1)
}

// Try runs the plugin, however that ends.
func (e *Env) Try(args ...string) Result {
	e.t.Helper()
	return e.Start(args...).Wait()
}

// Kubectl runs kubectl, which must succeed, and returns its stdout.
func (e *Env) Kubectl(args ...string) string {
	e.t.Helper()
	return e.Exec(Tool(e.t, "kubectl"), args...).Exits(0).Stdout
}

// Helm runs Helm 4, which must succeed, and returns its stdout.
func (e *Env) Helm(args ...string) string {
	e.t.Helper()
	return e.Exec(Tool(e.t, "helm"), args...).Exits(0).Stdout
}

// Helm3 runs Helm 3, which must succeed, and returns its stdout.
func (e *Env) Helm3(args ...string) string {
	e.t.Helper()
	return e.Exec(Tool(e.t, "helm3"), args...).Exits(0).Stdout
}

// Exec runs the program at path, however that ends.
func (e *Env) Exec(path string, args ...string) Result {
	e.t.Helper()
	return e.Spawn(path, args...).Wait()
}

// Command prepares the program at path, for a test that connects the streams itself, to a pty say.
// The program is killed when the test ends.
func (e *Env) Command(path string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(e.t.Context(), cmp.Or(e.runLimit, 2*patience))
	e.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = e.Dir, e.Environ(), 10*time.Second
	if e.stdin != "" {
		cmd.Stdin = strings.NewReader(e.stdin)
	}
	return cmd
}

// Process is a running program.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr transcript
	done           chan struct{}
}

// Start starts the plugin.
func (e *Env) Start(args ...string) *Process {
	e.t.Helper()
	return e.Spawn(Binary(e.t), args...)
}

// Spawn starts the program at path.
func (e *Env) Spawn(path string, args ...string) *Process {
	e.t.Helper()
	p := &Process{t: e.t, cmd: e.Command(path, args...), done: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = &p.stdout, &p.stderr
	check(e.t, p.cmd.Start())
	go func() {
		defer close(p.done)
		_ = p.cmd.Wait() // Wait reports the exit code
	}()
	e.t.Cleanup(func() { <-p.done })
	return p
}

// Wait waits for the program's end.
func (p *Process) Wait() Result {
	<-p.done
	command := filepath.Base(p.cmd.Path) + " " + strings.Join(p.cmd.Args[1:], " ")
	return Result{Stdout: p.stdout.String(), Stderr: p.stderr.String(), Code: p.cmd.ProcessState.ExitCode(), t: p.t, command: command}
}

// Done says whether the program has ended.
func (p *Process) Done() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// Output returns stdout and then stderr, so far.
func (p *Process) Output() string { return p.stdout.String() + p.stderr.String() }

// Await waits until the program has printed text.
func (p *Process) Await(text string) {
	p.t.Helper()
	poll(func() bool { return p.Done() || strings.Contains(p.Output(), text) })
	if !strings.Contains(p.Output(), text) {
		p.t.Fatalf("%v has not printed %q:\n%s", p.cmd.Args[1:], text, p.Output())
	}
}

// Signal sends a signal, unless the program has ended. Any goroutine may call it.
func (p *Process) Signal(signal os.Signal) { _ = p.cmd.Process.Signal(signal) }

// Kill sends SIGKILL and waits for the end. Any goroutine may call it.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.done
}

// transcript is a buffer that can be read while it is written.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(data)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
