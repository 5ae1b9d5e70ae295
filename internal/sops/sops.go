// Package sops recognises files that SOPS has encrypted, and decrypts them with the user's sops program, which supports
// every key service. Plaintext passes only through pipes.
package sops

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"example.com/kubectl-release/internal/textenc"
)

// The exit codes of sops that we explain.
const (
	exitCannotDecryptMAC  = 24
	exitCannotDecryptTree = 25
	exitMACMismatch       = 51
	exitNoMAC             = 52
	exitNoKey             = 128
)

// Decrypt returns the plaintext of one encrypted file, in the format that it had. Name labels errors.
func Decrypt(ctx context.Context, name string, data []byte) ([]byte, error) {
	data = textenc.UTF8(data)
	format := formatOf(name, string(data))
	args := []string{"--decrypt", "--input-type", format, "--output-type", format, "/dev/stdin"}
	if runtime.GOOS == "windows" { // no /dev/stdin; this form needs sops 3.10
		args = []string{"decrypt", "--input-type", format, "--output-type", format}
	}
	cmd := exec.CommandContext(ctx, "sops", args...)
	cmd.Stdin = bytes.NewReader(data)
	cmd.Env = append(os.Environ(), "SOPS_DISABLE_VERSION_CHECK=1")
	plain, err := cmd.Output()
	switch {
	case err == nil:
		return plain, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, fmt.Errorf("%s is encrypted with SOPS, %w", name, explain(err))
}

func explain(err error) error {
	if errors.Is(err, exec.ErrNotFound) {
		return errors.New("and the sops program is not on PATH\nInstall it: https://getsops.io")
	}
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return fmt.Errorf("and sops cannot be run: %w", err)
	}
	said := strings.TrimSpace(string(exit.Stderr))
	switch exit.ExitCode() {
	case exitCannotDecryptMAC, exitCannotDecryptTree, exitMACMismatch, exitNoMAC:
		// Here sops would quote a value that was typed into the file, or a digest of the plaintext.
		return errors.New("and was changed after that, so it does not match its MAC\nRestore the file, and make changes with 'sops edit'")
	case exitNoKey:
		return fmt.Errorf("and sops has no key that can decrypt it\nGive sops a key, for example in SOPS_AGE_KEY_FILE. It says:\n%s", said)
	}
	return fmt.Errorf("and sops cannot decrypt it (%w): %s", exit, said)
}
