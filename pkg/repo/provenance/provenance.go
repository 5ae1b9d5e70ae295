// Package provenance signs chart archives and checks their signatures, in the format of Helm's .prov files:
// an OpenPGP clear-signed message that holds the chart's metadata and the archive's SHA-256.
package provenance

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"sigs.k8s.io/yaml"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/pkg/chart"
)

// Extension is what the name of a provenance file adds to the name of its archive.
const Extension = ".prov"

// separator ends the metadata. It is YAML's end of document, because a line of dashes means something to OpenPGP.
const separator = "\n...\n"

type checksums struct {
	Files map[string]string `json:"files"`
}

// Verification says who signed an archive.
type Verification struct {
	Identities  []string
	Fingerprint string
	Digest      string // of the archive, as "sha256:..."
}

// Sign returns the provenance file for the archive that is published as fileName.
func (s *Signer) Sign(metadata *chart.Metadata, fileName string, archive []byte) ([]byte, error) {
	head, err := yaml.Marshal(metadata)
	if err != nil {
		return nil, err
	}
	sums, err := yaml.Marshal(checksums{map[string]string{fileName: digest(archive)}})
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	message, err := clearsign.Encode(&out, s.key, &packet.Config{DefaultHash: crypto.SHA512})
	if err != nil {
		return nil, fmt.Errorf("sign %s: %w", fileName, err)
	}
	_, err = message.Write(slices.Concat(head, []byte(separator), sums))
	if err := errors.Join(err, message.Close()); err != nil {
		return nil, fmt.Errorf("sign %s: %w", fileName, err)
	}
	return append(out.Bytes(), '\n'), nil
}

// Verify checks that a key in the keyring signed prov, and that prov covers this archive under this name.
func (k *Keyring) Verify(fileName string, archive, prov []byte) (*Verification, error) {
	block, _ := clearsign.Decode(textenc.UTF8(prov))
	if block == nil {
		return nil, fmt.Errorf("%s holds no signed message", fileName+Extension)
	}
	signer, err := block.VerifySignature(k.keys, nil)
	if errors.Is(err, pgperrors.ErrUnknownIssuer) {
		return nil, fmt.Errorf("%s is signed by a key that is not in the keyring\nGet the publisher's public key, and name its file with --keyring", fileName)
	} else if err != nil {
		return nil, fmt.Errorf("the signature of %s is not valid: %w", fileName, err)
	}

	var signed checksums
	_, sums, _ := bytes.Cut(block.Plaintext, []byte(separator))
	if err := yaml.Unmarshal(sums, &signed); err != nil {
		return nil, fmt.Errorf("%s: %w", fileName+Extension, err)
	}
	want, listed := signed.Files[fileName]
	if !listed {
		return nil, fmt.Errorf("the signature is for %q, not for %s\nA signed archive must keep its name",
			strings.Join(slices.Sorted(maps.Keys(signed.Files)), ", "), fileName)
	}
	if got := digest(archive); got != want {
		return nil, fmt.Errorf("%s has changed since it was signed: its digest is %s, and the signed one is %s", fileName, got, want)
	}
	return &Verification{Identities: identities(signer), Fingerprint: fingerprint(signer), Digest: want}, nil
}

func digest(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }
