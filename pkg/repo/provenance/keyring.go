package provenance

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"example.com/kubectl-release/internal/textenc"
)

const howToExport = "GnuPG 2 keeps keys in a format of its own. Export them with 'gpg --export >pubring.gpg', " +
	"or 'gpg --export-secret-keys >secring.gpg' for signing, and name that file with --keyring"

// Keyring is a set of OpenPGP keys.
type Keyring struct{ keys openpgp.EntityList }

// Signer is an unlocked secret key.
type Signer struct{ key *packet.PrivateKey }

// LoadKeyring reads a file of keys, binary or armoured. The empty path means GnuPG's pubring.gpg.
func LoadKeyring(path string) (*Keyring, error) {
	if path == "" {
		path = defaultKeyring()
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the keyring: %w\n%s", err, howToExport)
	}
	keyring, err := ParseKeyring(data)
	if err != nil {
		return nil, fmt.Errorf("read the keyring %s: %w\n%s", path, err, howToExport)
	}
	return keyring, nil
}

func defaultKeyring() string {
	if home := os.Getenv("GNUPGHOME"); home != "" {
		return filepath.Join(home, "pubring.gpg")
	}
	home, _ := os.UserHomeDir() // with no home, the file is reported as missing
	return filepath.Join(home, ".gnupg", "pubring.gpg")
}

// ParseKeyring reads keys, binary or armoured. It reads every armoured block, since a project's KEYS file is one
// block per maintainer.
func ParseKeyring(data []byte) (*Keyring, error) {
	const begin = "-----BEGIN PGP "
	blocks := strings.Split(string(textenc.UTF8(data)), begin)[1:]
	if len(blocks) == 0 {
		keys, err := openpgp.ReadKeyRing(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return &Keyring{keys}, nil
	}
	all := &Keyring{}
	for _, block := range blocks {
		keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(begin + block))
		if err != nil {
			return nil, err
		}
		all.keys = append(all.keys, keys...)
	}
	return all, nil
}

// Signer unlocks the key that name picks: by a whole identity, a part of one, or the end of the fingerprint.
// It calls passphrase only if the key has one.
func (k *Keyring) Signer(name string, passphrase func() ([]byte, error)) (*Signer, error) {
	entity, err := k.find(name)
	if err != nil {
		return nil, err
	}
	key, ok := entity.SigningKey(time.Now())
	switch {
	case !ok:
		return nil, fmt.Errorf("the key %q cannot sign: it has expired, is revoked or is for encryption only", name)
	case key.PrivateKey == nil || key.PrivateKey.Dummy():
		return nil, fmt.Errorf("the keyring has only the public part of the key %q\n%s", name, howToExport)
	case key.PrivateKey.Encrypted && passphrase == nil:
		return nil, fmt.Errorf("the key %q needs a passphrase", name)
	case key.PrivateKey.Encrypted:
		secret, err := passphrase()
		if err != nil {
			return nil, err
		}
		if key.PrivateKey.Decrypt(secret) != nil {
			return nil, fmt.Errorf("the passphrase does not unlock the key %q", name)
		}
	}
	return &Signer{key.PrivateKey}, nil
}

func (k *Keyring) find(name string) (*openpgp.Entity, error) {
	if name == "" {
		return nil, errors.New("signing needs the name of a key\nGive it with --key")
	}
	const shortKeyID = 8
	var matches []*openpgp.Entity
	var all []string
	for _, key := range k.keys {
		names := identities(key)
		if slices.Contains(names, name) || len(name) >= shortKeyID && strings.HasSuffix(fingerprint(key), strings.ToUpper(name)) {
			return key, nil
		}
		if slices.ContainsFunc(names, func(identity string) bool { return strings.Contains(identity, name) }) {
			matches = append(matches, key)
		}
		all = append(all, names...)
	}
	if len(matches) != 1 {
		return nil, fmt.Errorf("%d keys match %q\nGive --key one of these: %s", len(matches), name, strings.Join(all, "; "))
	}
	return matches[0], nil
}

func identities(key *openpgp.Entity) []string { return slices.Sorted(maps.Keys(key.Identities)) }

func fingerprint(key *openpgp.Entity) string { return fmt.Sprintf("%X", key.PrimaryKey.Fingerprint) }
