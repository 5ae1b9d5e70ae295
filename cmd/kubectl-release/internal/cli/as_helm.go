package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/plugin"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/redact"
)

// isHelm reports whether the program was run as Helm: under the name helm, or by a plugin through $HELM_BIN.
func (a *app) isHelm() bool {
	return programName(a.program) == "helm" || a.program != "" && a.program == os.Getenv("HELM_BIN")
}

func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// programPath does not resolve links, because krew's link stays valid after an upgrade and its target does not.
func (a *app) programPath() string {
	path, err := exec.LookPath(a.program)
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if self, _ := os.Executable(); err != nil || !sameFile(path, self) {
		return cmp.Or(self, a.program)
	}
	return path
}

func sameFile(path, other string) bool {
	first, err := os.Stat(path)
	second, otherErr := os.Stat(other)
	return err == nil && otherErr == nil && os.SameFile(first, second)
}

// renameToHelm makes usage lines, help and completion scripts say helm.
func renameToHelm(root *cobra.Command) {
	root.Use, root.Annotations[cobra.CommandDisplayNameAnnotation] = "helm", "helm"
	help := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd.Long = strings.ReplaceAll(cmd.Long, "kubectl release ", "helm ")
		cmd.Example = strings.ReplaceAll(cmd.Example, "kubectl release ", "helm ")
		help(cmd, args)
	})
}

// helmVersion returns the Helm version that we match, with our version as build metadata, and Helm's output format.
func helmVersion(own buildInfo, short bool) (info buildInfo, format string) {
	info = own
	info.Version = chart.HelmVersion + "+kubectl-release." + strings.ReplaceAll(strings.TrimPrefix(own.Version, "v"), "+", ".")
	kube := chart.KubeVersion{}.OrDefault()
	info.KubeClientVersion = "v" + kube.Major + "." + kube.Minor
	if short {
		return info, "{{.Version}}\n"
	}
	return info, `version.BuildInfo{Version:"{{.Version}}", GitCommit:"{{.GitCommit}}", GitTreeState:"{{.GitTreeState}}", ` +
		`GoVersion:"{{.GoVersion}}", KubeClientVersion:"{{.KubeClientVersion}}"}` + "\n"
}

func asHelmCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "as-helm FOLDER",
		Short: "Let helmfile, kustomize and other tools run this plugin as helm",
		Long: `Let helmfile, kustomize and other tools run this plugin as helm.

This creates a link named helm in FOLDER, and the files that tell helmfile that the diff and secrets plugins are
available. It then prints export commands for PATH and HELM_PLUGINS. Run them with your shell's eval.

Nothing outside FOLDER changes, and the plugins that Helm has installed still work. It is safe to run again.`,
		Example: `  eval "$(kubectl release as-helm ~/.kubectl-release)"`,
		Args:    argsBetween(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			folder, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			return a.setUpAsHelm(folder)
		},
	}
}

func (a *app) setUpAsHelm(folder string) error {
	const separator = string(os.PathListSeparator)
	if strings.Contains(folder, separator) {
		return fmt.Errorf("%s cannot be added to PATH, because it contains %q\nChoose another folder", folder, separator)
	}
	link, plugins := filepath.Join(folder, "helm"), filepath.Join(folder, "plugins")
	if runtime.GOOS == "windows" {
		link += ".exe"
	}
	if err := linkTo(a.programPath(), link); err != nil {
		return err
	}
	if err := plugin.WritePlaceholders(plugins); err != nil {
		return err
	}
	// Our folder comes first, so that helmfile does not read the version of an older helm-diff.
	others := slices.DeleteFunc(plugin.Folders(), func(other string) bool { return other == plugins })
	list := strings.Join(append([]string{plugins}, others...), separator)
	if isTerminal(a.Out) {
		printLine(a.ErrOut, "%s is ready. To use it, run these lines, or put them in your shell's profile:", link)
	}
	_, err := fmt.Fprintf(redact.Unmasked(a.Out), "export PATH=%s%s\"$PATH\"\nexport HELM_PLUGINS=%s\n", shellWord(folder), separator, shellWord(list))
	return err
}

// linkTo replaces only a link to another copy of this program. Anything else there may be the user's real Helm.
func linkTo(program, link string) error {
	target, err := os.Readlink(link)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case sameFile(link, program):
		return nil
	case err == nil && strings.HasPrefix(programName(target), "kubectl-release"):
		if err := os.Remove(link); err != nil {
			return err
		}
	default:
		return fmt.Errorf("%s exists, and is not a link to this plugin\nChoose an empty folder, and put it first on PATH", link)
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o755); err != nil {
		return err
	}
	return os.Symlink(program, link)
}
