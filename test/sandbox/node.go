package sandbox

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"example.com/kubectl-release/test/sandbox/realnode"
)

// Node says what runs a sandbox's pods.
type Node string

// The kinds of node.
const (
	StandIn  Node = "stand-in"
	RealNode Node = "real"
)

// routes leads the API server's requests for logs to the port that the emulator forwards to the kubelet.
func (n Node) routes(kubeletPort int) map[string]string {
	if n != RealNode {
		return nil
	}
	return map[string]string{realnode.KubeletAddress: fmt.Sprintf("127.0.0.1:%d", kubeletPort)}
}

func (s *Sandbox) startRealNode(ctx context.Context, client kubernetes.Interface, apiPort, kubeletPort int) error {
	if err := s.launch("kube-scheduler", clientArgs()); err != nil {
		return err
	}
	emulator, err := realnode.Prepare(ctx, realnode.Options{
		Dir: filepath.Join(s.dir, "node"), APIPort: apiPort, KubeletPort: kubeletPort,
		Certificate: s.Config.CAData, Token: s.Config.BearerToken,
	})
	if err != nil {
		return err
	}
	if err := s.run("node", emulator); err != nil {
		return err
	}
	return s.await("node", func(ctx context.Context) error {
		node, err := client.CoreV1().Nodes().Get(ctx, realnode.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		ready := func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}
		if !slices.ContainsFunc(node.Status.Conditions, ready) {
			return errors.New("its kubelet has not reported Ready")
		}
		return nil
	})
}
