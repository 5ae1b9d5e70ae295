package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/sops"
	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/internal/yamldata"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/redact"
	"example.com/kubectl-release/pkg/repo"
)

// secretsScheme is how the helm-secrets plugin marks a file to decrypt. With a ? after it, the file may be missing.
const secretsScheme = "secrets://"

// decrypter runs the user's sops, and adds each decrypted value to the redactor.
func (a *app) decrypter(ctx context.Context) chart.Decrypter {
	return func(name string, data []byte) ([]byte, error) {
		plain, err := sops.Decrypt(ctx, name, data)
		if err == nil {
			a.secrets.AddDecrypted(decryptedFields(data, plain)...)
		}
		return plain, err
	}
}

// decryptedFields lists the values in plain that were encrypted. SOPS can leave some values unencrypted.
func decryptedFields(encrypted, plain []byte) []redact.Field {
	unencrypted := map[redact.Field]bool{}
	for _, field := range fieldsOf(encrypted) {
		unencrypted[field] = true
	}
	return slices.DeleteFunc(fieldsOf(plain), func(field redact.Field) bool { return unencrypted[field] })
}

// fieldsOf reads YAML and JSON. Any other file is one value, and so is what follows = in each of its lines.
func fieldsOf(data []byte) []redact.Field {
	var fields []redact.Field
	for _, part := range yamldata.Split(string(textenc.UTF8(data))) {
		document, _ := yamldata.Decode(part.Text, yamldata.Options{})
		if _, isTable := document.(map[string]any); isTable {
			fields = append(fields, redact.Fields(document)...)
			continue
		}
		fields = append(fields, redact.Field{Value: part.Text})
		for line := range strings.Lines(part.Text) {
			if key, value, ok := strings.Cut(line, "="); ok {
				fields = append(fields, redact.Field{Key: strings.TrimSpace(key), Value: strings.TrimSpace(value)})
			}
		}
	}
	return fields
}

// readDecrypted reads the file that ref names, with or without secrets://, and decrypts it if it is encrypted.
func (a *app) readDecrypted(ctx context.Context, ref string, read func(string) ([]byte, error)) ([]byte, error) {
	if strings.HasPrefix(ref, secretsScheme) && secretsBackend() != "sops" {
		// With another backend, such as vals, the file holds references that only helm-secrets can resolve.
		return a.downloadByPlugin(ctx, ref, repo.Access{}, maxValuesSize)
	}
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
// then be written to a ConfigMap.
func (a *app) readForSetFile(ctx context.Context, ref string, read func(string) ([]byte, error)) ([]byte, error) {
	if strings.HasPrefix(ref, secretsScheme) {
		return a.readDecrypted(ctx, ref, read)
	}
	data, err := read(ref)
	if err == nil && sops.IsEncrypted(data) {
		return nil, fmt.Errorf("%s is encrypted with SOPS\nPut %s before its name to decrypt it. To use the encrypted text as the value, use --set-literal",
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
