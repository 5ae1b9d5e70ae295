// Command sandbox runs a local cluster until it is interrupted or, given a command, until that command ends.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"

	"k8s.io/klog/v2"

	"example.com/kubectl-release/test/sandbox"
	"example.com/kubectl-release/test/sandbox/tools"
)

func main() {
	klog.SetLogger(klog.Logger{}) // the stand-in's clients would complain when the server stops
	node := flag.String("node", string(sandbox.StandIn), "what runs the pods: stand-in or real")
	flag.Parse()
	if err := run(sandbox.Node(*node), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(1)
	}
}

func run(node sandbox.Node, command []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	root, err := tools.Root()
	if err != nil {
		return err
	}
	kubectl, err := tools.Path(ctx, "kubectl")
	if err != nil {
		return err
	}
	// kubectl finds the plugin that make has built before any that is installed.
	path := filepath.Join(root, "bin") + ":" + filepath.Dir(kubectl)

	fmt.Fprintln(os.Stderr, "Starting etcd, kube-apiserver and kube-controller-manager on loopback...")
	s, err := sandbox.StartWith(ctx, node)
	if err != nil {
		return err
	}
	defer s.Stop()
	if len(command) > 0 {
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
		cmd.Env = append(tools.Environ(s.Dir, s.Kubeconfig), "PATH="+path+":"+os.Getenv("PATH"), "NO_COLOR="+os.Getenv("NO_COLOR"))
		return cmd.Run()
	}
	fmt.Fprint(os.Stderr, "The sandbox is ready. Ctrl-C stops it and deletes its data. In another terminal:\n\n")
	fmt.Printf("export KUBECONFIG=%q\nexport %s=%q\nexport PATH=%q:\"$PATH\"\n", s.Kubeconfig, sandbox.Variable, s.Dir, path)
	return s.Wait(ctx)
}
