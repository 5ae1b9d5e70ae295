package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"example.com/kubectl-release/test/testenv"
)

func TestPasswordStaysWithItsServer(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	store := newRepoServer(t, nil, nil) // another port, and so another server
	store.publish(e, "web", "1.0.0")
	front := newRepoServer(t, nil, func(w http.ResponseWriter, r *http.Request) bool {
		if repoWantsLogin(w, r) {
			return true
		}
		if file, moved := strings.CutPrefix(r.URL.Path, "/moved/"); moved {
			http.Redirect(w, r, store.URL+"/"+file, http.StatusFound)
			return true
		}
		return false
	})
	e.Run("repo", "index", store.Dir, "--url", store.URL)
	repoCheck(t, os.Rename(filepath.Join(store.Dir, "index.yaml"), filepath.Join(front.Dir, "index.yaml")))
	e.Run("repo", "index", store.Dir)

	for _, c := range []struct {
		flags []string
		sent  bool
	}{
		{[]string{"--repo", front.URL + "/moved"}, false},
		{[]string{"--repo", front.URL + "/moved", "--pass-credentials"}, false},
		{[]string{"--repo", front.URL}, false},
		{[]string{"--repo", front.URL, "--pass-credentials"}, true},
	} {
		e.Run(repoArgs(append(c.flags, repoLogin...), "pull", "web", "--content-cache", t.TempDir())...)
		repoSame(t, "a login at the other server with "+strings.Join(c.flags, " "), store.sawLogin(), c.sent)
	}

	e.Run(repoArgs(repoLogin, "repo", "add", "r", front.URL+"/moved")...)
	e.Run("pull", front.URL+"/moved/web-1.0.0.tgz")
	front.take()
	e.Fail("pull", front.URL+"/elsewhere/web-1.0.0.tgz").Says("401")
	repoSame(t, "a stored login outside its repository", front.sawLogin() || store.sawLogin(), false)
}

func TestSecretsInURLsAreUsedAndNeverShown(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Query().Get("sig") != "t0ken" {
			w.WriteHeader(http.StatusForbidden)
			return true
		}
		return repoWantsLogin(w, r)
	})
	s.publish(e, "web", "1.0.0")
	address := strings.Replace(s.URL, "//", "//"+repoUser+":"+repoPassword+"@", 1) + "?sig=t0ken"
	results := []testenv.Result{
		e.Run("repo", "add", "r", address, "--debug").Says("GET " + s.URL + "/index.yaml 200"),
		e.Run("template", "r", "r/web", "--debug").Says("web@1.0.0."),
		e.Run("repo", "list"),
		e.Fail("pull", "r/absent"),
		e.Fail("pull", strings.Replace(address, "?", "/%zz?", 1)),
		e.Fail("pull", strings.Replace(address, "http:", "https:", 1)).Says("no TLS"),
	}
	for _, result := range results {
		result.Omits("t0ken", repoPassword)
	}
}

func TestRepositoryBehindMutualTLS(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	certFile, keyFile := repoCertificate(t, e)
	certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
	repoCheck(t, err)
	clients := x509.NewCertPool()
	clients.AddCert(certificate.Leaf)
	s := newRepoServer(t, &tls.Config{Certificates: []tls.Certificate{certificate}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert}, nil)
	s.publish(e, "web", "1.0.0")

	identity := []string{"--cert-file", "tls.crt", "--key-file", "tls.key"}
	e.Fail(repoArgs(identity, "repo", "add", "r", s.URL)...).Says("unknown authority", "--ca-file")
	e.Fail("repo", "add", "r", s.URL, "--ca-file", "tls.crt")
	e.Fail("repo", "add", "r", s.URL, "--ca-file", "tls.key").Says("holds no certificate")
	e.Run(repoArgs(identity, "pull", "web", "--repo", s.URL, "--insecure-skip-tls-verify", "--content-cache", t.TempDir())...)
	e.Run(repoArgs(identity, "repo", "add", "r", s.URL, "--ca-file", "tls.crt")...)

	elsewhere := testenv.Offline(t).WithEnv("HELM_CONFIG_HOME=" + filepath.Join(e.Dir, "helm/config"))
	elsewhere.Run("template", "r", "r/web").Says("web@1.0.0.")
	elsewhere.Helm("repo", "update")
}

func TestRepositoryBehindProxy(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	// The proxy answers by itself, so the name is never looked up.
	proxy := newRepoServer(t, nil, nil)
	proxy.publish(e, "web", "1.0.0")
	e.WithEnv("HTTP_PROXY="+proxy.URL, "NO_PROXY=", "no_proxy=").Run("template", "r", "web", "--repo", "http://charts.invalid").Says("web@1.0.0.")
	repoSame(t, "the host asked of the proxy", proxy.take()[0].Host, "charts.invalid")
}

func TestPasswordPrompt(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, repoWantsLogin)
	s.publish(e, "web", "1.0.0")
	args := []string{"repo", "add", "r", s.URL, "--username", repoUser}
	e.Fail(args...).Says("--password-stdin")

	for _, c := range []struct {
		keys string
		code int
	}{{"\x03", 130}, {repoPassword + "\n", 0}} {
		cmd := e.Command(testenv.Binary(t), args...)
		terminal, err := pty.Start(cmd)
		repoCheck(t, err)
		_, err = terminal.Read(make([]byte, 100)) // the prompt
		repoCheck(t, err)
		_, err = terminal.WriteString(c.keys)
		repoCheck(t, err)
		_ = cmd.Wait()
		repoSame(t, "the exit code", cmd.ProcessState.ExitCode(), c.code)
		repoCheck(t, terminal.Close())
	}
	e.Run("pull", "r/web")
}
