// Command sandbox runs a local cluster until it is interrupted.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"example.com/kubectl-release/internal/sandbox"
	"example.com/kubectl-release/internal/sandbox/tools"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	kubectl, err := tools.Path(ctx, "kubectl")
	if err != nil {
		return err
	}
	fmt.Fprintln(os.Stderr, "Starting etcd, kube-apiserver and kube-controller-manager on loopback...")
	s, err := sandbox.Start(ctx)
	if err != nil {
		return err
	}
	defer s.Stop()
	fmt.Fprint(os.Stderr, "The sandbox is ready. Ctrl-C stops it and deletes its data. In another terminal:\n\n")
	fmt.Printf("export KUBECONFIG=%q\nexport %s=%q\nexport PATH=\"$PATH\":%q\n", s.Kubeconfig, sandbox.Variable, s.Dir, filepath.Dir(kubectl))
	return s.Wait(ctx)
}
