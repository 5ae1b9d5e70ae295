// Command kubectl-release is the kubectl plugin that deploys Helm charts and plain manifests.
package main

import (
	"os"

	"github.com/moby/term"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"example.com/kubectl-release/cmd/kubectl-release/internal/cli"
	_ "example.com/kubectl-release/internal/gctune"
)

func main() {
	// On Windows this has the console interpret escape sequences. One that cannot is no longer a terminal to us.
	_, stdout, stderr := term.StdStreams()
	os.Exit(cli.Run(os.Args, genericiooptions.IOStreams{In: os.Stdin, Out: stdout, ErrOut: stderr}))
}
