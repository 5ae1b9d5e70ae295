package standin

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// serveLogs answers the API server's requests for logs on behalf of all nodes.
func (s *standIn) serveLogs(ctx context.Context, certificate tls.Certificate) (port int, err error) {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	if err != nil {
		return 0, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", s.serveLog)
	server := &http.Server{Handler: mux, ErrorLog: log.New(io.Discard, "", 0)}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().(*net.TCPAddr).Port, nil
}

func (s *standIn) serveLog(w http.ResponseWriter, r *http.Request) {
	// The cache may be behind what the caller has seen.
	pod, err := s.client.CoreV1().Pods(r.PathValue("namespace")).Get(r.Context(), r.PathValue("pod"), metav1.GetOptions{})
	if err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	query := r.URL.Query()
	lines, err := logOf(pod, r.PathValue("container"), query.Get("previous") == "true")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if tail, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		lines = lines[max(0, len(lines)-tail):]
	}
	var text string
	if len(lines) > 0 {
		text = strings.Join(lines, "\n") + "\n"
	}
	if limit, err := strconv.Atoi(query.Get("limitBytes")); err == nil {
		text = text[:min(limit, len(text))]
	}
	fmt.Fprint(w, text)
}

func logOf(pod *corev1.Pod, container string, previous bool) ([]string, error) {
	var status corev1.ContainerStatus
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.Name == container {
			status = c
		}
	}
	state := status.State
	if previous || state.Waiting != nil {
		state = status.LastTerminationState
	}
	if state.Running == nil && state.Terminated == nil {
		if previous {
			return nil, fmt.Errorf("previous terminated container %q in pod %q not found", container, pod.Name)
		}
		return nil, fmt.Errorf("container %q in pod %q is waiting to start", container, pod.Name)
	}

	lines := []string{"starting " + status.Image}
	if fateOf(status.Image).escapes {
		lines = append(lines, "\x1b[2J\x1b[31mred\x1b[0m \x1b]0;title\x07 back\b\b\rover \u009b1A \u202eturned")
	}
	if extra := pod.Annotations["sandbox/log"]; extra != "" {
		lines = append(lines, strings.Split(strings.TrimSuffix(extra, "\n"), "\n")...)
	}
	switch {
	case state.Running != nil:
		return append(lines, "listening"), nil
	case state.Terminated.ExitCode == 0:
		return append(lines, "done"), nil
	default:
		return append(lines, "fatal: cannot go on"), nil
	}
}
