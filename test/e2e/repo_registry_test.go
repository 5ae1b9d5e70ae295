package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestRegistryBothWaysWithHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	certFile, keyFile := repoCertificate(t, e)
	host := repoRegistry(t, e, certFile, keyFile)
	trust, charts := []string{"--ca-file", certFile}, "oci://"+host+"/team/charts"
	public, secret := repoKeys(t, e, "alice", "")
	sign, verify := []string{"--sign", "--key", "alice", "--keyring", secret}, append([]string{"--verify", "--keyring", public}, trust...)

	e.Run(repoArgs(sign, "package", repoChart(e, "web", "1.0.0+build.1", ""))...)
	e.Fail("push", "web-1.0.0+build.1.tgz", charts).Says("--ca-file")
	e.Fail(repoArgs(trust, "push", "web-1.0.0+build.1.tgz", charts)...).Says("registry login " + host)
	e.Fail(repoArgs(trust, "registry", "login", host, "-u", repoUser, "-p", "wrong")...).Says("401")
	e.WithStdin(repoPassword + "\n").Run(repoArgs(trust, "registry", "login", host, "-u", repoUser, "--password-stdin")...)
	pushed := e.Run(repoArgs(trust, "push", "web-1.0.0+build.1.tgz", charts)...).Says("Pushed: " + host + "/team/charts/web:1.0.0_build.1").Stdout
	repoSame(t, "a second push", e.Run(repoArgs(trust, "push", "web-1.0.0+build.1.tgz", charts+"/")...).Stdout, pushed)
	digest := regexp.MustCompile(`sha256:\w+`).FindString(pushed)

	// Helm uses our login, our upload and our signature.
	e.Helm(repoArgs(verify, "pull", charts+"/web", "--version", "1.0.0+build.1", "-d", t.TempDir())...)
	e.Run("registry", "logout", host)
	e.Fail(repoArgs(trust, "pull", charts+"/web")...).Says("access denied")

	// We use Helm's.
	e.Helm(repoArgs(append(trust, repoLogin...), "registry", "login", host)...)
	for _, version := range []string{"1.1.0", "2.0.0-rc.1"} {
		e.Helm(repoArgs(sign, "package", repoChart(e, "web", version, ""))...)
		e.Helm(repoArgs(trust, "push", "web-"+version+".tgz", charts)...)
	}
	for _, c := range []struct {
		want string
		args []string
	}{
		{"1.1.0", []string{charts + "/web"}},
		{"2.0.0-rc.1", []string{charts + "/web", "--devel"}},
		{"1.0.0+build.1", []string{charts + "/web", "--version", "~1.0"}},
		{"1.1.0", []string{charts + "/web:1.1.0"}},
		{"1.1.0", []string{"web", "--repo", charts}},
		{"1.0.0+build.1", []string{charts + "/web@" + digest}},
		{"1.0.0+build.1", []string{charts + "/web:1.0.0_build.1@" + digest}},
	} {
		e.Run(repoArgs(append(c.args, verify...), "template", "r")...).Says("web@" + c.want + ".").Omits("Pulled")
	}
	e.Fail(repoArgs(trust, "pull", charts+"/web:1.1.0@"+digest)...).Says("its tag says 1.1.0")
	e.Fail(repoArgs(trust, "pull", charts+"/web@"+digest, "--version", "1.1.0")...).Says("has version 1.0.0+build.1")
	e.Fail(repoArgs(trust, "pull", charts+"/web", "--version", "^7")...).Says("the newest are 2.0.0-rc.1, 1.1.0")
	e.Fail(repoArgs(trust, "pull", charts+"/absent")...).Says("not found")
	e.Fail(repoArgs(trust, "push", "web-1.1.0.tgz", charts+"/web:1.1.0")...).Says("come from the chart")

	e.Run("pull", charts+"/web", "--prov", "-d", "got", "--insecure-skip-tls-verify").Says("Pulled: " + host + "/team/charts/web:1.1.0")
	for _, file := range []string{"web-1.1.0.tgz", "web-1.1.0.tgz.prov"} {
		repoSame(t, file, repoRead(t, e.Dir, "got", file), repoRead(t, e.Dir, file))
	}
}

