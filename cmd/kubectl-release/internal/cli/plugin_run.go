package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"example.com/kubectl-release/cmd/kubectl-release/internal/plugin"
	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/repo"
)

func findPlugins() *plugin.Installed { return new(plugin.Find(plugin.Folders())) }

// pluginHost gives a plugin the variables that Helm would.
func (a *app) pluginHost() plugin.Host {
	variables := a.environment()
	delete(variables, "HELM_COLOR")
	delete(variables, "HELM_DRIVER")
	variables["HELM_QPS"] = fmt.Sprintf("%.2f", a.qps)
	if *a.kubeFlags.KubeConfig != "" {
		variables["KUBECONFIG"] = *a.kubeFlags.KubeConfig
	}
	// A plugin's output is its own, and it may need to see that it has a terminal.
	streams := genericiooptions.IOStreams{In: a.In, Out: redact.Unmasked(a.Out), ErrOut: redact.Unmasked(a.ErrOut)}
	return plugin.Host{IOStreams: streams, Variables: variables}
}

// missingPlugin adds the plugins that could not be read to err, since the wanted one may be among them.
func (a *app) missingPlugin(err error) error {
	return errors.Join(append([]error{err}, a.plugins().Skipped...)...)
}

// addPluginCommands adds the installed plugins that are commands. A plugin cannot override a built-in command.
func (a *app) addPluginCommands(root *cobra.Command) {
	if os.Getenv("HELM_NO_PLUGINS") == "1" {
		return
	}
	var commands []*cobra.Command
	for _, p := range a.plugins().Plugins {
		if p.IsCommand() && !isOwnCommand(root, p.Name) {
			commands = append(commands, &cobra.Command{
				Use: p.Name, Short: view.Line(cmp.Or(p.ShortHelp, "A Helm plugin")), Long: view.Text(p.LongHelp),
				DisableFlagParsing: true,
				PersistentPreRunE:  parseHelmFlags,
				RunE:               func(_ *cobra.Command, args []string) error { return a.runPlugin(p, args) },
			})
		}
	}
	if len(commands) > 0 {
		addGroup(root, "Installed plugins:", commands...)
	}
	for _, skipped := range a.plugins().Skipped {
		a.warn(skipped.Error())
	}
}

func isOwnCommand(root *cobra.Command, name string) bool {
	return name == "help" || slices.ContainsFunc(root.Commands(), func(cmd *cobra.Command) bool { return cmd.Name() == name || cmd.HasAlias(name) })
}

// splitHelmFlags separates the flags that Helm keeps for itself, and hands to a plugin as variables, from the rest.
func splitHelmFlags(args []string) (helmArgs, plugins []string) {
	for i := 0; i < len(args); i++ {
		name, _, hasValue := strings.Cut(args[i], "=")
		switch name {
		case "--":
			return helmArgs, append(plugins, args[i:]...)
		case "--debug", "--kube-insecure-skip-tls-verify":
			helmArgs = append(helmArgs, args[i])
		case "-n", "--namespace", "--kubeconfig", "--kube-context", "--kube-apiserver", "--kube-token", "--kube-as-user", "--kube-as-group",
			"--kube-ca-file", "--kube-tls-server-name", "--registry-config", "--repository-cache", "--repository-config":
			helmArgs = append(helmArgs, args[i])
			if !hasValue && i+1 < len(args) {
				i++
				helmArgs = append(helmArgs, args[i])
			}
		default:
			plugins = append(plugins, args[i])
		}
	}
	return helmArgs, plugins
}

// parseHelmFlags parses only Helm's global flags, for a command whose other flags belong to a plugin.
func parseHelmFlags(cmd *cobra.Command, args []string) error {
	root := cmd.Root()
	helmArgs, _ := splitHelmFlags(args)
	if err := root.PersistentFlags().Parse(helmArgs); err != nil {
		return err
	}
	return root.PersistentPreRunE(cmd, nil)
}

func (a *app) runPlugin(p *plugin.Plugin, args []string) error {
	_, args = splitHelmFlags(args)
	code, err := p.Run(a.pluginHost(), args)
	if code != 0 {
		return &exitError{code: code}
	}
	return err
}

// isScheme reports whether text is a URL scheme, because a file path can also contain "://".
func isScheme(text string) bool {
	return len(text) > 1 && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789+.-") == ""
}

// downloadByPlugin fetches an address through the installed plugin that handles its scheme. A chart or an
// index has no other way to choose which program runs.
func (a *app) downloadByPlugin(ctx context.Context, address string, access repo.Access, limit int64) ([]byte, error) {
	scheme, _, _ := strings.Cut(address, ":")
	p := a.plugins().Downloader(strings.ToLower(scheme))
	if p == nil {
		return nil, a.missingPlugin(fmt.Errorf("no installed plugin downloads %s://\n"+
			"Add one with 'kubectl release plugin install', or use https:// or oci://", scheme))
	}
	data, err := p.Download(ctx, a.pluginHost(), plugin.Request{
		Scheme: strings.ToLower(scheme), URL: address, Limit: limit,
		CertFile: access.CertFile, KeyFile: access.KeyFile, CAFile: access.CAFile,
		Username: access.Username, Password: access.Password, PassCredentials: access.PassCredentials,
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", repo.Redacted(address), err)
	}
	return data, nil
}

// postRenderer looks for a plugin with that name, as Helm 4 does, and then for a program, as Helm 3 does.
func (a *app) postRenderer(name string, args []string) (chart.PostRenderFunc, error) {
	if p := a.plugins().Named(name); p != nil && p.Type == plugin.TypePostRenderer {
		program, err := p.Program(a.pluginHost(), args)
		return chart.PostRenderCommand(program.Path, program.Args, program.Env), err
	}
	path, err := exec.LookPath(name)
	if err != nil {
		return nil, a.missingPlugin(fmt.Errorf("--post-renderer: %w\nName an installed plugin of type %s, a program on PATH or the path of one. "+
			"helmfile passes dir/x.sh as the name x, so with helmfile use a file extension other than .sh", err, plugin.TypePostRenderer))
	}
	return chart.PostRenderCommand(path, args, nil), nil
}
