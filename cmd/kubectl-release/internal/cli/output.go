package cli

import (
	"errors"
	"io"
	"os"

	"example.com/kubectl-release/pkg/redact"
)

// maskOutput sends stdout and stderr through the run's redactor, so that no printing code can forget to mask a secret.
func (a *app) maskOutput() {
	a.masked = []*redact.Writer{a.secrets.Writer(a.Out), a.secrets.Writer(a.ErrOut)}
	a.Out, a.ErrOut = a.masked[0], a.masked[1]
}

// showSecrets stops masking stdout, for commands such as get, whose purpose is to print the real values.
func (a *app) showSecrets() { a.Out = redact.Unmasked(a.Out) }

// flush prints what the redactor has buffered: a line with no newline, such as a prompt.
func (a *app) flush() error {
	return errors.Join(a.masked[0].Flush(), a.masked[1].Flush())
}

// fileOf returns the file beneath one of the program's streams, if there is one.
func fileOf(stream any) (*os.File, bool) {
	if w, ok := stream.(io.Writer); ok {
		stream = redact.Unmasked(w)
	}
	file, ok := stream.(*os.File)
	return file, ok
}
