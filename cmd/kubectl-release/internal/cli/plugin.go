package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/plugin"
	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/repo"
)

func pluginCommand(a *app) *cobra.Command {
	cmd := withSubcommands(&cobra.Command{
		Use:   "plugin",
		Short: "Manage Helm's plugins",
		Long: `Manage the plugins in Helm's folder, or in the folders that HELM_PLUGINS lists: commands, downloaders and
post-renderers. A plugin is a program that runs with your permissions. Wasm plugins are not supported.`,
		Example: "  kubectl release plugin list",
	},
		pluginListCommand(a), pluginInstallCommand(a),
		forEachPlugin(a, "Updated", (*plugin.Plugin).Update, &cobra.Command{
			Use: "update NAME...", Aliases: []string{"up"}, Short: "Update plugins from their git repositories",
			Example: "  kubectl release plugin update s3",
		}),
		forEachPlugin(a, "Uninstalled", (*plugin.Plugin).Uninstall, &cobra.Command{
			Use: "uninstall NAME...", Aliases: []string{"rm", "remove"}, Short: "Uninstall plugins",
			Example: "  kubectl release plugin uninstall s3",
		}),
	)
	for _, name := range []string{"package", "verify"} {
		cmd.AddCommand(&cobra.Command{
			Use: name, Hidden: true, DisableFlagParsing: true,
			RunE: func(*cobra.Command, []string) error {
				return fmt.Errorf("'plugin %s' is not supported\nUse Helm to publish a plugin. 'plugin install' checks an archive's signature", name)
			},
		})
	}
	return cmd
}

func pluginListCommand(a *app) *cobra.Command {
	var only string
	cmd := &cobra.Command{
		Use: "list", Aliases: []string{"ls"}, Short: "List the installed plugins",
		Example: "  kubectl release plugin list --type getter/v1",
		Args:    argsBetween(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			rows := [][]string{{"NAME", "VERSION", "TYPE", "APIVERSION", "PROVENANCE", "SOURCE"}}
			add := func(p *plugin.Plugin, provenance, source string) {
				if only == "" || only == p.Type {
					rows = append(rows, []string{p.Name, p.Version, p.Type, p.APIVersion, provenance, view.Line(source)})
				}
			}
			if a.isHelm() {
				for _, p := range plugin.BuiltIn() {
					add(p, "built in", "kubectl release")
				}
			}
			for _, p := range a.plugins().Plugins {
				a.warnIfUnused(cmd.Root(), p)
				// Scripts choose their flags by the version in a plugin's row, so each name has only one.
				if !a.isHelm() || !plugin.IsBuiltIn(p.Name) {
					add(p, p.Provenance(), cmp.Or(p.SourceURL, "unknown"))
				}
			}
			for _, skipped := range a.plugins().Skipped {
				a.warn(skipped.Error())
			}
			return view.TabbedTable(a.Out, rows)
		},
	}
	cmd.Flags().Var(choice{&only, []string{plugin.TypeCommand, plugin.TypeDownloader, plugin.TypePostRenderer}},
		"type", "list only this type: cli/v1, getter/v1 or postrenderer/v1")
	return cmd
}

func (a *app) warnIfUnused(root *cobra.Command, p *plugin.Plugin) {
	if err := p.CheckRuntime(); err != nil {
		a.warn(err.Error())
	} else if p.IsCommand() && p.Name != "secrets" && isOwnCommand(root, p.Name) {
		a.warn(fmt.Sprintf("%s is built in, so the command in %s is not run", p.Name, p.Dir))
	}
}

// forEachPlugin makes cmd apply an action to the plugins that its arguments name. A failure does not stop the others.
func forEachPlugin(a *app, done string, action func(*plugin.Plugin, context.Context, plugin.Host) error, cmd *cobra.Command) *cobra.Command {
	cmd.Args = argsBetween(1, math.MaxInt)
	cmd.ValidArgsFunction = func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
		var names []string
		for _, p := range a.plugins().Plugins {
			names = append(names, p.Name)
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		var failures []error
		for _, name := range names {
			var err error
			switch p := a.plugins().Named(name); {
			case p != nil:
				err = action(p, cmd.Context(), a.pluginHost())
			case plugin.IsBuiltIn(name):
				err = fmt.Errorf("%s is built in, so it cannot be updated or uninstalled separately from kubectl release", name)
			default:
				err = a.missingPlugin(fmt.Errorf("plugin: %s not found\n'kubectl release plugin list' shows the installed ones", name))
			}
			if err == nil {
				printLine(a.Out, "%s plugin: %s", done, name)
			}
			failures = append(failures, err)
		}
		return errors.Join(failures...)
	}
	return cmd
}

