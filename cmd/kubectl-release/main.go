// Command kubectl-release is the kubectl plugin that deploys Helm charts and plain manifests.
package main

import (
	"os"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"example.com/kubectl-release/cmd/kubectl-release/internal/cli"
	_ "example.com/kubectl-release/internal/gctune"
)

func main() {
	os.Exit(cli.Run(os.Args[1:], genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
