package cli

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/cmd/kubectl-release/internal/plugin"
	"example.com/kubectl-release/pkg/redact"
)

// secretsCommand parses no flags, because everything except 'decrypt FILE' is passed on to helm-secrets.
func secretsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "secrets decrypt FILE",
		Short: "Decrypt and print a SOPS file, as helm-secrets does",
		Long: `Decrypt a file with your sops program, and print it. helmfile reads its secrets this way. A file that is not
encrypted is printed unchanged, and - is standard input. You do not need this step to deploy: -f decrypts files.

Other subcommands, and any HELM_SECRETS_BACKEND other than sops, are passed to helm-secrets if it is installed.`,
		Example:               "  kubectl release secrets decrypt secrets.prod.yaml",
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		PersistentPreRunE:     parseHelmFlags,
		RunE: func(cmd *cobra.Command, args []string) error {
			_, own := splitHelmFlags(args)
			backend := secretsBackend()
			if file, ok := fileToDecrypt(own); ok && backend == "sops" {
				return a.printDecrypted(cmd, file)
			}
			switch installed := a.helmSecrets(); {
			case installed != nil:
				return a.runPlugin(installed, args)
			case len(own) == 0 || slices.Contains(own, "--help") || slices.Contains(own, "-h"):
				return cmd.Help()
			case backend != "sops":
				return fmt.Errorf("HELM_SECRETS_BACKEND is %s, and only sops is built in\nInstall helm-secrets with 'kubectl release plugin install'", backend)
			}
			return fmt.Errorf("only '%s' is built in\nPass an encrypted file directly to -f, edit it with sops, or install helm-secrets with 'kubectl release plugin install'", cmd.UseLine())
		},
	}
}

// secretsBackend is the program with which helm-secrets would decrypt.
func secretsBackend() string { return cmp.Or(os.Getenv("HELM_SECRETS_BACKEND"), "sops") }

func fileToDecrypt(args []string) (string, bool) {
	if len(args) != 2 || args[0] != "decrypt" {
		return "", false
	}
	return args[1], args[1] == "-" || !strings.HasPrefix(args[1], "-")
}

// helmSecrets returns the installed plugin that has helm-secrets' commands, or nil.
func (a *app) helmSecrets() *plugin.Plugin {
	if p := a.plugins().Named("secrets"); p != nil && p.IsCommand() && os.Getenv("HELM_NO_PLUGINS") != "1" {
		return p
	}
	return nil
}

func (a *app) printDecrypted(cmd *cobra.Command, file string) error {
	plain, err := a.readDecrypted(cmd.Context(), file, func(name string) ([]byte, error) {
		if name == "-" {
			return readLimited("standard input", a.In)
		}
		return readValuesFile(name)
	})
	if err != nil {
		return err
	}
	_, err = redact.Unmasked(a.Out).Write(plain)
	return err
}