type pluginInstallFlags struct {
	verifyFlags
	version string
	access  repo.Access
}

func pluginInstallCommand(a *app) *cobra.Command {
	var f pluginInstallFlags
	cmd := &cobra.Command{
		Use: "install (FOLDER | ARCHIVE | GIT-URL)", Aliases: []string{"add"},
		Short: "Install a plugin",
		Long: `Install a plugin, and run its install hook. A folder is installed as a symbolic link. An archive is a .tgz or
.tar.gz file, or its URL. As in Helm, an archive must be signed. A git repository has no signature, so it needs
--verify=false.`,
		Example: `  kubectl release plugin install ./my-plugin
  kubectl release plugin install https://github.com/hypnoglow/helm-s3.git --version v0.16.3 --verify=false`,
		Args: argsBetween(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			p, err := f.install(cmd.Context(), a, args[0])
			if err != nil {
				return fmt.Errorf("install %s: %w", repo.Redacted(args[0]), err)
			}
			a.warnIfUnused(cmd.Root(), p)
			printLine(a.Out, "Installed plugin: %s", p.Name)
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.version, "version", "", "branch, tag, commit or range of versions in a git repository (default: its main branch)")
	flags.BoolVar(&f.verify, "verify", true, "require a signature by a key in --keyring; folders are not checked")
	addKeyringFlag(flags, &f.keyring)
	addAccessFlags(flags, &f.access)
	_ = flags.MarkHidden("plain-http") // it is for registries, which are refused
	return cmd
}

func (f *pluginInstallFlags) install(ctx context.Context, a *app, source string) (*plugin.Plugin, error) {
	installer := plugin.Installer{Host: a.pluginHost(), Folders: plugin.Folders()}
	info, statErr := os.Stat(source)
	isLocal := statErr == nil
	path, _, _ := strings.Cut(source, "?")
	isArchive := strings.HasSuffix(path, ".tgz") || strings.HasSuffix(path, ".tar.gz")
	switch {
	case strings.HasPrefix(source, "oci://") || f.access.PlainHTTP:
		return nil, errors.New("plugins from registries are not supported, and neither is --plain-http\nInstall the plugin from its archive or its git repository, or with Helm, which uses the same plugin folder")
	case !isLocal && !strings.Contains(source, ":"):
		return nil, fmt.Errorf("%w\nA plugin is a folder, a .tgz archive or a git URL", statErr)
	case (isLocal || isArchive) && f.version != "":
		return nil, errors.New("--version works only with a git repository\nLeave it out for a folder or an archive")
	case (isLocal || !isArchive) && f.access != repo.Access{}:
		return nil, errors.New("the flags for credentials and certificates work only with the URL of an archive\nLeave them out. For a git repository, configure git itself")
	case isLocal && info.IsDir():
		return installer.Link(ctx, source)
	case isLocal || isArchive:
		archive, err := f.readArchive(ctx, a, source, isLocal)
		if err != nil {
			return nil, err
		}
		return installer.Unpack(ctx, archive.Data, archive.Provenance)
	case f.verify:
		return nil, errors.New("a git repository has no signature to verify\nIf you trust it, add --verify=false")
	}
	return installer.Clone(ctx, source, f.version)
}

// readArchive returns an archive, with its provenance file only if that was verified.
func (f *pluginInstallFlags) readArchive(ctx context.Context, a *app, source string, isLocal bool) (archive *repo.Archive, err error) {
	if isLocal {
		archive, err = repo.ReadArchive(source)
	} else {
		archive, err = a.repos().Pull(ctx, source, repo.PullOptions{Access: f.access, Provenance: f.verify})
	}
	switch {
	case err != nil:
		return nil, err
	case !f.verify:
		archive.Provenance = nil
		return archive, nil
	case archive.Provenance == nil:
		return nil, fmt.Errorf("it is not signed: %s.prov was not found\nIf you trust it, add --verify=false", archive.FileName)
	}
	keyring, err := f.keys()
	if err != nil {
		return nil, err
	}
	return archive, archive.Verify(keyring)
}
