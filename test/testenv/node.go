package testenv

import (
	"cmp"
	"os"
	"testing"
	"time"

	"example.com/kubectl-release/test/sandbox"
	"example.com/kubectl-release/test/sandbox/realnode"
)

// NodeVariable gives the shared sandbox a real node, if it is "real".
const NodeVariable = "KUBECTL_RELEASE_NODE"

func chosenNode() sandbox.Node {
	return cmp.Or(sandbox.Node(os.Getenv(NodeVariable)), sandbox.StandIn)
}

// NeedsRealNode skips a test unless `make test-node` runs it.
func NeedsRealNode(t testing.TB) {
	t.Helper()
	if chosenNode() != sandbox.RealNode {
		t.Skipf("needs the real node: run make test-node, or set %s=%s", NodeVariable, sandbox.RealNode)
	}
}

// OnRealNode is New for a test whose pods must really run. Its programs may take as long as a slow rollout does.
func OnRealNode(t testing.TB) *Env {
	t.Helper()
	NeedsRealNode(t)
	e := New(t)
	if !e.Exists("node/" + realnode.Name) {
		t.Fatalf("the sandbox that %s names has no real node; unset it, or start one with make sandbox NODE=real", sandbox.Variable)
	}
	e.runLimit = 15 * time.Minute
	return e
}
