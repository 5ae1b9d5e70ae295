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

// secretsCommand parses no flags, because all but its one form belongs to helm-secrets, if that is installed.
func secretsCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "secrets decrypt FILE",
		Short: "Print a file that SOPS has encrypted, as helm-secrets does",
		Long: `Print the plaintext of a file, by way of your sops program. This is how helmfile reads its secrets. A file that is
not encrypted is printed as it is, and - is standard input. Deploys need no such step: -f decrypts by itself.

Any other form, and any other HELM_SECRETS_BACKEND than sops, is passed to helm-secrets, if that is installed.`,
		Example:               "  kubectl release secrets decrypt secrets.prod.yaml",
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		PersistentPreRunE:     takeHelmFlags,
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
			return fmt.Errorf("only '%s' is built in\nGive an encrypted file straight to -f, edit it with sops, or install helm-secrets with 'kubectl release plugin install'", cmd.UseLine())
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
