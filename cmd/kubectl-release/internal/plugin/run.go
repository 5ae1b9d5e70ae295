package plugin

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"

	"k8s.io/cli-runtime/pkg/genericiooptions"
)

// Host is what a plugin gets from the program that runs it.
type Host struct {
	genericiooptions.IOStreams
	// Variables are Helm's, such as HELM_BIN and HELM_NAMESPACE. They go on top of our own environment.
	Variables map[string]string
}

// Program is a plugin's command line, ready to run.
type Program struct {
	Path string
	Args []string
	// Env holds NAME=value for each variable that goes on top of our own environment.
	Env []string
}

// forPlatform picks the command that fits a system best. As in Helm, an architecture matches only together with an OS.
func forPlatform(commands []platformCommand, system, arch string) (platformCommand, bool) {
	for _, wanted := range [][2]string{{system, arch}, {system, ""}, {"", ""}} {
		for _, c := range commands {
			if strings.EqualFold(c.OS, wanted[0]) && strings.EqualFold(c.Arch, wanted[1]) {
				return c, strings.TrimSpace(c.Command) != ""
			}
		}
	}
	return platformCommand{}, false
}

// prepare expands variables in the manifest's own words only, and after it has split them. So no shell is
// involved, a folder's name may hold spaces, and the arguments that callers append stay as they are.
func (p *Plugin) prepare(host Host, commands []platformCommand, expandArgs bool) (Program, error) {
	if err := p.CheckRuntime(); err != nil {
		return Program{}, err
	}
	command, ok := forPlatform(commands, runtime.GOOS, runtime.GOARCH)
	if !ok {
		return Program{}, fmt.Errorf("plugin %q has no command for %s/%s\nAdd one to %s", p.Name, runtime.GOOS, runtime.GOARCH, filepath.Join(p.Dir, manifestFile))
	}
	variables := map[string]string{"HELM_PLUGIN_NAME": p.Name, "HELM_PLUGIN_DIR": p.Dir}
	maps.Copy(variables, host.Variables)
	lookup := func(name string) string {
		if value, ok := variables[name]; ok {
			return value
		}
		return os.Getenv(name)
	}
	words := append(strings.Fields(command.Command), command.Args...)
	for i, word := range words {
		if i == 0 || expandArgs {
			words[i] = os.Expand(word, lookup)
		}
	}
	program := Program{Path: words[0], Args: words[1:]}
	for name, value := range variables {
		program.Env = append(program.Env, name+"="+value)
	}
	return program, nil
}

func (p Program) process(ctx context.Context) *exec.Cmd {
	cmd := exec.CommandContext(ctx, p.Path, p.Args...)
	cmd.Env = append(os.Environ(), p.Env...)
	return cmd
}

// Program returns what a command or a post-renderer runs for the user's args.
func (p *Plugin) Program(host Host, args []string) (Program, error) {
	program, err := p.prepare(host, p.commands, true)
	if !p.ignoreArgs {
		program.Args = append(program.Args, args...)
	}
	return program, err
}

// Run runs a command on the host's streams, and returns its exit code. It keeps waiting after Ctrl-C, because
// the terminal sends that to the plugin too. It forwards SIGTERM.
func (p *Plugin) Run(host Host, args []string) (int, error) {
	program, err := p.Program(host, args)
	if err != nil {
		return 0, err
	}
	terminated, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	cmd := program.process(terminated)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = host.In, host.Out, host.ErrOut
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err = cmd.Run()
	if cmd.ProcessState != nil && cmd.ProcessState.Exited() {
		return cmd.ProcessState.ExitCode(), nil
	}
	return 0, fmt.Errorf("plugin %q: %w", p.Name, err)
}

// Request asks a downloader for one file.
type Request struct {
	Scheme, URL               string
	CertFile, KeyFile, CAFile string
	Username, Password        string
	PassCredentials           bool
	// Limit is the largest size of the file, in bytes.
	Limit int64
}

// Download runs the downloader of a scheme that the plugin handles, and returns what it prints.
func (p *Plugin) Download(ctx context.Context, host Host, r Request) ([]byte, error) {
	program, err := p.prepare(host, downloaderOf(p.downloaders, r.Scheme).Commands, false)
	if err != nil {
		return nil, err
	}
	if !filepath.IsAbs(program.Path) {
		program.Path = filepath.Join(p.Dir, program.Path)
	}
	program.Args = append(program.Args, r.CertFile, r.KeyFile, r.CAFile, r.URL)
	program.Env = append(program.Env, "HELM_PLUGIN_USERNAME="+r.Username, "HELM_PLUGIN_PASSWORD="+r.Password,
		"HELM_PLUGIN_PASS_CREDENTIALS_ALL="+strconv.FormatBool(r.PassCredentials))
	cmd := program.process(ctx)
	cmd.Stderr = host.ErrOut
	data, err := limitedOutput(ctx, cmd, r.Limit)
	if err != nil {
		return nil, fmt.Errorf("plugin %q: %w", p.Name, err)
	}
	return data, nil
}

func limitedOutput(ctx context.Context, cmd *exec.Cmd, limit int64) ([]byte, error) {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	// A script's child processes can keep the pipe open after the script is killed.
	defer context.AfterFunc(ctx, func() { _ = stdout.Close() })()
	data, err := readAtMost(stdout, limit)
	if err != nil {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return nil, err
	}
	return data, cmd.Wait()
}

// runHook runs what the plugin has for the event "install", "update" or "delete", if anything.
func (p *Plugin) runHook(ctx context.Context, host Host, event string) error {
	if _, has := forPlatform(p.hooks[event], runtime.GOOS, runtime.GOARCH); !has || p.wasm {
		return nil
	}
	program, err := p.prepare(host, p.hooks[event], !p.shellHooks)
	if err != nil {
		return err
	}
	cmd := program.process(ctx)
	cmd.Stdout, cmd.Stderr = host.Out, host.ErrOut
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the %s hook of plugin %q failed: %w", event, p.Name, err)
	}
	return nil
}
