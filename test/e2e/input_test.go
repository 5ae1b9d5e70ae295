package e2e

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/kubectl-release/test/testenv"
)

// savedAs gives the ways in which editors and shells save a text.
func savedAs(text string) map[string]string {
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	return map[string]string{
		"BOM": "\ufeff" + text, "CRLF": windows, "UTF-16LE": little, "UTF-16BE": big, "no last newline": strings.TrimSuffix(text, "\n"),
	}
}

func TestInputAsPeopleSaveIt(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	const given = "---\nname: café\nsize: {a: 1, b: 1}\n---\ntext: |\n  one\n  two\n"
	files := testenv.Files{
		"Chart.yaml":         "apiVersion: v2\nname: app\nversion: 1.0.0\ndescription: é\n",
		"values.yaml":        "default: é\n",
		"values.schema.json": `{"required": ["default"]}` + "\n",
		".helmignore":        "templates/broken.yaml\n",
	}
	chart := func(save func(string) string) string {
		saved := testenv.Files{"templates/broken.yaml": "{{", "templates/a.yaml": "# {{ toJson .Values }} {{ .Chart.Description }}"}
		for name, text := range files {
			saved[name] = save(text)
		}
		return e.Chart(saved)
	}
	clean := chart(func(text string) string { return text })
	const want = `# {"default":"é","name":"café","size":{"a":1,"b":1},"text":"one\ntwo\n"} é`
	for way, text := range savedAs(given) {
		e.Run("template", chart(func(text string) string { return savedAs(text)[way] }), "-f", e.File("given.yaml", text)).Says(want)
	}
	for _, text := range []string{
		"{\n\t\"name\": \"caf\\u00e9\",\n\t\"size\": {\"a\": 1, \"b\": 1},\n\t\"text\": \"one\\ntwo\\n\"\n}",
		"name: café\nsize:\n  <<: {a: &one 1}\n  b: *one\ntext: \"one\\ntwo\\n\"",
	} {
		e.WithStdin(text).Run("template", clean, "-f", "-").Says(want)
	}
	e.WithStdin(`{"url": "a\/b \ud83d\ude00"}`).Run("template", clean, "-f", "-").Says(`"url":"a/b 😀"`)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, given) }))
	defer server.Close()
	e.Run("template", clean, "-f", server.URL+"/given.yaml").Says(want)
}

func TestInputErrorsNameFileAndLine(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	chart := e.Chart(nil)
	for text, want := range map[string]string{
		"a: 1\n---\nb:\n\tc: 1\n":       "bad.yaml:4: a tab indents this line",
		"b:\n  c: 1\n\td: 1\n":          "bad.yaml:3: a tab indents this line",
		"a:\n  - x\n b: 1\n":            "bad.yaml:3: did not find expected key",
		"  a: 1\nb: 2\n":                "bad.yaml:2: this line is outside the document",
		"a: 1\npassword: *hunter2\n":    "bad.yaml:2: * refers to an unknown anchor",
		"a: 1\nb: {{ hunter2 }}\n":      "bad.yaml:2: a map or list is used as a key",
		"a: 1\nb: caf\xe9 au lait\n":    "bad.yaml:2: the text is not UTF-8",
		"a:\u00a01\nb:\n  c: 1\n":       "bad.yaml:1: this line has a no-break space",
		"a:\u00a01\n\n# b\nb: 1\n":      "bad.yaml:1: this line has a no-break space",
		"```yaml\na: 1\n```\n":          "bad.yaml:1: a Markdown fence",
		"// note\n{\n \"a\": 1\n}":      "bad.yaml:1: a comment starts with #",
		"image.tag=1\n":                 "bad.yaml:1: values must be a map",
		"a: 1\npassword: !!int hunter2": "bad.yaml:2: a value does not fit its !! tag",
	} {
		e.Fail("template", chart, "-f", e.File("bad.yaml", text)).Says(want).Omits("hunter2")
	}
	e.Fail("template", chart, "--set", "password=abc,hunter2").Says("value of password", "--set-literal").Omits("hunter2")
	e.Fail("template", e.Chart(testenv.Files{"Chart.yaml": "name: a\nversion: 1.0.0\nkeywords:\n\t- a"})).Says("Chart.yaml:4: a tab")
	e.Fail("template", e.Chart(testenv.Files{"values.schema.json": "{\n\"a\": 1,\n}"})).Says("values.schema.json:3: not JSON")
	e.Fail("template", e.Chart(testenv.Files{".helmignore": "a\n[\n"})).Says(".helmignore:2")
	e.Fail("template", "./absent").Says("absent")
}

