package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestRepositoryListAndCacheAreSharedWithHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, repoWantsLogin)
	s.publish(e, "web", "1.0.0")

	e.WithStdin(repoPassword+"\r\n").Run("repo", "add", "ours", s.URL, "--username", repoUser, "--password-stdin")
	e.Helm(repoArgs(repoLogin, "repo", "add", "theirs", s.URL+"/")...)
	for _, format := range []string{"json", "yaml"} {
		repoSame(t, "repo list", e.Run("repo", "list", "-o", format).Stdout, e.Helm("repo", "list", "-o", format))
	}
	repoSame(t, "each program on the other's repository", e.Run("template", "r", "theirs/web").Stdout, e.Helm("template", "r", "ours/web"))
	if info, err := os.Stat(filepath.Join(e.Dir, "helm/config/repositories.yaml")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the list holds passwords, but is not private: %v, %v", info, err)
	}

	e.Run(repoArgs(repoLogin, "repo", "add", "theirs", s.URL)...).Says("already exists with the same configuration")
	e.Fail("repo", "add", "ours", s.URL+"/other").Says("--force-update")
	e.Fail("repo", "add", "ours", s.URL, "--force-update").Says("401", "--username")
	e.Fail("repo", "remove", "ours", "absent").Says(`no repository is named "absent"`)

	s.publish(e, "web", "1.1.0")
	e.Fail("template", "r", "ours/web", "--version", "1.1.0").Says("the newest are 1.0.0", "repo update ours")
	e.Run("repo", "update")
	repoSame(t, "what Helm finds", strings.Count(e.Helm("search", "repo", "web"), "1.1.0"), 2)

	e.Run("repo", "remove", "ours")
	repoSame(t, "the cache", repoFiles(t, e.Dir, "helm/cache/repository"), []string{"theirs-charts.txt", "theirs-index.yaml"})
	e.Fail("template", "r", "ours/web").Says(`path "ours/web" not found`, "repo add ours URL")
}

func TestRepositoriesAddedAtOnceAreAllKept(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, nil)
	s.publish(e, "web", "1.0.0")
	var running []*testenv.Process
	for i := range 6 {
		running = append(running, e.Start("repo", "add", fmt.Sprint("r", i), s.URL))
	}
	for _, p := range running {
		p.Wait().Exits(0)
	}
	repoSame(t, "repositories", strings.Count(e.Run("repo", "list", "--no-headers").Stdout, "\n"), len(running))
}

func TestVersionsResolveAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, nil)
	s.publish(e, "web", "1.2.0", "1.10.0", "1.9.0+a", "1.9.0+b", "v2.0.0", "3.0.0-rc.1")
	e.Run("repo", "add", "r", s.URL)
	for want, flags := range map[string][]string{
		"v2.0.0":     nil,
		"3.0.0-rc.1": {"--devel"},
		"1.10.0":     {"--version", "^1", "--devel"},
		"1.2.0":      {"--version", "1.2"},
		"1.9.0+a":    {"--version", "1.9.0+a"},
		"1.9.0+b":    {"--version", "1.9.0+b"},
	} {
		ours := e.Run(repoArgs(flags, "template", "r", "r/web")...).Says("web@" + want + ".").Stdout
		repoSame(t, fmt.Sprint(flags), ours, e.Helm(repoArgs(flags, "template", "r", "r/web")...))
	}
	e.Run("template", "r", "web", "--repo", s.URL, "--version", "<1.9").Says("web@1.2.0.")
	e.Run("show", "values", s.URL+"/web-1.2.0.tgz").Says("# a comment")
	e.Fail("template", "r", s.URL+"/web-1.2.0.tgz", "--version", "2").Says("has version 1.2.0")
	e.Fail("template", "r", filepath.Join(s.Dir, "web-1.2.0.tgz"), "--version", "2").Says("has version 1.2.0")
	e.Fail("template", "r", "r/web", "--version", "newest").Says("not a version")
	e.Fail("template", "r", "s3://bucket/web.tgz").Says("no installed plugin downloads s3://")
	e.Fail("repo", "add", "o", "oci://"+s.Listener.Addr().String()+"/charts").Says("is a registry")

	e.File("r/web/Chart.yaml", "apiVersion: v2\nname: local\nversion: 0.0.1\n")
	e.Run("show", "chart", "r/web").Says("name: local")
}

func TestValuesAndManifestsComeFromURLs(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, nil)
	repoCheck(t, os.WriteFile(filepath.Join(s.Dir, "values.yaml"), []byte("greeting: afar\n"), 0o644))
	repoCheck(t, os.WriteFile(filepath.Join(s.Dir, "web.yaml"), []byte(testenv.Deployment("web", "web:7", 1)), 0o644))
	e.Run(repoArgs(repoLogin, "template", "r", repoChart(e, "web", "1.0.0", ""), "-f", s.URL+"/values.yaml")...).Says("greeting: afar")
	repoSame(t, "the chart's login sent for a values file", s.sawLogin(), false)
	e.Run("template", "r", s.URL+"/web.yaml").Says("web:7")
}

