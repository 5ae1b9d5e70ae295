package testenv

import (
	"os"
	"path/filepath"
	"strings"
)

// SOPS encrypts files for an age key of its own.
type SOPS struct {
	// Env has sops on its PATH, and the key.
	Env *Env

	recipient string
}

// SOPS makes a key.
func (e *Env) SOPS() SOPS {
	e.t.Helper()
	key, keygen := filepath.Join(e.t.TempDir(), "age.key"), Tool(e.t, "age-keygen")
	e.Exec(keygen, "-o", key).Exits(0)
	path := filepath.Dir(Tool(e.t, "sops")) + string(os.PathListSeparator) + os.Getenv("PATH")
	return SOPS{
		Env:       e.WithEnv("PATH="+path, "SOPS_AGE_KEY_FILE="+key, "SOPS_DISABLE_VERSION_CHECK=1"),
		recipient: strings.TrimSpace(e.Exec(keygen, "-y", key).Exits(0).Stdout),
	}
}

// Encrypt returns text encrypted, in the format that name implies. Flags go to sops.
func (s SOPS) Encrypt(name, text string, flags ...string) string {
	s.Env.t.Helper()
	args := append([]string{"encrypt", "--age", s.recipient, "--filename-override", name}, flags...)
	return s.Env.WithStdin(text).Exec(Tool(s.Env.t, "sops"), args...).Exits(0).Stdout
}

// File writes text encrypted to a file under the Env's Dir, and returns its path.
func (s SOPS) File(name, text string, flags ...string) string {
	s.Env.t.Helper()
	return s.Env.File(name, s.Encrypt(name, text, flags...))
}
