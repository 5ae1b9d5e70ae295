package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func decode(t testing.TB, text string) map[string]any {
	t.Helper()
	var table map[string]any
	if err := yaml.Unmarshal([]byte(text), &table); err != nil {
		t.Fatal(err)
	}
	return table
}

func secretOf(data map[string]any) map[string]any {
	return map[string]any{"apiVersion": "v1", "kind": "Secret", "metadata": map[string]any{"name": "web-db"}, "stringData": data}
}

func knowing(passwords ...string) *Redactor {
	r := &Redactor{}
	for _, password := range passwords {
		r.AddObject(secretOf(map[string]any{"password": password}))
	}
	return r
}

func TestKeysThatNameACredential(t *testing.T) {
	for _, key := range []string{
		"password", "adminPassword", "DB_PASSWORD", "PGPASSWORD", "db-pass", "MYSQL_PWD", "password2", "passwordHash", "token", "authToken",
		"apiKey", "APIKey", "api_key", "AWS_SECRET_ACCESS_KEY", "secretKey", "SECRET_KEY_BASE", "clientSecret", "secret", "--password",
		"spring.datasource.password", "Authorization",
	} {
		if !isCredential(Field{key, "Hunter2Hunter2"}) {
			t.Errorf("%s is not taken for a credential", key)
		}
	}
	for _, field := range []Field{
		{"existingSecret", "Db1234"}, {"passwordKey", "Db1234"}, {"secretName", "Db1234"}, {"PASSWORD_FILE", "Db1234"}, {"key", "Db1234"},
		{"tokenTTL", "3600s"}, {"topologyKey", "Db1234"}, {"bypass", "Db1234"}, {"proxy_pass", "http://web"}, {"checksum/secret", "0a1b2c3d4e"},
		{"secret", "web-tls"}, {"imagePullSecret", "registry"}, {"secretKey", "password"}, {"maxTokens", "4096"},
		{"ALLOW_EMPTY_PASSWORD", "yes"}, {"password", "$(DB_PASSWORD)"}, {"password", "${pw}"}, {"password", "{{ .Values.x }}"},
		{"token", "/var/run/secrets/token"}, {"password", " "}, {"pw1", "true"},
	} {
		if isCredential(field) {
			t.Errorf("%v is taken for a credential", field)
		}
	}
}

