package chart

import (
	"strings"
	"testing"
)

func TestAProgramCannotRenderEncryptedValues(t *testing.T) {
	user := map[string]any{"sops": map[string]any{"lastmodified": "now", "mac": "ENC[AES256_GCM,data:AAAA]"}}
	_, err := Prepare(&Chart{Metadata: &Metadata{Name: "web"}}, user, PrepareOptions{})
	if err == nil || !strings.Contains(err.Error(), "encrypted with SOPS") {
		t.Errorf("got %v", err)
	}
}
