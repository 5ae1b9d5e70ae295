package e2e

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/crypto/bcrypt"

	"example.com/kubectl-release/test/testenv"
)

const repoUser, repoPassword = "ci", "s3cret-pass"

var repoLogin = []string{"--username", repoUser, "--password", repoPassword}

func repoCheck(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func repoRead(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	repoCheck(t, err)
	return string(data)
}

// repoChart returns a chart whose one object holds the text "NAME@VERSION.".
func repoChart(e *testenv.Env, name, version, moreMetadata string) string {
	return e.Chart(testenv.Files{
		"Chart.yaml":  fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n%s", name, version, moreMetadata),
		"values.yaml": "# a comment\ngreeting: hello\n",
		"templates/map.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Chart.Name }}}
data: {chart: "{{ .Chart.Name }}@{{ .Chart.Version }}.", greeting: {{ .Values.greeting }}}
`,
	})
}

// repoServer serves a folder over HTTP, and notes each request.
type repoServer struct {
	*httptest.Server
	Dir string

	mu       sync.Mutex
	requests []*http.Request
}

// newRepoServer lets intercept, if it is not nil, answer first. It reports whether it did.
func newRepoServer(t *testing.T, config *tls.Config, intercept func(http.ResponseWriter, *http.Request) bool) *repoServer {
	s := &repoServer{Dir: t.TempDir()}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.requests = append(s.requests, r.Clone(r.Context()))
		s.mu.Unlock()
		if intercept == nil || !intercept(w, r) {
			http.FileServer(http.Dir(s.Dir)).ServeHTTP(w, r)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0) // refused handshakes are part of the tests
	if s.TLS = config; config != nil {
		s.StartTLS()
	} else {
		s.Start()
	}
	t.Cleanup(s.Close)
	return s
}

func repoWantsLogin(w http.ResponseWriter, r *http.Request) bool {
	if user, password, _ := r.BasicAuth(); user == repoUser && password == repoPassword {
		return false
	}
	w.WriteHeader(http.StatusUnauthorized)
	return true
}

// publish packages versions of a chart into the folder, and writes its index.
func (s *repoServer) publish(e *testenv.Env, name string, versions ...string) {
	args := []string{"package", "-d", s.Dir}
	for _, version := range versions {
		args = append(args, repoChart(e, name, version, ""))
	}
	e.Run(args...)
	e.Run("repo", "index", s.Dir)
}

// take returns the requests since the last call.
func (s *repoServer) take() []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// sawLogin says whether a request since the last take had credentials.
func (s *repoServer) sawLogin() bool {
	return slices.ContainsFunc(s.take(), func(r *http.Request) bool { return r.Header.Get("Authorization") != "" })
}

// repoCertificate writes a self-signed certificate that serves loopback and identifies a client.
func repoCertificate(t *testing.T, e *testenv.Env) (certFile, keyFile string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	repoCheck(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	repoCheck(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(key)
	repoCheck(t, err)
	return e.File("tls.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))),
		e.File("tls.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret})))
}

// repoRegistry starts a distribution registry that wants repoLogin, and returns its host. With no certificate it
// speaks plain HTTP.
func repoRegistry(t *testing.T, e *testenv.Env, certFile, keyFile string) string {
	program, err := exec.LookPath("docker-registry")
	if err != nil {
		program = testenv.Tool(t, "registry")
	}
	hash, err := bcrypt.GenerateFromPassword([]byte(repoPassword), bcrypt.MinCost)
	repoCheck(t, err)
	config := fmt.Sprintf(`version: 0.1
log: {level: info}
storage: {filesystem: {rootdirectory: %q}}
auth: {htpasswd: {realm: test, path: %q}}
http: {addr: "127.0.0.1:0", tls: {certificate: %q, key: %q}}
`, t.TempDir(), e.File("htpasswd", repoUser+":"+string(hash)+"\n"), certFile, keyFile)
	// A file that already has an entry keeps logins out of the machine's keychain.
	e.File("helm/config/registry/config.json", `{"auths": {"other.example": {"auth": "YTpi"}}}`)

	registry := e.WithEnv("OTEL_TRACES_EXPORTER=none").Spawn(program, "serve", e.File("registry.yaml", config))
	registry.Await("listening on 127.0.0.1:")
	return regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`).FindStringSubmatch(registry.Output())[1]
}

// repoKeys writes a new key pair for name, and returns the two keyrings.
func repoKeys(t *testing.T, e *testenv.Env, name, passphrase string) (public, secret string) {
	key, err := openpgp.NewEntity(name, "", name+"@example.com", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	repoCheck(t, err)
	if passphrase != "" {
		repoCheck(t, key.EncryptPrivateKeys([]byte(passphrase), nil))
	}
	var publicRing, secretRing bytes.Buffer
	repoCheck(t, key.Serialize(&publicRing))
	repoCheck(t, key.SerializePrivateWithoutSigning(&secretRing, nil))
	return e.File(name+".pub", publicRing.String()), e.File(name+".sec", secretRing.String())
}

func repoFiles(t testing.TB, path ...string) []string {
	t.Helper()
	entries, err := os.ReadDir(filepath.Join(path...))
	repoCheck(t, err)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func repoSame[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// repoArgs joins a command and groups of flags.
func repoArgs(flags []string, command ...string) []string { return slices.Concat(command, flags) }
