package sops

import (
	"fmt"
	"testing"
)

func encrypted(name, mac string) string {
	return fmt.Sprintf("name: %s\nsops:\n  lastmodified: now\n  mac: ENC[AES256_GCM,data:%s]\n", name, mac)
}

func TestIsEncrypted(t *testing.T) {
	for text, want := range map[string]bool{
		encrypted("a", "1"):                 true,
		"a: b\n---\n" + encrypted("a", "1"): true,
		`{"sops": {"lastmodified": "now", "mac": "ENC[AES256_GCM,data:1]"}}`: true,
		"A=ENC[AES256_GCM,data:1]\nsops_mac=ENC[AES256_GCM,data:1]\n":        true,
		"sops: {enabled: true}\n":                false,
		"# ENC[AES256_GCM,data:1]\nsops: true\n": false,
		"":                                       false,
	} {
		if IsEncrypted([]byte(text)) != want {
			t.Errorf("want %v for:\n%s", want, text)
		}
	}
}

func TestJoinedFilesAreDecryptedOneByOne(t *testing.T) {
	first, second := encrypted("a", "1")+"---\n"+encrypted("b", "1"), encrypted("c", "2")
	plain := map[string]string{first: "first\n", second: "second"}
	got, err := DecryptManifests([]byte("---\n"+first+"---\n"+second+"---\nname: d\n"), func(file []byte) ([]byte, error) {
		return []byte(plain[string(file)]), nil
	})
	if want := "first\n---\nsecond\n---\nname: d\n"; err != nil || string(got) != want {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}
