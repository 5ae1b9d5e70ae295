package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"example.com/kubectl-release/test/sandbox"
	"example.com/kubectl-release/test/sandbox/wire"
)

// route is a way to the API server.
type route string

const (
	loopback route = "loopback"
	distant  route = "30 ms"
	// counted leads through a proxy that counts requests. The proxy takes CPU, so its times are not used.
	counted route = "counted"
	offline route = "offline"
)

const roundTrip = 30 * time.Millisecond

// cluster is never a sandbox that others use: the benchmark deletes all CRDs, and needs the server to itself.
type cluster struct {
	sandbox *sandbox.Sandbox
	client  kubernetes.Interface
	crds    dynamic.ResourceInterface
	proxy   *wire.Proxy
}

func startCluster(ctx context.Context) (*cluster, error) {
	s, err := sandbox.Start(ctx)
	if err != nil {
		return nil, err
	}
	c := &cluster{sandbox: s, client: kubernetes.NewForConfigOrDie(s.Config)}
	c.crds = dynamic.NewForConfigOrDie(s.Config).Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	if err := c.openRoutes(ctx); err != nil {
		s.Stop()
		return nil, err
	}
	return c, nil
}

func (c *cluster) openRoutes(ctx context.Context) error {
	direct := c.sandbox.Config
	link, err := wire.Link(ctx, direct.Host, roundTrip)
	if err != nil {
		return err
	}
	if c.proxy, err = wire.NewProxy(direct, c.sandbox.Certificate); err != nil {
		return err
	}
	var errs []error
	for r, address := range map[route]string{loopback: direct.Host, distant: link, counted: c.proxy.URL} {
		config := rest.CopyConfig(direct)
		config.Host = address
		errs = append(errs, sandbox.WriteKubeconfig(c.kubeconfig(r), config, ""))
	}
	return errors.Join(errs...)
}

func (c *cluster) kubeconfig(r route) string {
	return filepath.Join(c.sandbox.Dir, "kubeconfig-"+string(r))
}

func (c *cluster) stop() {
	c.proxy.Close()
	c.sandbox.Stop()
}

// newNamespace returns a namespace that is never deleted, since that would keep the server busy.
func (c *cluster) newNamespace(ctx context.Context) (string, error) {
	created, err := c.client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-"}}, metav1.CreateOptions{})
	return created.Name, err
}

// settle waits until nothing in the cluster has been written for a moment, so that no run pays for the work that
// the one before it left to the controllers.
func (c *cluster) settle(ctx context.Context) error {
	last := ""
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		// Any list carries the revision of the whole store.
		list, err := c.client.CoreV1().PodTemplates("default").List(ctx, metav1.ListOptions{})
		quiet := list.ResourceVersion == last
		last = list.ResourceVersion
		return quiet, err
	})
	if err != nil {
		return fmt.Errorf("wait for a quiet cluster: %w", err)
	}
	return nil
}

// deleteCRDs removes what an uninstall keeps, so that each install has the same work to do.
func (c *cluster) deleteCRDs(ctx context.Context) error {
	if err := c.crds.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return err
	}
	return wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, 5*time.Minute, true, func(ctx context.Context) (bool, error) {
		list, err := c.crds.List(ctx, metav1.ListOptions{Limit: 1})
		return err == nil && len(list.Items) == 0, err
	})
}

// fill calls create for each number from first up to end, several at a time.
func fill(first, end int, create func(n int) error) error {
	var group errgroup.Group
	group.SetLimit(8)
	for n := first; n < end; n++ {
		group.Go(func() error { return create(n) })
	}
	return group.Wait()
}
