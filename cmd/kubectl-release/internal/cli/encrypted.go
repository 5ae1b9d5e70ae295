package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"example.com/kubectl-release/internal/sops"
	"example.com/kubectl-release/pkg/chart"
)

// secretsScheme is how the helm-secrets plugin marks a file to decrypt. With a ? after it, the file may be missing.
const secretsScheme = "secrets://"

// decrypter runs the user's sops.
func (a *app) decrypter(ctx context.Context) chart.Decrypter {
	return func(name string, data []byte) ([]byte, error) { return sops.Decrypt(ctx, name, data) }
}

// readDecrypted reads the file that ref names, with or without secrets://, and decrypts it if it is encrypted.
func (a *app) readDecrypted(ctx context.Context, ref string, read func(string) ([]byte, error)) ([]byte, error) {
	data, err := read(withoutSecretsScheme(ref))
	switch {
	case errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(ref, secretsScheme+"?"):
		return nil, nil
	case err != nil || !sops.IsEncrypted(data):
		return data, err
	}
	return a.decrypter(ctx)(valuesLabel(ref), data)
}

// readForSetFile decrypts only on request: an encrypted file may be meant for the app, and its plaintext would
// then land in a ConfigMap.
func (a *app) readForSetFile(ctx context.Context, ref string, read func(string) ([]byte, error)) ([]byte, error) {
	if strings.HasPrefix(ref, secretsScheme) {
		return a.readDecrypted(ctx, ref, read)
	}
	data, err := read(ref)
	if err == nil && sops.IsEncrypted(data) {
		return nil, fmt.Errorf("%s is encrypted with SOPS\nPut %s before its name to decrypt it. To pass it on encrypted, use --set-literal",
			valuesLabel(ref), secretsScheme)
	}
	return data, err
}

func withoutSecretsScheme(ref string) string {
	if name, ok := strings.CutPrefix(ref, secretsScheme); ok {
		return strings.TrimPrefix(name, "?")
	}
	return ref
}
