package e2e

import (
	"encoding/base64"
	"path/filepath"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

const (
	sopsPassword = "Tr0ub4dor-and-3"
	sopsTemplate = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\ndata: {password: {{ .Values.password | b64enc | quote }} }\n"
)

func sopsSecret(name string) string {
	return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\nstringData: {password: " + sopsPassword + "}\n"
}

func TestEncryptedValuesAreDecrypted(t *testing.T) {
	t.Parallel()
	s := testenv.Offline(t).SOPS()
	e, plain := s.Env, "password: "+sopsPassword+"\n"
	chart := e.Chart(testenv.Files{"templates/db.yaml": sopsTemplate})
	encrypted := s.Encrypt("v.yaml", plain)
	file := e.File("v.yaml", encrypted)
	for name, args := range map[string][]string{
		"a file":           {"-f", file},
		"secrets://":       {"-f", "secrets://" + file},
		"an optional file": {"-f", "secrets://?v.yaml", "-f", "secrets://?missing.yaml"},
		"a plain file":     {"-f", "secrets://" + e.File("plain.yaml", plain)},
		"standard input":   {"-f", "-"},
		"JSON":             {"-f", s.File("v.json", `{"password": "`+sopsPassword+`"}`)},
		"another ending":   {"-f", e.File("v.yaml.enc", encrypted)},
		"encrypted whole":  {"-f", s.File("v.enc", plain)},
		"two documents":    {"-f", s.File("two.yaml", "password: old\n---\n"+plain)},
		"saved on Windows": {"-f", e.File("windows.yaml", "\ufeff"+strings.ReplaceAll(encrypted, "\n", "\r\n"))},
		"--set-file":       {"--set-file", "password=secrets://" + s.File("password.txt", sopsPassword)},
	} {
		t.Run(name, func(t *testing.T) {
			e.For(t).WithStdin(encrypted).Run(append([]string{"template", "web", chart}, args...)...).
				Says(`"` + base64.StdEncoding.EncodeToString([]byte(sopsPassword)) + `"`)
		})
	}
}

func TestEncryptedManifestsAreDecrypted(t *testing.T) {
	t.Parallel()
	s := testenv.New(t).SOPS()
	e, onlyData := s.Env, []string{"--encrypted-regex", "^(data|stringData)$"}
	s.File("folder/a.yaml", sopsSecret("a")+"---\n"+sopsSecret("b"), onlyData...)
	s.File("folder/c.yaml", sopsSecret("c"))
	e.File("folder/web.yaml", testenv.Deployment("web", "web:1", 1))
	e.Run("install", "folder", "folder").Omits(sopsPassword)

	joined := s.Encrypt("d.yaml", sopsSecret("d")) + "---\n" + testenv.Deployment("api", "api:1", 1) + "---\n" + s.Encrypt("e.yaml", sopsSecret("e"))
	e.WithStdin(joined).Run("install", "joined", "-")

	s.File("overlay/f.yaml", sopsSecret("f"), onlyData...)
	s.File("overlay/g.env", "password="+sopsPassword+"\n")
	e.File("overlay/kustomization.yaml", "namePrefix: my-\nresources: [f.yaml]\n"+
		"secretGenerator: [{name: g, envs: [g.env], options: {disableNameSuffixHash: true}}]\n")
	e.Run("install", "overlay", "overlay")
	for _, name := range []string{"a", "b", "c", "d", "e", "my-f", "my-g"} {
		e.Expect("secret/"+name, "{.data.password}", base64.StdEncoding.EncodeToString([]byte(sopsPassword)))
	}
}

func TestCiphertextIsNeverDeployed(t *testing.T) {
	t.Parallel()
	bare := testenv.New(t)
	s := bare.SOPS()
	e, encrypted := s.Env, s.Encrypt("v.yaml", "password: "+sopsPassword+"\nnote_unencrypted: a\n")
	file, chart := e.File("v.yaml", encrypted), e.Chart(testenv.Files{"templates/db.yaml": sopsTemplate})
	install := func(e *testenv.Env, args ...string) testenv.Result {
		return e.Fail(append([]string{"install", "web"}, args...)...).Omits(sopsPassword)
	}
	install(e.WithEnv("PATH="+t.TempDir()), chart, "-f", file).Says("v.yaml", "sops program is not on PATH")
	install(bare.SOPS().Env, chart, "-f", file).Says("v.yaml", "no key that can decrypt it")
	install(e, chart, "-f", e.File("edited.yaml", strings.Replace(encrypted, "_unencrypted: a", "_unencrypted: b", 1))).Says("was changed")
	install(e, chart, "-f", e.File("added.yaml", "other: "+sopsPassword+"\n"+encrypted)).Says("was changed")
	install(e, chart, "-f", "secrets://missing.yaml").Says("missing.yaml")
	install(e, chart, "--set-file", "password="+file).Says("secrets://")

	leaf, _, _ := strings.Cut(encrypted, "\n")
	install(e, chart, "-f", e.File("copied.yaml", leaf)).Says("templates/db.yaml", "data.password holds SOPS ciphertext")
	install(e, e.Chart(testenv.Files{"templates/db.yaml": sopsTemplate, "values.yaml": encrypted})).Says("values.yaml is encrypted")
	install(e, e.Chart(testenv.Files{"charts/db/Chart.yaml": "{apiVersion: v2, name: db, version: 1.0.0}", "charts/db/values.yaml": encrypted})).
		Says("db: values.yaml is encrypted")
	install(e, e.Chart(testenv.Files{"templates/db.yaml": s.Encrypt("db.yaml", sopsSecret("db"))})).Says("SOPS ciphertext")
	install(bare.SOPS().Env, filepath.Dir(s.File("folder/db.yaml", sopsSecret("db")))).Says("db.yaml", "no key")
	if left := e.Kubectl("get", "secrets", "-o", "name"); left != "" {
		t.Errorf("a refused install has written %s", left)
	}
}

func TestCiphertextForTheClusterIsLeftAlone(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	s := e.SOPS()
	forOperator := s.File("operator.yaml", "apiVersion: isindir.github.com/v1alpha3\nkind: SopsSecret\nmetadata: {name: db}\nspec: {a: b}\n", "--encrypted-regex", "^spec$")
	e.Run("template", "web", forOperator).Says("ENC[AES256_GCM,")
	e.Run("template", "web", e.Chart(testenv.Files{
		"app.yaml":          s.Encrypt("app.yaml", "a: b\n"),
		"templates/cm.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: app}\ndata: {app.yaml: {{ .Files.Get `app.yaml` | quote }} }\n",
	})).Says("ENC[AES256_GCM,")
}