func TestCredentialsInText(t *testing.T) {
	for text, want := range map[string][]string{
		"user: app\npassword: s3cret # ours":                                                    {"s3cret"},
		`{"user":"app","password":"s3\"cret"}`:                                                  {`s3"cret`},
		"Server=db;Password=s3cret;User=app":                                                    {"s3cret"},
		"run --token=s3cret --verbose":                                                          {"s3cret"},
		"export API_KEY='s3 cret'":                                                              {"s3 cret"},
		"- name: DB_PASSWORD\n  value: s3cret":                                                  {"s3cret"},
		"redis://:s3%40cret@db/0":                                                               {"s3%40cret", "s3@cret"},
		"https://0123456789abcdef0123@errors.example.com/7":                                     {"0123456789abcdef0123"},
		"url: 'https://hooks.example.com/services/T01/Xy12Zw34Ab56Cd78Ef'":                      {"Xy12Zw34Ab56Cd78Ef"},
		"https://example.com/api/webhooks/7/Xy12Zw34_Ab56Cd78Ef?wait=true":                      {"Xy12Zw34_Ab56Cd78Ef"},
		"ssh://git@example.com/Xy12Zw34Ab56Cd78Ef https://web-hook/validate-apps-v1-deployment": nil,
		"PASSWORD=$(cat /run/password)\ntoken = read()":                                         nil,
		"# password: example\nEnter a password: any will do":                                    nil,
		"mongodb://root:$PASSWORD@db http://auth:8080/a@b":                                      nil,
		`[ "$password" == "other" ] && x="${PASSWORD:-none}"`:                                   nil,
	} {
		if diff := cmp.Diff(want, credentialsInText(text)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestChecksumsAreMaskedOnceThereIsASecret(t *testing.T) {
	const text = "0a1b2c3d4e 5d41402abc4b2a76b9719d911017c592 6f7d8c9b5d 7d793037a0760186574b0282f2f435e7"
	r := &Redactor{}
	r.AddObject(decode(t, `{kind: Pod, spec: {digest: 7d793037a0760186574b0282f2f435e7}, metadata: {labels: {pod-template-hash: 6f7d8c9b5d},
		annotations: {checksum/secret: 0a1b2c3d4e, configHash: 5d41402abc4b2a76b9719d911017c592}}}`))
	if got := r.Text(text); got != text {
		t.Errorf("with no secret: %s", got)
	}
	r.AddObject(secretOf(map[string]any{"password": "Hunter2"}))
	if got := r.Text(text); got != "*** *** 6f7d8c9b5d 7d793037a0760186574b0282f2f435e7" {
		t.Errorf("with a secret: %s", got)
	}
}

func TestEncodingsAreMasked(t *testing.T) {
	const password = `Hunter2 &"Hunter2'@/é<`
	r := knowing(password)
	inJSON, _ := json.Marshal(password)
	inYAML, _ := yaml.Marshal(": " + password)
	for _, text := range []string{
		password, url.QueryEscape(password), url.PathEscape(password), url.UserPassword("u", password).String(),
		string(inJSON), strconv.Quote(string(inJSON)), strconv.Quote(password), string(inYAML),
	} {
		if got := r.Text("a " + text + " b"); strings.Contains(got, "Hunter") || !strings.HasPrefix(got, "a ") || !strings.HasSuffix(got, " b") {
			t.Errorf("%s gives %s", text, got)
		}
	}
	for _, before := range []string{"", "a", "ab", "abc"} {
		for _, after := range []string{"", "x", "xy"} {
			encoded := base64.StdEncoding.EncodeToString([]byte(before + password + after))
			if got := r.Text(encoded); len(got) > len(Mask)+len("YWJj"+"x4eQ===") {
				t.Errorf("%s gives %s", encoded, got)
			}
		}
	}
}

func TestWhatIsNoSecretStays(t *testing.T) {
	r := &Redactor{}
	r.AddObject(secretOf(map[string]any{
		"admin-user": "admin", "username": "shop_app", "port": "5432", "tls": "true", "host": "web-db", "pin": "1234",
		"postgres-password": "postgres", "password": "pass", "short": "abc",
	}))
	r.AddObject(decode(t, "{kind: Pod, spec: {containers: [{image: 'docker.io/postgres:17'}]}}"))
	r.AddValues(decode(t, "{user: admin, existingSecret: my-login, passwordKey: the-key, image: {tag: 1.2.3}}"))
	const text = "psql -U admin -U shop_app -h web-db -p 5432 postgres:17 {.data.admin-password} true a12345f abc my-login the-key 1.2.3 a://u:$PW@h"
	if got := r.Text(text); got != text {
		t.Errorf("garbled: %s", got)
	}
	if got, want := r.Text(`pin 1234, \npass and a://u:unknown@h`), `pin ***, \n*** and a://u:***@h`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestValuesThatGoIntoASecret(t *testing.T) {
	r := &Redactor{}
	user := decode(t, "{a: InTheDSN1, n: 12345678, cut: FirstPart1AndTheRest, tiny: x1, login: app, replicas: 3, level: info, auth: {b: InBase64Text}, was: 7}")
	r.AddValues(user)
	r.AddDecrypted(Field{"was", "7"})
	r.AddObject(secretOf(map[string]any{
		"dsn": "host=db;x=InTheDSN1;y=1.2345678e+07;z=info", "cut": "FirstPart1", "tiny": "x1", "user": "app",
		"docker": base64.StdEncoding.EncodeToString([]byte("me:InBase64Text")),
	}))
	want := decode(t, "{a: '***', n: '***', cut: '***', tiny: '***', login: app, replicas: 3, level: info, auth: {b: '***'}, was: '***'}")
	if diff := cmp.Diff(want, r.Values(user)); diff != "" {
		t.Error(diff)
	}
	if got := r.Text("InTheDSN1 InBase64Text 1.2345678e+07 7 x1"); got != "*** *** *** 7 x1" {
		t.Error(got)
	}
	if diff := cmp.Diff([]Field{{"was", "7"}}, r.DecryptedIn(user)); diff != "" {
		t.Error(diff)
	}
	if got := r.DecryptedIn(nil, "replicas: 7"); got != nil {
		t.Errorf("a revision without the value holds %v", got)
	}
}

func TestMaskingByField(t *testing.T) {
	r := &Redactor{}
	const text = "{env: [{name: PASSWORD, value: %[1]s}, {name: USER, value: a}], args: [--token, %[1]s, --v, a], " +
		"s: {apiVersion: v1, kind: Secret, data: {user: %[1]s}}, passwords: {ann: %[1]s, existingSecret: a}}"
	document := decode(t, fmt.Sprintf(text, "a"))
	if diff := cmp.Diff(any(decode(t, fmt.Sprintf(text, "'***'"))), r.Value("", document)); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(decode(t, fmt.Sprintf(text, "a")), document); diff != "" {
		t.Errorf("the original has changed: %s", diff)
	}
	r.AddDecrypted(Field{"pin", "a"})
	for path, want := range map[string]string{
		"data.pin": Mask,
		"spec.containers[app].env[DB_PASSWORD].value": Mask, `data["db.token"]`: Mask, "spec.password": Mask, "env[PASSWORD].name": "a",
	} {
		if got := r.Value(path, "a"); got != want {
			t.Errorf("%s gives %v", path, got)
		}
	}
}

func TestJSONStaysValid(t *testing.T) {
	r := knowing("12345678", `a","b`, "revision")
	got := r.JSON([]byte(`{"revision":12345678,"list":["a","b"],"text":"is 12345678 \\","quote":"a\",\"b"}`))
	if want := `{"revision":12345678,"list":["a","b"],"text":"is *** \\","quote":"***"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestStringsAndErrorsAreCopied(t *testing.T) {
	type inner struct{ Lines []string }
	type outer struct {
		inner
		Next *inner
	}
	r, original := knowing("Hunter2"), outer{inner{[]string{"Hunter2"}}, &inner{[]string{"a Hunter2"}}}
	got := Strings(r, original)
	if all := slices.Concat(got.Lines, got.Next.Lines, original.Lines, original.Next.Lines); strings.Join(all, ",") != "***,a ***,Hunter2,a Hunter2" {
		t.Error(all)
	}
	if err := r.Error(fmt.Errorf("Hunter2: %w", io.EOF)); err.Error() != "***: EOF" || !errors.Is(err, io.EOF) {
		t.Error(err)
	}
}

func TestWriterFindsSecretsHoweverWritesCutThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	long := base64.StdEncoding.EncodeToString([]byte(strings.Repeat("0123456789a", 40)))
	secrets := []string{"Hunter2Hunter2", "Hunter2", "two 2\nshort\nlines", long, long[:70] + "\n" + long[70:200] + "\nend"}
	r, parts := knowing(secrets...), append([]string{" ", "\n", " text ", " a://u:Unknown1@h "}, secrets...)
	for range 500 {
		var text string
		for range 8 {
			text += parts[random.IntN(len(parts))]
		}
		var out strings.Builder
		w := r.Writer(&out)
		for rest := text; rest != ""; {
			n := min(len(rest), 1+random.IntN(40))
			_, _ = w.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if err := w.Flush(); err != nil || out.String() != r.Text(text) || strings.ContainsAny(out.String(), "2HMU") {
			t.Fatalf("%q gives %q (%v), and in one piece %q", text, out.String(), err, r.Text(text))
		}
	}
}

func TestWriterPassesFinishedLinesOnAtOnce(t *testing.T) {
	var out strings.Builder
	_, _ = io.WriteString(knowing("Hunter2").Writer(&out), "a Hunter2\nHun")
	if out.String() != "a ***\n" {
		t.Errorf("got %q", out.String())
	}
}

func FuzzAnySecretIsMasked(f *testing.F) {
	f.Add("Hunter2", "password: a://u:p@h\n- name: token\n value: \"x")
	f.Fuzz(func(t *testing.T, tail, around string) {
		secret := "Marked42" + tail + "Z"
		r := knowing(secret)
		r.AddText(around)
		r.AddValues(map[string]any{around: around})
		if got := r.Text(around + secret + around); strings.Contains(got, secret) {
			t.Errorf("got %q", got)
		}
	})
}

func BenchmarkText(b *testing.B) {
	for _, count := range []int{10, 1000, 10000} {
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			r := &Redactor{}
			for i := range count {
				r.AddObject(secretOf(map[string]any{"password": fmt.Sprintf("password-%08d", i)}))
			}
			text := strings.Repeat("  - name: password-file\n    value: some ordinary text, and once password-00000007\n", 10000)
			r.Text(text)
			b.SetBytes(int64(len(text)))
			for b.Loop() {
				r.Text(text)
			}
		})
	}
}
