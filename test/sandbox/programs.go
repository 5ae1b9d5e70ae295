package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"example.com/kubectl-release/test/sandbox/tools"
)

// controllers leaves out node lifecycle, which would evict the pods of nodes that send no heartbeat, and
// whatever needs a network, metrics or a cloud.
const controllers = "clusterrole-aggregation-controller,cronjob-controller,daemonset-controller," +
	"deployment-controller,disruption-controller,garbage-collector-controller,job-controller," +
	"namespace-controller,persistentvolume-protection-controller,persistentvolumeclaim-protection-controller," +
	"replicaset-controller,replicationcontroller-controller,resourcequota-controller," +
	"serviceaccount-controller,statefulset-controller,ttl-after-finished-controller"

// The programs run in the sandbox's folder, so the paths in their arguments are relative.

func etcdArgs(port, peerPort int) []string {
	client, peer := fmt.Sprintf("http://127.0.0.1:%d", port), fmt.Sprintf("http://127.0.0.1:%d", peerPort)
	return []string{
		"--data-dir=etcd", "--unsafe-no-fsync", "--logger=zap", "--log-level=error",
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
	}
}

func apiServerArgs(etcdPort, port int) []string {
	return []string{
		fmt.Sprintf("--etcd-servers=http://127.0.0.1:%d", etcdPort),
		fmt.Sprintf("--secure-port=%d", port),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--egress-selector-config-file=" + egressFile, "--kubelet-preferred-address-types=InternalIP",
		"--kubelet-client-certificate=" + certFile, "--kubelet-client-key=" + keyFile,
		"--tls-cert-file=" + certFile, "--tls-private-key-file=" + keyFile,
		"--token-auth-file=" + tokenFile, "--authorization-mode=RBAC",
		"--service-account-key-file=" + keyFile, "--service-account-signing-key-file=" + keyFile,
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged", "--profiling=false",
		// Only the node lifecycle controller would lift the taint that this plugin puts on new nodes.
		"--disable-admission-plugins=TaintNodesByCondition",
	}
}

func controllerManagerArgs(node Node) []string {
	if node == RealNode {
		// A real kubelet starts no pod until it can mount the cluster's certificate.
		return append(clientArgs(), "--controllers="+controllers+",root-ca-certificate-publisher-controller", "--root-ca-file="+certFile)
	}
	return append(clientArgs(), "--controllers="+controllers, "--kube-api-qps=2000", "--kube-api-burst=4000")
}

// clientArgs suit both the controller manager and the scheduler.
func clientArgs() []string {
	return []string{"--kubeconfig=" + kubeconfigFile, "--leader-elect=false", "--secure-port=0"}
}

// tethered runs its arguments as a program that is killed when file 3 reaches its end. Only this process
// holds the other end of that pipe, so the program cannot outlive it, even after a SIGKILL.
const tethered = `(read -r _ <&3; kill -KILL 0) & exec "$@" 3<&-`

// launch runs a program of package tools.
func (s *Sandbox) launch(name string, args []string) error {
	path, err := tools.Path(s.life, name)
	if err != nil {
		return err
	}
	return s.run(name, append([]string{path}, args...))
}

// run starts a command that lives as long as the sandbox, and ends the sandbox if it exits sooner.
func (s *Sandbox) run(name string, command []string) error {
	log, err := os.Create(filepath.Join(s.dir, name+".log"))
	if err != nil {
		return err
	}
	defer log.Close()
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	defer theirs.Close()
	context.AfterFunc(s.life, func() { _ = ours.Close() })

	cmd := exec.Command("/bin/sh", append([]string{"-c", tethered, name}, command...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = s.dir, log, log, []*os.File{theirs}
	// Nothing is inherited, proxy settings above all. Memory is cheaper here than garbage collection.
	cmd.Env = []string{"GOGC=200"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	s.running.Go(func() {
		_ = cmd.Wait()
		s.end(fmt.Errorf("%s ended: %s\n%s", name, cmd.ProcessState, s.logTail(name)))
	})
	return nil
}

func (s *Sandbox) logTail(name string) string {
	log, _ := os.ReadFile(filepath.Join(s.dir, name+".log"))
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-15):], "\n")
}

func freePorts(n int) ([]int, error) {
	var ports []int
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close() // held until all are chosen, so that they differ
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	return ports, nil
}
