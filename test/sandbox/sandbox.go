// Package sandbox runs a real etcd, kube-apiserver and kube-controller-manager on loopback, with a stand-in
// for the scheduler and the kubelet (package standin) or with real ones (package realnode). The demo, the tests
// and the benchmarks use it; the plugin does not link it. It never reads or writes the user's kubeconfig.
package sandbox

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"example.com/kubectl-release/test/sandbox/standin"
)

// Variable names the folder of a running sandbox that tests should use in place of starting their own.
const Variable = "KUBECTL_RELEASE_SANDBOX"

// startTimeout is generous because a busy machine takes many times the usual few seconds.
const startTimeout = 5 * time.Minute

// Cluster is the way into a running sandbox.
type Cluster struct {
	Dir        string // credentials, data and the programs' logs
	Kubeconfig string // the path of an administrator's kubeconfig
	Config     *rest.Config
	// Certificate is valid for 127.0.0.1 and trusted by Config, so a proxy or a webhook can serve with it.
	Certificate tls.Certificate
}

// Open returns the way into the sandbox that keeps its files in dir.
func Open(dir string) (*Cluster, error) {
	c := &Cluster{Dir: dir, Kubeconfig: filepath.Join(dir, kubeconfigFile)}
	var err error
	if c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig); err != nil {
		return nil, fmt.Errorf("no sandbox is running in %s: %w", dir, err)
	}
	c.Config.QPS = -1
	c.Config.WarningHandler = rest.NoWarnings{}
	c.Certificate, err = tls.LoadX509KeyPair(filepath.Join(dir, certFile), filepath.Join(dir, keyFile))
	return c, err
}

// Sandbox is a cluster that this process runs. Its programs end when this process does, however it ends.
type Sandbox struct {
	*Cluster

	dir     string
	life    context.Context // its cause says which part ended first
	end     context.CancelCauseFunc
	running sync.WaitGroup
}

// Start returns a new, empty cluster with stand-in nodes that is ready for work. ctx bounds only the start.
func Start(ctx context.Context) (*Sandbox, error) { return StartWith(ctx, StandIn) }

// StartWith is Start with a choice of what runs the pods.
func StartWith(ctx context.Context, node Node) (*Sandbox, error) {
	if node != StandIn && node != RealNode {
		return nil, fmt.Errorf("no kind of node is named %q; use %s or %s", node, StandIn, RealNode)
	}
	dir, err := os.MkdirTemp("", "sandbox-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{dir: dir}
	s.life, s.end = context.WithCancelCause(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })()
	if err := s.start(s.life, node); err != nil {
		if cause := context.Cause(s.life); cause != nil {
			err = cause
		}
		s.Stop()
		return nil, fmt.Errorf("start the sandbox: %w", err)
	}
	return s, nil
}

func (s *Sandbox) start(ctx context.Context, node Node) error {
	ports, err := freePorts(4)
	if err != nil {
		return err
	}
	etcdPort, peerPort, apiPort, kubeletPort := ports[0], ports[1], ports[2], ports[3]
	if err := writeCredentials(s.dir, apiPort); err != nil {
		return err
	}
	if s.Cluster, err = Open(s.dir); err != nil {
		return err
	}
	config := rest.CopyConfig(s.Config)
	config.ContentType, config.UserAgent = runtime.ContentTypeProtobuf, "kubelet"
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	if err := serveEgress(ctx, s.dir, node.routes(kubeletPort)); err != nil {
		return err
	}
	if err := s.launch("etcd", etcdArgs(etcdPort, peerPort)); err != nil {
		return err
	}
	if err := s.launch("kube-apiserver", apiServerArgs(etcdPort, apiPort)); err != nil {
		return err
	}
	if err := s.await("kube-apiserver", func(ctx context.Context) error {
		return client.RESTClient().Get().AbsPath("/readyz").Do(ctx).Error()
	}); err != nil {
		return err
	}
	if err := s.launch("kube-controller-manager", controllerManagerArgs(node)); err != nil {
		return err
	}
	if node == RealNode {
		err = s.startRealNode(ctx, client, apiPort, kubeletPort)
	} else {
		err = standin.Start(ctx, client, s.Certificate)
	}
	if err != nil {
		return err
	}
	return s.await("kube-controller-manager", func(ctx context.Context) error {
		_, err := client.CoreV1().ServiceAccounts("default").Get(ctx, "default", metav1.GetOptions{})
		return err
	})
}

func (s *Sandbox) await(name string, ready func(context.Context) error) error {
	var last error
	err := wait.PollUntilContextTimeout(s.life, 100*time.Millisecond, startTimeout, true, func(ctx context.Context) (bool, error) {
		last = ready(ctx)
		return last == nil, nil
	})
	if err != nil {
		return fmt.Errorf("%s is not ready: %w\n%s", name, last, s.logTail(name))
	}
	return nil
}

// Wait returns nil when ctx ends, or the reason if one of the sandbox's programs ends first.
func (s *Sandbox) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-s.life.Done():
		return context.Cause(s.life)
	}
}

// Stop ends the programs and deletes their files.
func (s *Sandbox) Stop() {
	s.end(errors.New("the sandbox was stopped"))
	s.running.Wait()
	_ = os.RemoveAll(s.dir)
}
