package e2e

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/test/testenv"
)

func TestAStaleDigestCanBeSkipped(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, nil)
	s.publish(e, "web", "1.0.0")
	e.Run("package", "-d", s.Dir, repoChart(e, "web", "1.0.0", "description: replaced"))
	parent := repoChart(e, "app", "1.0.0", fmt.Sprintf("dependencies: [{name: web, version: 1.0.0, repository: %q}]", s.URL))
	for _, args := range [][]string{{"show", "chart", "web", "--repo", s.URL}, {"dependency", "update", parent}} {
		e.Fail(args...).Says("not the archive that was published", "--skip-digest-check")
		e.Run(append(args, "--skip-digest-check")...).Says("Warning: web 1.0.0")
		e.Fail(args...) // what was not checked is not cached
	}
}

func TestAServerThatChoosesByAccept(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := newRepoServer(t, nil, func(w http.ResponseWriter, r *http.Request) bool {
		describes := path.Ext(r.URL.Path) == ".tgz" && r.Header.Get("Accept") != "application/gzip,application/octet-stream"
		if describes {
			fmt.Fprint(w, `{"name": "an asset"}`)
		}
		return describes
	})
	s.publish(e, "web", "1.0.0")
	sameAsHelm(t, e, "template", "r", s.URL+"/web-1.0.0.tgz").Says("web@1.0.0.")
	e.Run("template", "r", "web", "--repo", s.URL).Says("web@1.0.0.")
}

// fakeRegistry serves contents by the last part of a path, which is a tag or a digest.
type fakeRegistry map[string]struct{ mediaType, data string }

// add returns the members of the content's descriptor.
func (f fakeRegistry) add(mediaType, data string, tags ...string) string {
	digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data)))
	for _, name := range append(tags, digest) {
		f[name] = struct{ mediaType, data string }{mediaType, data}
	}
	return fmt.Sprintf(`"mediaType": %q, "digest": %q, "size": %d`, mediaType, digest, len(data))
}

func (f fakeRegistry) addManifest(layerType, layer string, tags ...string) string {
	return f.add("application/vnd.oci.image.manifest.v1+json", `{"layers": [{`+f.add(layerType, layer)+`}]}`, tags...)
}

func (f fakeRegistry) serve(w http.ResponseWriter, r *http.Request) bool {
	content, ok := f[path.Base(r.URL.Path)]
	if ok {
		w.Header().Set("Content-Type", content.mediaType)
		w.Header().Set("Docker-Content-Digest", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content.data))))
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content.data))
	}
	return ok
}

func TestRegistryIndexesAndTagsWithV(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	const indexType = "application/vnd.oci.image.index.v1+json"
	registry := fakeRegistry{}
	addChart := func(version string, tags ...string) string {
		e.Run("package", repoChart(e, "web", version, ""))
		return registry.addManifest("application/vnd.cncf.helm.chart.content.v1.tar+gzip", repoRead(t, e.Dir, "web-"+version+".tgz"), tags...)
	}
	image := registry.addManifest("application/vnd.oci.image.layer.v1.tar+gzip", "an image")
	registry.add(indexType, `{"manifests": [{`+image+`}, {`+addChart("1.0.0")+`}]}`, "1.0.0")
	registry.add(indexType, `{"manifests": [{`+image+`}]}`, "0.9.0")
	addChart("v1.0.0", "v1.0.0")
	addChart("v1.3.0", "v1.3.0")
	registry.add("application/json", `{"tags": ["v1.0.0", "1.0.0", "0.9.0", "v1.3.0"]}`, "list")
	reference := "oci://" + newRepoServer(t, nil, registry.serve).Listener.Addr().String() + "/web"
	for version, want := range map[string]string{"": "v1.3.0", "1.3.0": "v1.3.0", "~1.0": "1.0.0", "1.0.0": "1.0.0", "v1.0.0": "v1.0.0"} {
		e.Run("template", "r", reference, "--plain-http", "--version", version).Says("web@" + want + ".")
	}
	e.Fail("pull", reference+":0.9.0", "--plain-http").Says("not a Helm chart")
	e.Fail("pull", reference, "--plain-http", "--version", "2.0.0").Says("web:2.0.0", "not found")
}

// archiveStamps returns the time of each file in an archive, and the text of its lock.
func archiveStamps(t *testing.T, file string) map[string]string {
	t.Helper()
	unzipped, err := gzip.NewReader(strings.NewReader(repoRead(t, file)))
	repoCheck(t, err)
	stamps := map[string]string{}
	for archive := tar.NewReader(unzipped); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return stamps
		}
		repoCheck(t, err)
		stamps[header.Name] = header.ModTime.UTC().String()
		if path.Ext(header.Name) == ".lock" {
			text, err := io.ReadAll(archive)
			repoCheck(t, err)
			stamps[header.Name] += string(text)
		}
	}
}

func TestSourceDateEpochAsInHelm(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t).WithEnv("SOURCE_DATE_EPOCH=1700000000")
	parent := repoChart(e, "app", "1.0.0", fmt.Sprintf("dependencies: [{name: db, version: 1.0.0, repository: file://%s}]", repoChart(e, "db", "1.0.0", "")))
	e.Run("package", "-u", parent, "-d", "ours")
	e.Helm("package", parent, "-d", "helms")
	ours, helms := archiveStamps(t, filepath.Join(e.Dir, "ours/app-1.0.0.tgz")), archiveStamps(t, filepath.Join(e.Dir, "helms/app-1.0.0.tgz"))
	for _, name := range []string{"app/Chart.yaml", "app/Chart.lock", "app/templates/map.yaml"} {
		repoSame(t, name, ours[name], helms[name])
	}
	repoSame(t, "a dependency's time", archiveStamps(t, filepath.Join(parent, "charts/db-1.0.0.tgz"))["db/Chart.yaml"], "2023-11-14 22:13:20 +0000 UTC")
	e.WithEnv("SOURCE_DATE_EPOCH=-1").Fail("package", parent).Says("SOURCE_DATE_EPOCH")
}

func TestAKustomizationWithChartsSaysWhatToDo(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	e.File("base/kustomization.yaml", "helmCharts: [{name: web}]\n")
	e.File("prod/kustomization.yaml", "resources: [../base]\n")
	for _, dir := range []string{"base", "prod"} {
		e.Fail("template", dir).Says("kubectl kustomize --enable-helm " + dir)
	}
}
