package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"example.com/kubectl-release/internal/textenc"
	"example.com/kubectl-release/pkg/repo"
)

// addAccessFlags adds the flags that say how to reach a repository or a registry.
func addAccessFlags(flags *pflag.FlagSet, access *repo.Access) {
	addLoginFlags(flags, access, "", "")
	addTLSFlags(flags, &access.TLS, "insecure-skip-tls-verify")
	addPlainHTTPFlag(flags, access)
}

func addLoginFlags(flags *pflag.FlagSet, access *repo.Access, usernameLetter, passwordLetter string) {
	flags.StringVarP(&access.Username, "username", usernameLetter, "", "username for the repository or registry")
	flags.StringVarP(&access.Password, "password", passwordLetter, "", "password for the repository or registry")
}

func addTLSFlags(flags *pflag.FlagSet, tls *repo.TLS, insecureName string) {
	flags.StringVar(&tls.CAFile, "ca-file", "", "CA certificates to trust for the repository or registry")
	flags.StringVar(&tls.CertFile, "cert-file", "", "client certificate for the repository or registry")
	flags.StringVar(&tls.KeyFile, "key-file", "", "private key for --cert-file")
	flags.BoolVar(&tls.InsecureSkipVerify, insecureName, false, "do not check the certificate of the repository or registry")
}

func addPlainHTTPFlag(flags *pflag.FlagSet, access *repo.Access) {
	flags.BoolVar(&access.PlainHTTP, "plain-http", false, "connect to the registry with plain HTTP, without TLS")
}

func addSkipDigestFlag(flags *pflag.FlagSet, access *repo.Access) {
	flags.BoolVar(&access.SkipDigestCheck, "skip-digest-check", false, "accept an archive even if its digest differs from the one in the repository's index")
}

func addPassCredentialsFlag(flags *pflag.FlagSet, access *repo.Access) {
	flags.BoolVar(&access.PassCredentials, "pass-credentials", false, "also send the username and password to other hosts that the repository's index links to")
}

// passwordFlags get a password that is not on the command line.
type passwordFlags struct{ fromStdin bool }

func (f *passwordFlags) addFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&f.fromStdin, "password-stdin", false, "read the password from standard input")
}

// complete reads the password, or asks for it if there is only a username.
func (f *passwordFlags) complete(ctx context.Context, a *app, access *repo.Access) (err error) {
	switch {
	case f.fromStdin && access.Password != "":
		return errors.New("give either --password or --password-stdin")
	case f.fromStdin:
		if access.Password, err = readSecret(a.In); err == nil && access.Password == "" {
			return errors.New("--password-stdin was given, but standard input is empty")
		}
	case access.Username != "" && access.Password == "":
		access.Password, err = a.askSecret(ctx, "Password", "--password-stdin")
	}
	return err
}

// readSecret returns the content of r without its final line break.
func readSecret(r io.Reader) (string, error) {
	data, err := io.ReadAll(io.LimitReader(r, 1<<20))
	return strings.TrimRight(string(textenc.UTF8(data)), "\r\n"), err
}

// askSecret prompts without showing the input. If there is no terminal, the error names the flag to use.
func (a *app) askSecret(ctx context.Context, prompt, flag string) (string, error) {
	return a.askTerminal(ctx, prompt, flag, func(terminal *os.File) (string, error) {
		secret, err := term.ReadPassword(int(terminal.Fd()))
		_, _ = fmt.Fprintln(a.ErrOut)
		return string(secret), err
	})
}

func (a *app) askUsername(ctx context.Context) (string, error) {
	return a.askTerminal(ctx, "Username", "--username", func(terminal *os.File) (string, error) {
		line, err := bufio.NewReader(terminal).ReadString('\n')
		return strings.TrimSpace(line), err
	})
}

// askTerminal reads in a goroutine, because a blocked read ignores Ctrl-C. It restores the terminal after an interrupt.
func (a *app) askTerminal(ctx context.Context, prompt, flag string, read func(*os.File) (string, error)) (string, error) {
	if !isTerminal(a.In) {
		return "", fmt.Errorf("a %s is needed, but there is no terminal for a prompt\nGive it with %s", strings.ToLower(prompt), flag)
	}
	terminal := a.In.(*os.File)
	state, err := term.GetState(int(terminal.Fd()))
	if err != nil {
		return "", err
	}
	_, _ = fmt.Fprint(a.ErrOut, prompt, ": ")
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read(terminal)
		done <- err
	}()
	select {
	case err := <-done:
		return answer, err
	case <-ctx.Done():
		_, _ = fmt.Fprintln(a.ErrOut)
		return "", errors.Join(context.Cause(ctx), term.Restore(int(terminal.Fd()), state))
	}
}
