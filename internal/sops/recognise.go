package sops

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/internal/yamldata"
)

// marker starts every encrypted value. A file's MAC is one, so no encrypted file lacks it.
const marker = "ENC[AES256_GCM,"

// IsEncrypted reports whether data is a file that SOPS has encrypted, or holds such a document.
func IsEncrypted(data []byte) bool {
	data = textenc.UTF8(data)
	if !bytes.Contains(data, []byte(marker)) {
		return false
	}
	text := string(data)
	return lineFormat(text) != "" || slices.ContainsFunc(yamldata.Split(text), func(part yamldata.Part) bool {
		return HasMetadata(table(part.Text))
	})
}

// HasMetadata reports whether a decoded document has the table that SOPS adds when it encrypts.
func HasMetadata(document map[string]any) bool {
	metadata, _ := document["sops"].(map[string]any)
	return metadata["mac"] != nil && metadata["lastmodified"] != nil
}

// HasCiphertext reports whether text holds an encrypted value.
func HasCiphertext(text string) bool { return strings.Contains(text, marker) }

// IsForOperator reports whether an object is meant to reach the cluster encrypted, for an operator to decrypt.
func IsForOperator(object map[string]any) bool { return object["kind"] == "SopsSecret" }

// table decodes one document. Whatever is not a table gives nil.
func table(text string) map[string]any {
	value, _ := yamldata.Decode(text, yamldata.Options{Integers: true})
	document, _ := value.(map[string]any)
	return document
}

// formatOf looks at the content, since standard input has no name and files have names such as values.yaml.enc.
func formatOf(name, text string) string {
	if format := lineFormat(text); format != "" {
		return format
	}
	var members map[string]json.RawMessage
	if json.Unmarshal([]byte(text), &members) != nil {
		return "yaml"
	}
	// SOPS wraps a file of any other format in JSON, as the one member "data".
	if len(members) == 2 && bytes.HasPrefix(members["data"], []byte(`"`)) && path.Ext(name) != ".json" {
		return "binary"
	}
	return "json"
}

// lineFormat recognises encrypted .env and .ini files.
func lineFormat(text string) string {
	switch {
	case strings.Contains(text, "\nsops_mac="+marker):
		return "dotenv"
	case strings.Contains(text, "\n[sops]"):
		return "ini"
	}
	return ""
}
