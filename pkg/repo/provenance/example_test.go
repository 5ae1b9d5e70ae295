package provenance_test

import (
	"bytes"
	"fmt"
	"log"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/repo/provenance"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// exportedKey returns a new key as 'gpg --armor --export-secret-keys' would.
func exportedKey(name string) []byte {
	key := must(openpgp.NewEntity(name, "", name+"@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))
	var out bytes.Buffer
	text := must(armor.Encode(&out, openpgp.PrivateKeyType, nil))
	must(0, key.SerializePrivate(text, nil))
	must(0, text.Close())
	return append(out.Bytes(), '\n')
}

var metadata = &chart.Metadata{Name: "web", Version: "1.0.0", Description: "a line\n...\nthat looks like the separator"}

func Example() {
	keyring := must(provenance.ParseKeyring(exportedKey("alice")))
	signer := must(keyring.Signer("alice", nil))
	archive := []byte("the bytes of web-1.0.0.tgz")
	signature := must(signer.Sign(metadata, "web-1.0.0.tgz", archive))

	fmt.Println(must(keyring.Verify("web-1.0.0.tgz", archive, signature)).Identities)
	// Output: [alice <alice@example.com>]
}

func TestVerify(t *testing.T) {
	keys := fmt.Sprintf("Our keys\n\n%s\npub alice\n%s", exportedKey("bob"), exportedKey("alice"))
	keyring, archive := must(provenance.ParseKeyring([]byte(keys))), []byte("archive")
	signature := must(must(keyring.Signer("alice@", nil)).Sign(metadata, "web-1.0.0.tgz", archive))
	for name, c := range map[string]struct {
		file      string
		signature []byte
		valid     bool
	}{
		"as signed":      {"web-1.0.0.tgz", signature, true},
		"CRLF":           {"web-1.0.0.tgz", bytes.ReplaceAll(signature, []byte("\n"), []byte("\r\n")), true},
		"renamed":        {"web-2.0.0.tgz", signature, false},
		"edited message": {"web-2.0.0.tgz", bytes.ReplaceAll(signature, []byte("1.0.0"), []byte("2.0.0")), false},
		"cut":            {"web-1.0.0.tgz", signature[:len(signature)/2], false},
	} {
		if _, err := keyring.Verify(c.file, archive, c.signature); (err == nil) != c.valid {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := keyring.Signer("example.com", nil); err == nil {
		t.Error("a name that matches two keys was accepted")
	}
}

func BenchmarkSignAndVerify(b *testing.B) {
	keyring := must(provenance.ParseKeyring(exportedKey("alice")))
	signer := must(keyring.Signer("alice", nil))
	for _, size := range []int{10e3, 10e6} {
		archive := make([]byte, size)
		b.Run(fmt.Sprintf("%dkB", size/1000), func(b *testing.B) {
			for b.Loop() {
				must(keyring.Verify("web.tgz", archive, must(signer.Sign(metadata, "web.tgz", archive))))
			}
		})
	}
}
