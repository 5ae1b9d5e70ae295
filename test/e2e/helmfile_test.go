package e2e

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func (s helmShell) helmfile(t *testing.T, args ...string) testenv.Result {
	return s.Exec(testenv.Tool(t, "helmfile"), args...)
}

func TestHelmfile(t *testing.T) {
	t.Parallel()
	sops := testenv.New(t).SOPS()
	s := asHelm(t, sops.Env)
	certFile, keyFile := repoCertificate(t, s.Env)
	s.Env = s.WithEnv("SSL_CERT_FILE=" + certFile)
	registry := repoRegistry(t, s.Env, certFile, keyFile)
	s.Run("package", repoChart(s.Env, "db", "1.2.3", ""))
	s.Run(repoArgs(repoLogin, "push", "db-1.2.3.tgz", "oci://"+registry+"/charts")...)
	sops.File("web.secrets.yaml", "password: second-password\n")
	sops.File("prod.secrets.yaml", "greeting: from-prod\n")
	s.File("helmfile.yaml.gotmpl", fmt.Sprintf(`environments:
  prod: {values: [{tag: "1"}], secrets: [prod.secrets.yaml]}
---
helmDefaults: {kubeContext: %[4]s}
repositories: [{name: team, url: "%[3]s/charts", oci: true, username: %[5]q, password: %[6]q}]
releases:
- name: web
  namespace: %[1]s
  chart: %[2]s
  needs: [db]
  secrets: [web.secrets.yaml]
  values: [{image: "web:{{ .Values.tag }}"}]
- name: db
  namespace: %[1]s
  chart: team/db
  version: 1.2.3
  values: [{greeting: {{ .Values.greeting }}}]
`, s.Namespace, toolsChart(s.Env), registry, strings.TrimSpace(s.Kubectl("config", "current-context")), repoUser, repoPassword))
	prod := func(line string) testenv.Result {
		return s.helmfile(t, append([]string{"-e", "prod"}, strings.Fields(line)...)...)
	}
	const encoded = "c2Vjb25kLXBhc3N3b3Jk"

	prod("template").Exits(0).Says(encoded, "db@1.2.3.", "from-prod")
	prod("diff --detailed-exitcode").Exits(2).Says("web, Deployment (apps) has been added").Omits(encoded, "second-password")
	applied := prod("apply").Exits(0).Omits(encoded, "second-password").Stderr
	if db, web := strings.Index(applied, "Upgrading release=db"), strings.Index(applied, "Upgrading release=web"); db < 0 || web < db {
		t.Errorf("db is not deployed before web:\n%s", applied)
	}
	s.Expect("secret/web", "{.data.password}", encoded)
	s.Expect("configmap/db", "{.data.greeting}", "from-prod")
	prod("apply --detailed-exitcode").Exits(0).Omits("Upgrading release")
	prod("list").Exits(0).Says("web", "db")
	prod("test").Exits(0).Says("Succeeded")

	prod("diff --state-values-set tag=2 --context 1 --color --suppress-secrets --include-tests --no-hooks --strip-trailing-cr --suppress Job "+
		"--suppress-output-line-regex web:1 --take-ownership --reset-values --output diff").Exits(0).Says("\x1b[32m+", "web:2").Omits("image: web:1")
	prod("sync --state-values-set tag=2").Exits(0)
	s.Expect("deployment/web", "{..image}", "web:2")
	prod("apply --state-values-set tag=never-pulls").Exits(1).Says("ImagePull")
	s.Expect("deployment/web", "{..image}", "web:2")
	prod("apply --detailed-exitcode --set image=").Exits(1).Says("would be refused").Omits("Upgrading release")

	prod("destroy").Exits(0)
	repoSame(t, "the releases", s.Run("list", "--short").Stdout, "")
}

func TestHelmfileWithACRDFromAnotherReleaseAndAPatch(t *testing.T) {
	t.Parallel()
	s := asHelm(t, testenv.New(t))
	group := s.Namespace + ".example.com"
	t.Cleanup(func() {
		_ = s.Client.Discovery().RESTClient().Delete().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets." + group).Do(context.Background())
	})
	crds := s.Chart(testenv.Files{"templates/crd.yaml": fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: widgets.%[1]s}, spec: {group: %[1]s, scope: Namespaced, names: {kind: Widget, plural: widgets},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, group)})
	widget := s.Chart(testenv.Files{"templates/widget.yaml": "{apiVersion: " + group + "/v1, kind: Widget, metadata: {name: one}}"})
	s.File("helmfile.yaml", fmt.Sprintf(`releases:
- {name: crds, namespace: %[1]s, chart: %[2]s, wait: true}
- {name: widget, namespace: %[1]s, chart: %[3]s, needs: [crds], disableValidationOnInstall: true}
- name: patched
  namespace: %[1]s
  chart: %[4]s
  strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: db}, data: {greeting: patched}}]
`, s.Namespace, crds, widget, repoChart(s.Env, "db", "1.0.0", "")))
	kustomize := "--kustomize-binary=" + testenv.Tool(t, "kustomize")
	s.helmfile(t, kustomize, "apply").Exits(0).Says("one, Widget (" + group + ") has been added")
	s.Expect("configmap/db", "{.data.greeting}", "patched")
	s.helmfile(t, kustomize, "diff", "--detailed-exitcode").Exits(0)
}

func TestKustomize(t *testing.T) {
	t.Parallel()
	s := asHelm(t, testenv.Offline(t))
	server := newRepoServer(t, nil, nil)
	server.publish(s.Env, "web", "1.0.0", "2.0.0")
	build := func(folder string, flags ...string) string {
		s.File(folder+"/charts/local/Chart.yaml", "apiVersion: v2\nname: local\nversion: 1.0.0\n")
		s.File(folder+"/charts/local/values.yaml", "image: web:1\n")
		s.File(folder+"/charts/local/templates/web.yaml", toolsWeb)
		file := s.File(folder+"/kustomization.yaml", `helmCharts:
- {name: web, repo: "`+server.URL+`", version: 1.0.0, releaseName: one, namespace: shop, valuesInline: {greeting: hi}, includeCRDs: true}
- {name: local, kubeVersion: "1.33", apiVersions: [example.com/v1], skipTests: true, skipHooks: true}
`)
		return s.Exec(testenv.Tool(t, "kustomize"), repoArgs(flags, "build", "--enable-helm", filepath.Dir(file))...).
			Exits(0).Says("web@1.0.0.", "greeting: hi", "kind: Deployment").Stdout
	}
	repoSame(t, "the output", build("ours"), build("helms", "--helm-command", testenv.Tool(t, "helm")))
}