func TestSearchFindsWhatHelmFinds(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, nil)
	e.Run("package", "-d", s.Dir,
		repoChart(e, "nginx", "1.0.0", "description: An old Web server\nappVersion: '1.10'"),
		repoChart(e, "nginx", "1.1.0", "description: 'A proxy: fast, and with a description so long that YAML has to fold it onto a second line'"),
		repoChart(e, "nginx", "2.0.0-rc.1", "description: A web server"),
		repoChart(e, "apache", "0.3.0", "keywords: [web, nginx]\ndescription: Größer"),
		repoChart(e, "webhook", "0.1.0", ""))
	e.Helm("repo", "index", s.Dir)
	e.Run("repo", "add", "a", s.URL)
	e.Run("repo", "index", s.Dir, "--json")
	e.Run("repo", "add", "b", s.URL)
	for _, query := range [][]string{
		{}, {"WEB"}, {"nginx", "-l"}, {"nginx", "--devel"}, {"web", "server"}, {"a/", "--version", "<1.1"}, {"-r", `\va/nginx\v`, "-l"}, {"none"},
	} {
		args := repoArgs(query, "search", "repo", "-o", "json")
		repoSame(t, fmt.Sprint(query), e.Run(args...).Stdout, e.Helm(args...))
	}
	e.Run("search", "repo", "proxy").Says("CHART VERSION", "a/nginx", "…").Omits("second line")
	e.Fail("search", "repo", "none", "--fail-on-no-result")
	e.Fail("search", "hub", "nginx", "--list-repo-url").Says("artifacthub.io")
	e.Fail("search", "nginx").Says("Use one of: repo, hub")
}

func TestIndexIsHelmsAndASet(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	site := filepath.Join(e.Dir, "site")
	e.Run("package", "-d", site, repoChart(e, "web", "1.0.0+a", "keywords: [x]"), repoChart(e, "db", "2.0.0", ""))
	e.Run("package", "-d", filepath.Join(site, "old charts"), repoChart(e, "web", "0.9.0", ""))
	timeless := func() string {
		return regexp.MustCompile(`(created|generated): .*`).ReplaceAllString(repoRead(t, site, "index.yaml"), "")
	}
	e.Helm("repo", "index", site, "--url", "https://charts.example.com/stable")
	helms := timeless()
	e.File("site/notes.tgz", "not a chart")
	e.Run("repo", "index", site, "--url", "https://charts.example.com/stable").Says("left out notes.tgz")
	repoSame(t, "the index", timeless(), helms)

	e.Run("package", "-d", "new", repoChart(e, "web", "1.0.0+b", ""), repoChart(e, "db", "2.0.0", "description: replaced"))
	e.Run("repo", "index", "new", "--merge", "site/index.yaml")
	merged := repoRead(t, e.Dir, "new/index.yaml")
	for _, text := range []string{"version: 1.0.0+a", "version: 1.0.0+b", "version: 0.9.0", "version: 2.0.0", "replaced"} {
		repoSame(t, "entries with "+text, strings.Count(merged, text), 1)
	}
	e.Fail("repo", "index", "new", "--merge", "site/notes.tgz").Says("not a repository index")
	repoSame(t, "the index after a failure", repoRead(t, e.Dir, "new/index.yaml"), merged)
}

func TestDownloadsAreCheckedAndCached(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, func(w http.ResponseWriter, r *http.Request) bool {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			w.Header().Set("Content-Encoding", "gzip") // as some servers label an archive
		}
		return false
	})
	s.publish(e, "web", "1.0.0", "2.0.0")
	e.Run("repo", "add", "r", s.URL)
	e.Run("pull", "r/web", "-d", "got")
	repoSame(t, "the archive", repoRead(t, e.Dir, "got/web-2.0.0.tgz"), repoRead(t, s.Dir, "web-2.0.0.tgz"))

	s.take()
	e.Run("pull", "r/web", "--untar", "-d", "a", "--untardir", "b")
	e.Helm("template", "r", "r/web")
	repoSame(t, "requests for a cached chart", len(s.take()), 0)
	repoSame(t, "unpacked files", repoFiles(t, e.Dir, "a/b/web"), []string{"Chart.yaml", "templates", "values.yaml"})
	e.Fail("pull", "r/web", "--untar", "--untardir", "a/b").Says("already exists")

	cached, _ := filepath.Glob(filepath.Join(e.Dir, "helm/cache/content/*/*.chart"))
	repoCheck(t, os.WriteFile(cached[0], []byte("damaged"), 0o644))
	e.Run("template", "r", "r/web").Says("web@2.0.0.")

	e.Run("package", "-d", s.Dir, repoChart(e, "web", "1.0.0", "description: replaced behind the index"))
	e.Fail("pull", "r/web", "--version", "1.0.0", "-d", "got").Says("not the archive that was published")
	repoSame(t, "files after a refusal", repoFiles(t, e.Dir, "got"), []string{"web-2.0.0.tgz"})
}

func TestFailedUpdateKeepsTheCachedIndex(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	var fault atomic.Value
	s := newRepoServer(t, nil, func(w http.ResponseWriter, r *http.Request) bool {
		switch fault.Swap("") {
		case "page":
			fmt.Fprint(w, "<html><body>Please log in</body></html>")
		case "cut":
			w.Header().Set("Content-Length", "1000")
			fmt.Fprint(w, "apiVersion: v1\nentries:\n")
		case "huge":
			w.Header().Set("Content-Length", "9000000000")
		case "silent":
			<-r.Context().Done()
		case "busy":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			return false
		}
		return true
	})
	s.publish(e, "web", "1.0.0")
	e.Run("repo", "add", "r", s.URL)
	for name, message := range map[string]string{"page": "not a repository index", "cut": "download was interrupted", "huge": "limit of 512 MiB"} {
		fault.Store(name)
		e.Fail("repo", "update").Says(`"r"`, message)
	}
	fault.Store("silent")
	e.Fail("repo", "update", "--timeout", "300ms").Says("--timeout")
	repoSame(t, "the cached index", repoRead(t, e.Dir, "helm/cache/repository/r-index.yaml"), repoRead(t, s.Dir, "index.yaml"))
	fault.Store("busy")
	e.Run("repo", "update")
}