func TestRegistryWithoutTLS(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	host := repoRegistry(t, e, "", "")
	charts, access := "oci://"+host+"/charts", append([]string{"--plain-http"}, repoLogin...)
	s := newRepoServer(t, nil, nil)
	s.publish(e, "db", "v1.0.0")
	e.Fail("push", s.Dir+"/db-v1.0.0.tgz", charts).Says("--plain-http")
	e.Run(repoArgs(access, "push", s.Dir+"/db-v1.0.0.tgz", charts)...)
	e.Run(repoArgs(access, "template", "r", charts+"/db")...).Says("db@v1.0.0.")

	parent := repoChart(e, "app", "1.0.0", fmt.Sprintf("dependencies: [{name: db, version: v1.0.0, repository: %q}]", charts))
	e.Run(repoArgs(access, "dependency", "update", parent)...).Says("charts/db-v1.0.0.tgz")
	e.Helm(repoArgs(access, "dependency", "build", parent)...)

	// An index may point into a registry, and Docker's login serves where Helm has none.
	e.File(".docker/config.json", fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, base64.StdEncoding.EncodeToString([]byte(repoUser+":"+repoPassword))))
	e.Run("repo", "add", "r", s.URL)
	index := repoRead(t, s.Dir, "index.yaml")
	index = strings.ReplaceAll(index, "db-v1.0.0.tgz", charts+"/db:v1.0.0")
	e.File("helm/cache/repository/r-index.yaml", index)
	e.Run("pull", "r/db", "--plain-http").Says("Pulled: " + host)
	e.File("helm/cache/repository/r-index.yaml", regexp.MustCompile(`digest: \w{8}`).ReplaceAllString(index, "digest: abcdef00"))
	e.Fail("pull", "r/db", "--plain-http").Says("not the archive that was published", "--skip-digest-check")
	e.Run("pull", "r/db", "--plain-http", "--skip-digest-check").Says("Warning: db v1.0.0")
}

// The large public registries hand out tokens, and send downloads on to an object store.
func TestRegistryWithTokensAndAnObjectStore(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	registry := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: repoRegistry(t, e, "", "")})
	forward := func(w http.ResponseWriter, r *http.Request) bool {
		r.SetBasicAuth(repoUser, repoPassword)
		registry.ServeHTTP(w, r)
		return true
	}
	store := newRepoServer(t, nil, forward)
	front := newRepoServer(t, nil, func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case r.URL.Path == "/token":
			if !repoWantsLogin(w, r) {
				fmt.Fprint(w, `{"token": "t0ken"}`)
			}
		case r.Header.Get("Authorization") != "Bearer t0ken":
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="http://%s/token",service="test"`, r.Host))
			w.WriteHeader(http.StatusUnauthorized)
		case r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/"):
			http.Redirect(w, r, store.URL+r.URL.Path+"?signature=s1gned", http.StatusTemporaryRedirect)
		default:
			forward(w, r)
		}
		return true
	})
	host := front.Listener.Addr().String()
	e.Run("package", repoChart(e, "web", "1.0.0", ""))
	e.Fail("pull", "oci://"+host+"/web", "--plain-http").Says("registry login " + host)
	e.Run(repoArgs(repoLogin, "registry", "login", "oci://"+host+"/charts", "--plain-http")...)
	e.Run("push", "web-1.0.0.tgz", "oci://"+host, "--plain-http")

	front.take()
	e.Run("template", "r", "oci://"+host+"/web:1.0.0", "--plain-http", "--debug").Says("web@1.0.0.", store.URL).Omits("s1gned", "t0ken")
	repoSame(t, "requests for the challenge, the token, the manifest and the archive", len(front.take()), 4)
	repoSame(t, "the token at the object store", store.sawLogin(), false)
}
