package cli

import (
	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/repo"
)

func pushCommand(a *app) *cobra.Command {
	var access repo.Access
	cmd := &cobra.Command{
		Use:     "push ARCHIVE oci://HOST/PATH",
		Short:   "Upload a chart archive to a registry",
		Long:    "Upload an archive, and the provenance file beside it if there is one, as HOST/PATH/NAME:VERSION.",
		Example: "  kubectl release push web-1.2.3.tgz oci://registry.example.com/charts",
		Args:    argsBetween(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			archive, err := repo.ReadArchive(args[0])
			if err != nil {
				return err
			}
			artifact, err := a.repos().Push(cmd.Context(), archive, args[1], access)
			if err == nil {
				printArtifact(a, "Pushed", artifact)
			}
			return err
		},
	}
	addAccessFlags(cmd.Flags(), &access)
	return cmd
}

func printArtifact(a *app, verb string, artifact *repo.Artifact) {
	printLine(a.Out, "%s: %s", verb, artifact.Reference)
	printLine(a.Out, "Digest: %s", artifact.Digest)
}

func registryCommand(a *app) *cobra.Command {
	logout := &cobra.Command{
		Use:               "logout HOST",
		Short:             "Remove the stored credentials for a registry",
		Example:           "  kubectl release registry logout registry.example.com",
		Args:              argsBetween(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			err := a.repos().Logout(cmd.Context(), args[0])
			if err == nil {
				printLine(a.Out, "Removing login credentials for %s", args[0])
			}
			return err
		},
	}
	return withSubcommands(&cobra.Command{
		Use:     "registry",
		Short:   "Log in to and out of OCI registries",
		Long:    "Log in to and out of OCI registries. The credentials are shared with Helm. If a registry has none, Docker's credentials are used.",
		Example: "  kubectl release registry login registry.example.com",
	}, registryLoginCommand(a), logout)
}

func registryLoginCommand(a *app) *cobra.Command {
	var access repo.Access
	var password passwordFlags
	cmd := &cobra.Command{
		Use:   "login HOST",
		Short: "Log in to a registry, and store the credentials",
		Long:  "Log in to a registry, and store the credentials. A password with no username is used as an identity token.",
		Example: `  kubectl release registry login registry.example.com
  kubectl release registry login registry.example.com -u ci --password-stdin <token.txt`,
		Args:              argsBetween(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if access.Username == "" && access.Password == "" && !password.fromStdin {
				if access.Username, err = a.askUsername(cmd.Context()); err != nil {
					return err
				}
			}
			if err := password.complete(cmd.Context(), a, &access); err != nil {
				return err
			}
			if err := a.repos().Login(cmd.Context(), args[0], access); err != nil {
				return err
			}
			printLine(a.Out, "Login Succeeded")
			return nil
		},
	}
	addLoginFlags(cmd.Flags(), &access, "u", "p")
	addTLSFlags(cmd.Flags(), &access.TLS, "insecure")
	addPlainHTTPFlag(cmd.Flags(), &access)
	password.addFlags(cmd.Flags())
	cmd.Flags().BoolVar(&access.InsecureSkipVerify, "insecure-skip-tls-verify", false, "the same as --insecure")
	return cmd
}
