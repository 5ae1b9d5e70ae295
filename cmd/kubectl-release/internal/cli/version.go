package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"text/template"

	"github.com/spf13/cobra"
)

// version is set by the linker in a released build.
var version string

// buildInfo has the field names of Helm's, for --template.
type buildInfo struct {
	Version, GitCommit, GitTreeState, GoVersion, KubeClientVersion string
}

func readBuildInfo() buildInfo {
	info := buildInfo{Version: version, GoVersion: runtime.Version()}
	if build, ok := debug.ReadBuildInfo(); ok {
		if build.Main.Version != "(devel)" {
			info.Version = cmp.Or(version, build.Main.Version)
		}
		for _, setting := range build.Settings {
			switch setting.Key {
			case "vcs.revision":
				info.GitCommit = setting.Value
			case "vcs.modified":
				info.GitTreeState = map[string]string{"true": "dirty", "false": "clean"}[setting.Value]
			}
		}
	}
	info.Version = cmp.Or(info.Version, "v0.0.0-dev")
	return info
}

func versionCommand(a *app) *cobra.Command {
	var short bool
	var format string
	cmd := &cobra.Command{
		Use:   "version",
		Short: "Print the plugin's version",
		Example: `  kubectl release version
  kubectl release version --template '{{.Version}}'`,
		Args: argsBetween(0, 0),
		RunE: func(*cobra.Command, []string) error {
			usual := "kubectl release {{.Version}}, built with {{.GoVersion}}\n"
			if short {
				usual = "{{.Version}}\n"
			}
			info := readBuildInfo()
			if a.isHelm() {
				info, usual = helmVersion(info, short)
			}
			text, err := template.New("version").Parse(cmp.Or(format, usual))
			if err != nil {
				return fmt.Errorf("--template: %w", err)
			}
			return text.Execute(a.Out, info)
		},
	}
	cmd.Flags().BoolVar(&short, "short", false, "print only the version number")
	cmd.Flags().StringVar(&format, "template", "", "a Go template that can use .Version, .GitCommit, .GitTreeState and .GoVersion")
	if a.isHelm() {
		cmd.Flags().BoolP("client", "c", true, "accepted for scripts; there is only a client version")
	}
	return cmd
}
