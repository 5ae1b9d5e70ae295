package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"os"
	"path/filepath"
)

const egressFile = "egress.yaml"

const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
- name: controlplane
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
`

// serveEgress carries the API server's own calls to webhooks, aggregated APIs and kubelets, and refuses all
// that would leave loopback: a chart's webhook has a Service address that may belong to some real machine.
// routes gives the loopback address that serves in place of another.
func serveEgress(ctx context.Context, dir string, routes map[string]string) error {
	socket := filepath.Join(dir, "egress.sock")
	if err := os.WriteFile(filepath.Join(dir, egressFile), fmt.Appendf(nil, egressConfig, socket), 0o600); err != nil {
		return err
	}
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	route := func(w http.ResponseWriter, r *http.Request) { tunnel(w, cmp.Or(routes[r.Host], r.Host)) }
	go func() { _ = http.Serve(listener, http.HandlerFunc(route)) }()
	return nil
}

func tunnel(w http.ResponseWriter, address string) {
	if !isLoopback(address) {
		http.Error(w, "the sandbox reaches only loopback addresses", http.StatusServiceUnavailable)
		return
	}
	target, err := net.Dial("tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer target.Close()
	caller, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer caller.Close()
	fmt.Fprint(caller, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(target, buffered)
		_ = target.Close()
	}()
	_, _ = io.Copy(caller, target)
}

// isLoopback accepts only numeric addresses, so that not even a name is looked up.
func isLoopback(hostPort string) bool {
	address, err := netip.ParseAddrPort(hostPort)
	return err == nil && address.Addr().IsLoopback()
}