func TestInputBrokenOutputIsShownMasked(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	const template = "kind: Pod\n---\nkind: {{ .Values.kind }}\nstringData:\n  user: admin\n  key: {{ .Values.key }}\n"
	args := []string{"template", e.Chart(testenv.Files{"templates/a.yaml": template}), "--set-literal", "key=hunter2: x\nswordfish: y"}
	e.Fail(append(args, "--set", "kind=ConfigMap")...).Says("app/templates/a.yaml", "line 6", "     5 |   user: admin", ">    6 |   key: hunter2: x")
	e.Fail(append(args, "--set", "kind=Secret")...).Says(">    6 |   key: ***").Omits("admin", "hunter2", "swordfish")
	e.Fail(append(args, "--set", "kind=ConfigMap", "--debug")...).Says("# Source: app/templates/a.yaml\nkind: Pod")
}

func TestInputThatNeverEnds(t *testing.T) {
	t.Parallel()
	for template, want := range map[string]string{
		`{{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}`:                   "includes itself",
		`{{ define "x" }}{{ template "x" . }}{{ end }}{{ template "x" . }}`:                 "maximum template depth",
		`{{ tpl "{{ tpl . . }}" "{{ tpl . . }}" }}`:                                         "refers to itself",
		`{{ range 1000000000000 }}` + strings.Repeat("x", 100) + `{{ end }}`:                "output is larger than 64 MiB",
		`{{ range 1000000000000 }}{{ end }}`:                                                "steps",
		`{{ range until 1000000000 }}{{ end }}`:                                             "more than 5000000 items",
		`{{ repeat 100000000000 "x" }}`:                                                     "larger than 64 MiB",
		`{{ $x := list }}{{ range 999999 }}{{ $x = list $x (repeat 999999 "x") }}{{ end }}`: "512 MiB of memory",
		`{{ $x := dict }}{{ $_ := set $x "a" $x }}{{ deepCopy $x }}`:                        "levels deep",
	} {
		e := testenv.Offline(t)
		if result := e.Fail("template", e.Chart(testenv.Files{"templates/a.yaml": template})).Says(want, "templates/a.yaml"); len(result.Stderr) > 400 {
			t.Errorf("the error is not short:\n%s", result.Stderr)
		}
	}
}

func TestInputValuesThatExplode(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	laughs := "a0: &a0 [x]\n"
	for i := 1; i < 12; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for text, want := range map[string]string{
		laughs: "excessive aliasing",
		"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 200) + "]": "aliases expand",
		"a: " + strings.Repeat("[", 2000) + strings.Repeat("]", 2000):                        "1000 levels",
		"a: " + strings.Repeat("[", 1<<20):                                                   "max depth",
	} {
		e.Fail("template", e.Chart(nil), "-f", e.File("v.yaml", text)).Says("v.yaml", want)
	}
}

func TestInputSymlinks(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	chart := e.Chart(testenv.Files{"templates/a.yaml": `# {{ .Files.Get "linked" }}`})
	if err := os.Symlink(e.File("outside", "shared text"), filepath.Join(chart, "linked")); err != nil {
		t.Fatal(err)
	}
	sameAsHelm(t, e, "template", chart).Says("shared text")
	if err := os.Symlink("..", filepath.Join(chart, "templates", "loop")); err != nil {
		t.Fatal(err)
	}
	e.Fail("template", chart).Says("templates/loop", "remove the loop")
}

// inputArchive packs a chart with the given entries. A regular entry holds its Linkname or, without one, zeros.
func inputArchive(t *testing.T, entries ...tar.Header) string {
	t.Helper()
	var packed bytes.Buffer
	zipped, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	archive := tar.NewWriter(zipped)
	for _, header := range append(entries, tar.Header{Name: "app/Chart.yaml", Linkname: "name: app\nversion: 1.0.0"}) {
		data := make([]byte, header.Size)
		if header.Typeflag == 0 && header.Linkname != "" {
			data, header.Size, header.Linkname = []byte(header.Linkname), int64(len(header.Linkname)), ""
		}
		if err := archive.WriteHeader(&header); err != nil {
			t.Fatal(err)
		}
		_, _ = archive.Write(data)
	}
	_, _ = archive.Close(), zipped.Close()
	return packed.String()
}

