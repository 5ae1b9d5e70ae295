package chart

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/filesys"

	"example.com/kubectl-release/internal/sops"
	"example.com/kubectl-release/pkg/chart/values"
)

// Decrypter returns the plaintext of a file that SOPS has encrypted.
type Decrypter func(name string, data []byte) ([]byte, error)

func (d Decrypter) manifests(name string, data []byte) ([]byte, error) {
	if d == nil || !sops.IsEncrypted(data) {
		return data, nil
	}
	return sops.DecryptManifests(data, func(file []byte) ([]byte, error) { return d(name, file) })
}

// Decrypted returns plain manifests with their encrypted documents decrypted, and a chart as it is.
func (c *Chart) Decrypted(decrypt Decrypter) (*Chart, error) {
	if !c.Plain {
		return c, nil
	}
	decrypted := *c
	decrypted.Templates = make([]File, len(c.Templates))
	for i, file := range c.Templates {
		data, err := decrypt.manifests(file.Name, file.Data)
		if err != nil {
			return nil, err
		}
		decrypted.Templates[i] = File{file.Name, data}
	}
	return &decrypted, nil
}

// decryptingFS decrypts files as kustomize reads them. Afterwards is too late, since kustomize changes what the MAC covers.
type decryptingFS struct {
	filesys.FileSystem
	decrypt Decrypter
}

func (f decryptingFS) ReadFile(name string) ([]byte, error) {
	data, err := f.FileSystem.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return f.decrypt.manifests(name, data)
}

// checkValuesDecrypted refuses values that are still as SOPS wrote them.
func checkValuesDecrypted(c *Chart, userValues map[string]any) error {
	if sops.HasMetadata(userValues) {
		return errors.New("the values are encrypted with SOPS, and ciphertext is never deployed\n" +
			"Decrypt them first, as -f does. If they come from the last revision, add --reset-values")
	}
	if sops.HasMetadata(c.Values) {
		return fmt.Errorf("%s: %s is encrypted with SOPS, and a chart's own files are not decrypted\n"+
			"Move the encrypted values to a file of their own, and give that with -f", c.Name(), valuesFile)
	}
	for _, sub := range c.Subcharts {
		if err := checkValuesDecrypted(sub, nil); err != nil {
			return within(c.Name(), err)
		}
	}
	return nil
}

// checkDecrypted refuses a document with ciphertext that nothing in the cluster could decrypt.
func checkDecrypted(text string, document any) error {
	object, _ := document.(map[string]any)
	if !sops.HasCiphertext(text) && object["kind"] != "Secret" && object["items"] == nil {
		return nil
	}
	if path := findCiphertext("", object, false); path != "" {
		return fmt.Errorf("%s holds SOPS ciphertext, which is never deployed\n"+
			"Only whole files are decrypted, and they need their sops section: values given with -f, and plain manifests", path)
	}
	return nil
}

// findCiphertext returns the path of the first encrypted value. A whole encrypted file in one string does not
// count: it is for a program in the cluster, which has the key.
func findCiphertext(path string, value any, inBase64 bool) string {
	switch value := value.(type) {
	case string:
		if inBase64 {
			plain, _ := base64.StdEncoding.DecodeString(value) // the plan reports what is not base64
			value += string(plain)
		}
		if sops.HasCiphertext(value) && !strings.Contains(value, "lastmodified") {
			return path
		}
	case []any:
		for i, item := range value {
			if found := findCiphertext(values.Item(path, i), item, false); found != "" {
				return found
			}
		}
	case map[string]any:
		if sops.IsForOperator(value) {
			return ""
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			isData := inBase64 || key == "data" && value["kind"] == "Secret"
			if found := findCiphertext(values.Child(path, key), value[key], isData); found != "" {
				return found
			}
		}
	}
	return ""
}
