package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/test/testenv"
)

func TestPackageIsReproducibleAndRendersInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	files := testenv.Files{
		".helmignore":                      "*.bak\n",
		"secret.bak":                       "left out",
		"values.yaml":                      "\xff\xfea\x00:\x00 \x001\x00\n\x00", // UTF-16, which Helm cannot read
		"files/" + strings.Repeat("é", 90): "long",
		"templates/a.yaml":                 "kind: A\nv: {{ .Chart.Version }} {{ .Chart.AppVersion }} {{ .Values.a }} {{ len .Files }}\n",
		"charts/sub/Chart.yaml":            "apiVersion: v2\nname: sub\nversion: 1.0.0\n",
		"charts/sub/templates/b.yaml":      "kind: B\n",
	}
	first, second := e.Chart(files), e.Chart(files)
	repoCheck(t, os.Chtimes(filepath.Join(second, "values.yaml"), time.Time{}, time.Unix(1e9, 0)))
	repoCheck(t, os.Chmod(filepath.Join(second, "Chart.yaml"), 0o700))
	e.Run("package", first, "--version", "2.0.0", "--app-version", "1.10").Says("saved it to: " + filepath.Join(e.Dir, "app-2.0.0.tgz"))
	e.WithEnv("TZ=Asia/Tokyo").Run("package", second, "--version", "2.0.0", "--app-version", "1.10", "-d", "again")
	repoSame(t, "the second archive", repoRead(t, e.Dir, "again/app-2.0.0.tgz"), repoRead(t, e.Dir, "app-2.0.0.tgz"))
	e.Exec(testenv.Tool(t, "helm"), "template", "app-2.0.0.tgz").Exits(0).Says("v: 2.0.0 1.10 1 2", "kind: B")

	for range 2 {
		e.Run("package", first, "--version", "2.0.0", "--app-version", "1.10", "-d", first)
		repoSame(t, "the archive in the chart's own folder", repoRead(t, first, "app-2.0.0.tgz"), repoRead(t, e.Dir, "app-2.0.0.tgz"))
	}

	e.Fail("package", first, "--version", "../two").Says("not a semantic version")
	e.Fail("package", first, "--key", "alice").Says("--sign")
	e.Fail("package", e.Manifest(testenv.Deployment("web", "web:1", 1))).Says("no Chart.yaml")
	e.Fail("package", repoChart(e, "app", "1.0.0", "dependencies: [{name: db, version: 1.0.0}]")).Says("lacks the dependencies db")
}

func TestPublicChartsSurvivePullAndPackage(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	for _, name := range []string{"bitnami-nginx", "prom-prometheus"} {
		original := filepath.Join(testenv.SharedCharts(t), name, "chart.tgz")
		s := newRepoServer(t, nil, nil)
		repoCheck(t, os.Symlink(original, filepath.Join(s.Dir, "chart.tgz")))
		e.Run("pull", s.URL+"/chart.tgz", "--untar", "-d", name)
		e.Run("package", filepath.Join(name, repoFiles(t, e.Dir, name)[0]), "-d", name+"-packaged")
		packaged := filepath.Join(name+"-packaged", repoFiles(t, e.Dir, name+"-packaged")[0])
		repoSame(t, name, e.Helm("template", packaged, "--set", "tls.enabled=false"), e.Helm("template", original, "--set", "tls.enabled=false"))
	}
}

func TestSignaturesBothWaysWithHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	public, secret := repoKeys(t, e, "alice", "open sesame")
	stranger, _ := repoKeys(t, e, "bob", "")
	s := newRepoServer(t, nil, nil)
	sign := []string{"--sign", "--key", "alice", "--keyring", secret, "-d", s.Dir, "--passphrase-file"}

	e.WithStdin("wrong").Fail(repoArgs(append(sign, "-"), "package", repoChart(e, "web", "1.0.0", ""))...).Says("does not unlock")
	repoSame(t, "files after a failure", repoFiles(t, s.Dir), nil)
	e.Run(repoArgs(append(sign, e.File("windows.txt", "\ufeffopen sesame\r\n")), "package", repoChart(e, "web", "1.0.0", ""))...)
	e.Helm(repoArgs(append(sign, e.File("unix.txt", "open sesame\n")), "package", repoChart(e, "web", "2.0.0", ""))...)
	ours, helms := filepath.Join(s.Dir, "web-1.0.0.tgz"), filepath.Join(s.Dir, "web-2.0.0.tgz")
	for _, file := range []string{ours, helms} {
		repoSame(t, "verify", e.Run("verify", file, "--keyring", public).Stdout, e.Helm("verify", file, "--keyring", public))
	}
	e.Fail("verify", ours, "--keyring", stranger).Says("not in the keyring")
	e.Fail("verify", ours).Says("gpg --export")

	s.publish(e, "web", "3.0.0")
	verify := []string{"--verify", "--keyring", public}
	e.Run(repoArgs(verify, "pull", "web", "--repo", s.URL, "--version", "2")...).Says("Signed by: alice")
	e.Fail(repoArgs(verify, "template", "r", "web", "--repo", s.URL)...).Says("web-3.0.0.tgz is not signed")
	e.Run(repoArgs(verify, "template", "r", ours)...).Says("web@1.0.0.")
	e.Fail(repoArgs(verify, "template", "r", repoChart(e, "web", "1.0.0", ""))...).Says("is a folder")
	parent := repoChart(e, "app", "1.0.0", fmt.Sprintf("dependencies: [{name: web, version: 3.0.0, repository: %q}]", s.URL))
	e.Fail(repoArgs(verify, "dependency", "update", parent)...).Says("is not signed")

	e.Run("package", "-d", s.Dir, repoChart(e, "web", "1.0.0", "description: changed"))
	e.Fail(repoArgs(verify, "template", "r", ours)...).Says("has changed since it was signed")
	e.Fail("push", ours, "oci://"+s.Listener.Addr().String()+"/charts").Says("made for another archive")
}

func TestDependenciesBothWaysWithHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, nil)
	s.publish(e, "db", "1.0.0", "1.1.0", "2.0.0")
	e.Run("repo", "add", "r", s.URL)
	metadata := fmt.Sprintf(`apiVersion: v2
name: app
version: 1.0.0
dependencies:
- {name: db, version: ">=1 <2", repository: "@r", condition: db.enabled, tags: [store], import-values: [{child: a, parent: b}]}
- {name: db, version: 2.x, repository: %q, alias: next}
- {name: lib, version: "*", repository: "file://%s"}
- {name: own, version: 0.1.x}
`, s.URL, repoChart(e, "lib", "0.3.0", ""))
	files := testenv.Files{"Chart.yaml": metadata, "charts/own/Chart.yaml": "apiVersion: v2\nname: own\nversion: 0.1.0\n", "charts/_notes.txt": "kept"}
	ours, helms := e.Chart(files), e.Chart(files)
	lock := func(dir string) string {
		return regexp.MustCompile(`generated: .*`).ReplaceAllString(repoRead(t, dir, "Chart.lock"), "")
	}
	e.Run("dependency", "list", ours).Says("missing", "unpacked")
	s.take()
	e.Run("dependency", "update", ours)
	repoSame(t, "requests for one index and two archives", len(s.take()), 3)
	e.Helm("dependency", "update", helms)
	repoSame(t, "Chart.lock", lock(ours), lock(helms))
	repoSame(t, "charts/", repoFiles(t, ours, "charts"), repoFiles(t, helms, "charts"))
	// Helm takes two versions of one chart for a fault, though it has just downloaded them.
	helmsList := strings.ReplaceAll(e.Helm("dep", "ls", ours), "too many matches", "ok")
	repoSame(t, "dependency list", strings.Fields(e.Run("dep", "ls", ours).Stdout), strings.Fields(helmsList))
	repoSame(t, "the render", e.Helm("template", ours), e.Helm("template", helms))

	before := repoRead(t, ours, "Chart.lock")
	e.Run("dependency", "update", ours)
	repoSame(t, "an unchanged Chart.lock", repoRead(t, ours, "Chart.lock"), before)

	s.publish(e, "db", "1.2.0")
	e.Run("dependency", "update", ours, "--skip-refresh").Says("db-1.1.0.tgz")
	e.Helm("dependency", "build", ours)
	e.Run("dependency", "build", helms).Says("db-1.1.0.tgz").Omits("1.2.0")
	e.Run("dependency", "update", ours).Says("Saved charts/db-1.2.0.tgz", "Deleted charts/db-1.1.0.tgz")

	before, present := repoRead(t, ours, "Chart.lock"), repoFiles(t, ours, "charts")
	repoCheck(t, os.WriteFile(filepath.Join(ours, "Chart.yaml"), []byte(strings.NewReplacer("2.x", "9.x", ">=1 <2", "1.0.0").Replace(metadata)), 0o644))
	e.Fail("dependency", "build", ours).Says("out of sync")
	e.Fail("dependency", "update", ours).Says(`dependency db`, `no version matches "9.x"`)
	repoSame(t, "Chart.lock after a failure", repoRead(t, ours, "Chart.lock"), before)
	repoSame(t, "charts/ after a failure", repoFiles(t, ours, "charts"), present)
}

func TestDependenciesOfOldChartsAndPrivateRepositories(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	public, private := newRepoServer(t, nil, nil), newRepoServer(t, nil, repoWantsLogin)
	public.publish(e, "db", "1.0.0")
	private.publish(e, "auth", "1.0.0")
	dir := e.Chart(testenv.Files{
		"Chart.yaml": "apiVersion: v1\nname: app\nversion: 1.0.0\n",
		"requirements.yaml": fmt.Sprintf("dependencies:\n- {name: db, version: 1.x, repository: %q}\n- {name: auth, version: 1.x, repository: %q}\n",
			public.URL, private.URL),
	})
	e.Fail("template", "r", dir, "--dependency-update").Says("dependency auth", "401")
	result := e.Run(repoArgs(repoLogin, "template", "r", dir, "--dependency-update")...).Says("db@1.0.0.", "auth@1.0.0.")
	repoSame(t, "the login sent to the public repository", public.sawLogin(), false)
	repoSame(t, "the chart's files", repoFiles(t, dir), []string{"Chart.yaml", "charts", "requirements.lock", "requirements.yaml"})

	e.Run("repo", "add", "public", public.URL)
	e.Run(repoArgs(repoLogin, "repo", "add", "private", private.URL)...)
	e.Helm("dependency", "build", dir)
	e.Run("package", dir, "-u")
	repoSame(t, "the packaged chart", e.Helm("template", "r", "app-1.0.0.tgz"), result.Stdout)
}
