package sops

import (
	"strings"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/internal/yamldata"
)

// DecryptManifests passes each encrypted file within a stream of manifests through decrypt, and leaves the other
// documents as they are. A stream is often several files joined, each with a MAC that covers all its documents.
func DecryptManifests(data []byte, decrypt func(file []byte) ([]byte, error)) ([]byte, error) {
	const separator = "---\n"
	text := string(textenc.UTF8(data))
	if lineFormat(text) != "" {
		return decrypt(data)
	}
	var documents []string
	for parts := yamldata.Split(text); len(parts) > 0; {
		mac, count := macOf(parts[0].Text), 1
		for mac != "" && count < len(parts) && macOf(parts[count].Text) == mac {
			count++
		}
		last := parts[count-1]
		file := []byte(text[parts[0].Offset : last.Offset+len(last.Text)])
		if mac != "" {
			var err error
			if file, err = decrypt(file); err != nil {
				return nil, err
			}
		}
		documents, parts = append(documents, string(file)), parts[count:]
	}
	for i := range len(documents) - 1 {
		documents[i] = yamldata.Terminated(documents[i])
	}
	return []byte(strings.Join(documents, separator)), nil
}

// macOf returns the MAC of a document that is ours to decrypt, and "" for any other.
func macOf(text string) string {
	if !HasCiphertext(text) {
		return ""
	}
	document := table(text)
	if !HasMetadata(document) || IsForOperator(document) {
		return ""
	}
	mac, _ := document["sops"].(map[string]any)["mac"].(string)
	return mac
}
