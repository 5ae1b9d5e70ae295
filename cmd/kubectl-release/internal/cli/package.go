package cli

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/repo"
	"example.com/kubectl-release/pkg/repo/provenance"
)

type packageOptions struct {
	version, appVersion, destination string
	dependencyUpdate, sign           bool
	key, keyring, passphraseFile     string
	access                           repo.Access
}

func packageCommand(a *app) *cobra.Command {
	var o packageOptions
	cmd := &cobra.Command{
		Use:   "package CHART...",
		Short: "Package a chart folder as an archive, and optionally sign it",
		Long:  "Write NAME-VERSION.tgz for each chart. The same files always give the same archive, even if their timestamps or owners differ.\nSOURCE_DATE_EPOCH sets the times in the archive.",
		Example: `  kubectl release package ./chart --version 1.2.3 -d ./site
  kubectl release package ./chart --sign --key ci@example.com --keyring secring.gpg`,
		Args: argsBetween(1, math.MaxInt),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			signer, err := o.signer(cmd.Context(), a)
			if err != nil {
				return err
			}
			for _, dir := range dirs {
				file, err := o.write(cmd.Context(), a, dir, signer)
				if err != nil {
					return err
				}
				printLine(a.Out, "Successfully packaged chart and saved it to: %s", file)
			}
			return nil
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&o.version, "version", "", "version to give the chart")
	flags.StringVar(&o.appVersion, "app-version", "", "appVersion to give the chart")
	flags.StringVarP(&o.destination, "destination", "d", ".", "folder to write to")
	flags.BoolVarP(&o.dependencyUpdate, "dependency-update", "u", false, "update the dependencies first")
	flags.BoolVar(&o.sign, "sign", false, "write a provenance file, signed with --key")
	flags.StringVar(&o.key, "key", "", "name, email address or fingerprint of the secret key in --keyring")
	flags.StringVar(&o.passphraseFile, "passphrase-file", "", "file whose first line is the key's passphrase; - for standard input")
	addKeyringFlag(flags, &o.keyring)
	addAccessFlags(flags, &o.access)
	addSkipDigestFlag(flags, &o.access)
	return cmd
}

// signer returns nil without --sign. The key is unlocked first, so that a failure leaves no unsigned archive.
func (o *packageOptions) signer(ctx context.Context, a *app) (*provenance.Signer, error) {
	if !o.sign {
		if o.key != "" || o.passphraseFile != "" {
			return nil, errors.New("--key and --passphrase-file are for signing\nAdd --sign")
		}
		return nil, nil
	}
	keyring, err := provenance.LoadKeyring(o.keyring)
	if err != nil {
		return nil, err
	}
	return keyring.Signer(o.key, func() ([]byte, error) {
		passphrase, err := o.passphrase(ctx, a)
		line, _, _ := strings.Cut(passphrase, "\n")
		return []byte(strings.TrimSuffix(line, "\r")), err
	})
}

func (o *packageOptions) passphrase(ctx context.Context, a *app) (string, error) {
	switch o.passphraseFile {
	case "":
		if passphrase, set := os.LookupEnv("HELM_KEY_PASSPHRASE"); set {
			return passphrase, nil
		}
		return a.askSecret(ctx, "Passphrase", "--passphrase-file")
	case "-":
		return readSecret(a.In)
	}
	file, err := os.Open(o.passphraseFile)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return readSecret(file)
}

func (o *packageOptions) write(ctx context.Context, a *app, dir string, signer *provenance.Signer) (file string, err error) {
	if o.dependencyUpdate {
		if err := updateDependencies(ctx, a, dir, o.access); err != nil {
			return "", err
		}
	}
	loaded, err := chart.Load(dir)
	if err != nil {
		return "", err
	}
	loaded.Metadata.Version = cmp.Or(o.version, loaded.Metadata.Version)
	loaded.Metadata.AppVersion = cmp.Or(o.appVersion, loaded.Metadata.AppVersion)
	archive, err := repo.Package(loaded)
	if err != nil {
		return "", err
	}
	if signer != nil {
		if archive.Provenance, err = signer.Sign(loaded.Metadata, archive.FileName, archive.Data); err != nil {
			return "", err
		}
	}
	if file, err = archive.Save(o.destination); err != nil || o.destination != "." {
		return file, err
	}
	return filepath.Abs(file) // as Helm prints it
}

func verifyCommand(a *app) *cobra.Command {
	var keyring string
	cmd := &cobra.Command{
		Use:     "verify ARCHIVE",
		Short:   "Check the signature of a chart archive",
		Long:    "Check that a key in the keyring signed ARCHIVE.prov, and that the archive has not changed since.",
		Example: "  kubectl release verify web-1.2.3.tgz --keyring team.gpg",
		Args:    argsBetween(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			archive, err := readVerified(args[0], keyring)
			if err == nil {
				printVerification(a, archive.Verification)
			}
			return err
		},
	}
	addKeyringFlag(cmd.Flags(), &keyring)
	return cmd
}

func readVerified(file, keyringFile string) (*repo.Archive, error) {
	archive, err := repo.ReadArchive(file)
	if err != nil {
		return nil, err
	}
	keyring, err := provenance.LoadKeyring(keyringFile)
	if err != nil {
		return nil, err
	}
	return archive, archive.Verify(keyring)
}

func printVerification(a *app, v *provenance.Verification) {
	for _, identity := range v.Identities {
		printLine(a.Out, "Signed by: %s", identity)
	}
	printLine(a.Out, "Using Key With Fingerprint: %s", v.Fingerprint)
	printLine(a.Out, "Chart Hash Verified: %s", v.Digest)
}