func TestInputArchives(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	var large []tar.Header
	for i := range 11 {
		large = append(large, tar.Header{Name: fmt.Sprint("app/", i), Size: 5 << 20})
	}
	half := inputArchive(t, large...)
	reference := `{"$ref": "file://` + e.File("outside.json", `{"required": ["outside"]}`) + `"}`
	whole := inputArchive(t)
	for archive, want := range map[string]string{
		inputArchive(t, tar.Header{Name: "app/../../x"}):                                             "outside the chart",
		inputArchive(t, tar.Header{Name: `app\..\x`}):                                                "outside the chart",
		inputArchive(t, tar.Header{Name: "app//x"}):                                                  "outside the chart",
		inputArchive(t, tar.Header{Name: "app/c:/x"}):                                                "outside the chart",
		inputArchive(t, tar.Header{Name: "top"}):                                                     "top of the archive",
		inputArchive(t, tar.Header{Name: "app/x", Typeflag: tar.TypeSymlink, Linkname: e.Dir}):       "outside the chart",
		inputArchive(t, tar.Header{Name: "app/a/x", Typeflag: tar.TypeSymlink, Linkname: "../../y"}): "outside the chart",
		inputArchive(t, tar.Header{Name: "app/x", Typeflag: tar.TypeLink, Linkname: "../y"}):         "outside the chart",
		inputArchive(t, tar.Header{Name: "app/x", Size: 100<<20 + 1}):                                "more than 100 MiB",
		inputArchive(t, tar.Header{Name: "app/values.schema.json", Linkname: reference}):             "only a chart in a local folder",
		inputArchive(t, append(large, tar.Header{Name: "app/charts/a.tgz", Linkname: half})...):      "more than 100 MiB",
		whole[:len(whole)-12]: "damaged",
		"<html>":              "not a chart archive",
	} {
		e.Fail("template", e.File("chart.tgz", archive)).Says("Error: ", want)
	}
	e.Fail("template", e.Chart(testenv.Files{"values.schema.json": reference})).Says("outside: is required")
	e.WithStdin(whole).Run("show", "chart", "-").Says("name: app")
	e.Run("template", e.File("padded.tgz", whole+strings.Repeat("\x00", 512)))
}

func TestSchemaErrorsSayWhereAValueWasSet(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	chart := e.Chart(testenv.Files{
		"values.yaml": "replicas: 1\nmode: 5\n",
		"values.schema.json": `{"required": ["name"], "additionalProperties": false, "properties": {"db": {}, "global": {},
			"replicas": {"type": "integer"}, "mode": {"enum": ["a"]}, "password": {"pattern": "^.{20}"}, "env": {"items": {"properties": {"name": {"type": "string"}}}}}}`,
		"charts/db/Chart.yaml":         "name: db\nversion: 1.0.0",
		"charts/db/values.yaml":        "\nport: text",
		"charts/db/values.schema.json": `{"properties": {"port": {"type": "integer"}, "global": {"properties": {"zone": {"type": "string"}}}}}`,
	})
	e.File("prod.yaml", "env:\n  - name: a\n  - name: 2\n---\npassword: hunter2\nglobal: {zone: 1}\nextra:\n  a: 1\n")
	e.Fail("template", chart, "-f", "prod.yaml", "--set-string", "replicas=2").Omits("hunter2").Says(
		"prod.yaml:3: env[1].name: got number, want string", "prod.yaml:5: password: does not match", "prod.yaml:6: db.global.zone: got number",
		"prod.yaml:8: extra: the schema allows no such key", "--set-string: replicas: got string, want integer", "app/values.yaml:2: mode:",
		"app/charts/db/values.yaml:2: db.port:", "name: is required")
}

func TestTypoWarnings(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	chart := e.Chart(testenv.Files{
		"values.yaml":           "replicaCount: 1\nimage: {tag: a, pullPolicy: b}\n# hosts: []\nhost: a\nsecret: a\nnode1: a\nlabels: {}",
		"templates/a.yaml":      "# {{ .Values.secrets }}",
		"charts/db/Chart.yaml":  "name: db\nversion: 1.0.0",
		"charts/db/values.yaml": "storage: 1",
	})
	e.File("prod.yaml", "image:\n  pullpolicy: Always\n  tga: b\n")
	result := e.Run("template", chart, "-f", "prod.yaml", "--set", "replicasCount=2,db.storge=2,hosts[0]=a,secrets=a,node2=a,labels.a=b,unrelated=1").Says(
		"prod.yaml:2: the chart has no value image.pullpolicy. Did you mean image.pullPolicy?", "Did you mean image.tag?",
		"--set: the chart has no value replicasCount. Did you mean replicaCount?", "Did you mean db.storage?")
	if count := strings.Count(result.Stderr, "Warning"); count != 4 {
		t.Errorf("%d warnings, want 4:\n%s", count, result.Stderr)
	}
}
