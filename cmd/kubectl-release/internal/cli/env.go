package cli

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/plugin"
	"example.com/kubectl-release/cmd/kubectl-release/internal/view"
	"example.com/kubectl-release/pkg/repo"
)

func envCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "env [NAME]",
		Short: "Show the Helm variables that the plugin reads, with their values",
		Long:  "Show the Helm variables with their current values. With NAME, show only that value. The list masks HELM_KUBETOKEN.",
		Example: `  kubectl release env
  kubectl release env HELM_REPOSITORY_CACHE`,
		Args: argsBetween(0, 1),
		ValidArgsFunction: completeArgs(func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return slices.Sorted(maps.Keys(a.environment())), cobra.ShellCompDirectiveNoFileComp
		}),
		RunE: func(_ *cobra.Command, args []string) error {
			variables := a.environment()
			if len(args) == 1 {
				value, known := variables[args[0]]
				if !known {
					return fmt.Errorf("the plugin does not read %s\n'kubectl release env' lists the variables that it reads", args[0])
				}
				_, err := fmt.Fprintln(a.Out, view.Line(value))
				return err
			}
			if variables["HELM_KUBETOKEN"] != "" {
				variables["HELM_KUBETOKEN"] = "***"
			}
			for _, name := range slices.Sorted(maps.Keys(variables)) {
				printLine(a.Out, `%s="%s"`, name, variables[name])
			}
			return nil
		},
	}
}

func (a *app) environment() map[string]string {
	variables := map[string]string{}
	for variable, flag := range helmVariables {
		variables[variable] = a.globalFlags.Lookup(flag).Value.String()
	}
	config, cache := repo.Homes()
	maps.Copy(variables, map[string]string{
		"HELM_NAMESPACE":         a.namespace(),
		"HELM_KUBEASGROUPS":      strings.Join(*a.kubeFlags.ImpersonateGroup, ","),
		"HELM_DRIVER":            cmp.Or(os.Getenv("HELM_DRIVER"), "secret"),
		"HELM_MAX_HISTORY":       cmp.Or(os.Getenv("HELM_MAX_HISTORY"), "10"),
		"HELM_BIN":               a.programPath(),
		"HELM_DATA_HOME":         plugin.DataHome(),
		"HELM_PLUGINS":           strings.Join(plugin.Folders(), string(os.PathListSeparator)),
		"HELM_CONFIG_HOME":       config,
		"HELM_CACHE_HOME":        cache,
		"HELM_REPOSITORY_CONFIG": a.repoPaths.RepositoryConfig,
		"HELM_REPOSITORY_CACHE":  a.repoPaths.RepositoryCache,
		"HELM_CONTENT_CACHE":     a.repoPaths.ContentCache,
		"HELM_REGISTRY_CONFIG":   a.repoPaths.RegistryConfig,
	})
	return variables
}
