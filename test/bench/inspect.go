package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	listedReleases  = 200
	listedRevisions = 10
	indexSize       = 25 << 20
)

// inspect times the commands that only read.
func (b *bench) inspect(ctx context.Context) error {
	charts, err := parseCharts(b.charts)
	if err != nil {
		return err
	}
	namespace, err := b.fillHistory(ctx, charts[0])
	if err != nil {
		return err
	}
	programs := b.withPeers(b.helm)
	if err := b.addRepository(ctx, programs); err != nil {
		return err
	}
	reads := []job{
		{work: "`list`", args: []string{"list", "--namespace", namespace}},
		{work: "`history`", args: []string{"history", releaseName, "--namespace", namespace}},
		{work: "`status`", args: []string{"status", releaseName, "--namespace", namespace}},
	}
	jobs := map[route][]job{loopback: reads, distant: reads, offline: {{work: "`search repo`", args: []string{"search", "repo", "chart-1"}}}}
	var rows [][]string
	var ratios []ratio
	for _, r := range []route{loopback, distant, offline} {
		all, err := b.inTurns(programs, r, func(p program, via route) ([]sample, error) { return b.timeAll(ctx, p, via, jobs[r]...) })
		if err != nil {
			return err
		}
		for _, j := range jobs[r] {
			ours, helm := all[b.ours.name][j.work], all[b.helm.name][j.work]
			speedUp := b.speedUp(fmt.Sprintf("%s, %s", j.work, r), ours, helm)
			ratios = append(ratios, speedUp)
			rows = append(rows, []string{j.work, string(r), seconds(ours), seconds(helm), speedUp.String(),
				sideBySide(megabytes, ours, helm), sideBySide(requests, ours, helm), sideBySide(runs, ours, helm)})
		}
	}
	printTable("Reading", []string{"Work", "Link", "Plugin", "Helm", "Ratio", "MB", "Requests", "Runs"}, rows)
	fmt.Printf("\nThe namespace holds %d releases of %s with %d revisions each, as Helm writes them. The index is a made-up one of %d MB.\n",
		listedReleases, charts[0].name, listedRevisions, indexSize>>20)
	b.ratioTarget("`list`, `history`, `status`, `search repo`", ratios, 0, 2.5)
	return nil
}

// fillHistory has Helm write one release's revisions, and copies their records under other names.
func (b *bench) fillHistory(ctx context.Context, c chart) (namespace string, err error) {
	if namespace, err = b.newNamespace(ctx); err != nil {
		return "", err
	}
	cycle := lifeCycle(c, namespace)
	if _, err := b.timeAll(ctx, b.helm, loopback, append(cycle[:1:1], slices.Repeat(cycle[1:2], listedRevisions-1)...)...); err != nil {
		return "", err
	}
	secrets := b.client.CoreV1().Secrets(namespace)
	records, err := secrets.List(ctx, metav1.ListOptions{LabelSelector: "owner=helm"})
	if err != nil {
		return "", err
	}
	return namespace, fill(listedRevisions, listedReleases*listedRevisions, func(n int) error {
		record, err := renamed(&records.Items[n%listedRevisions], fmt.Sprint("copy-", n/listedRevisions))
		if err == nil {
			_, err = secrets.Create(ctx, record, metav1.CreateOptions{})
		}
		return err
	})
}

// renamed works on the bytes, so that the copy owes nothing to the code that is being timed.
func renamed(record *corev1.Secret, name string) (*corev1.Secret, error) {
	unzipped, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(record.Data["release"])))
	if err != nil {
		return nil, err
	}
	var release json.RawMessage
	if err := json.NewDecoder(unzipped).Decode(&release); err != nil {
		return nil, err
	}
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = w.Write(bytes.Replace(release, []byte(`"name":"`+releaseName+`"`), []byte(`"name":"`+name+`"`), 1)) // Close reports it
	labels := maps.Clone(record.Labels)
	labels["name"] = name
	err = w.Close()
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: strings.Replace(record.Name, releaseName, name, 1), Labels: labels},
		Type:       record.Type,
		Data:       map[string][]byte{"release": base64.StdEncoding.AppendEncode(nil, zipped.Bytes())},
	}, err
}

func (b *bench) addRepository(ctx context.Context, programs []program) error {
	index := largeIndex()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(index) }))
	defer server.Close()
	for _, p := range programs {
		if _, err := b.time(ctx, p, offline, job{args: []string{"repo", "add", "large", server.URL}}); err != nil {
			return err
		}
	}
	return nil
}

// indexEntry has the fields and the layout that helm repo index gives a typical public chart.
const indexEntry = `  - annotations:
      category: Infrastructure
      images: |
        - name: chart-%[1]d
          image: registry.example.com/apps/chart-%[1]d:1.%[2]d.0
        - name: exporter
          image: registry.example.com/apps/exporter:0.%[2]d.1
      licenses: Apache-2.0
    apiVersion: v2
    appVersion: 1.%[2]d.0
    created: "2025-01-02T03:04:05.678901234Z"
    dependencies:
    - name: common
      repository: oci://registry.example.com/charts
      tags:
      - common
      version: 2.x.x
    description: A server that keeps, replicates and serves data, with metrics, backups
      and a choice of storage.
    digest: f%063[3]x
    home: https://example.com
    icon: https://example.com/icons/chart-%[1]d.png
    keywords:
    - database
    - cluster
    maintainers:
    - name: Example
      url: https://example.com/charts
    name: chart-%[1]d
    sources:
    - https://example.com/charts/chart-%[1]d
    urls:
    - https://charts.example.com/chart-%[1]d-2.%[2]d.0.tgz
    version: 2.%[2]d.0
`

func largeIndex() []byte {
	const versions = 150
	index := []byte("apiVersion: v1\nentries:\n")
	for chart := 0; len(index) < indexSize; chart++ {
		index = fmt.Appendf(index, "  chart-%d:\n", chart)
		for version := versions; version > 0; version-- {
			index = fmt.Appendf(index, indexEntry, chart, version, len(index))
		}
	}
	return append(index, "generated: \"2025-01-02T03:04:05Z\"\n"...)
}
