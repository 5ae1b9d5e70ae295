package chart

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"example.com/kubectl-release/pkg/chart/internal/engine"
	"example.com/kubectl-release/pkg/chart/internal/generated"
)

const checksumOfSecret = `{{ include "app/templates/secret.yaml" . | sha256sum }}`

func TestEveryGeneratedValueStays(t *testing.T) {
	t.Parallel()
	for _, expression := range []string{
		`randAlphaNum 16`, `randAlpha 5`, `randAscii 30`, `randNumeric 6`, `randBytes 24`, `randInt 100000 999999`, `uuidv4`,
		`shuffle "abcdefghijklmnop"`, `genPrivateKey "ecdsa"`, `genPrivateKey "ed25519"`,
		`htpasswd "admin" "fixed"`, `htpasswd "" "fixed" | trimPrefix ":"`, `(split ":" (htpasswd "a" "fixed"))._1`, `bcrypt (randAlphaNum 9)`,
		`encryptAES "key" "text"`, `encryptAES (randAlphaNum 32) "text"`,
		`randAlphaNum 16 | b64enc`, `randAlphaNum 16 | b64enc | b64enc`, `randAlphaNum 16 | sha256sum`, `uuidv4 | sha256sum | trunc 12 | upper`,
		`uuidv4 | replace "-" ""`, `randAlphaNum 40 | lower | substr 3 20`, `upper (randAlpha 12)`,
		`printf "postgres://app:%s@db" (randAlphaNum 12)`, `printf "%s%s%s" (randAlpha 3) (randNumeric 3) (randAlpha 3)`,
		`printf "%s%s" (randAlpha 10) (randNumeric 10)`, `dict "auth" (printf "me:%s" (randAlphaNum 12) | b64enc) | toJson`,
		`list (randAlphaNum 10) (randAlphaNum 10) | join ","`, `tpl "{{ randAlphaNum 12 }}" .`,
		`(genCA "ca" 365).Cert`, `(genSelfSignedCert "web" (list "10.0.0.1") (list "a" "b") 30) | toJson`,
		`(genSignedCert "web" nil nil 30 (genCA "ca" 365)) | toYaml | b64enc`,
		`(genSignedCertWithKey "web" nil nil 30 (genCAWithKey "ca" 365 (genPrivateKey "ecdsa")) (genPrivateKey "ecdsa")) | toJson`,
	} {
		t.Run(expression, func(t *testing.T) {
			t.Parallel()
			templates := []string{"secret.yaml", secretOf("s", "k: {{ "+expression+" | quote }}"), "a.yaml", configOf(checksumOfSecret)}
			installed(t, templates, func(d *deployed) {
				checksum, hadNotes := d.config(), len(d.Generated) > 0
				if d.settles(templates...); hadNotes && d.config() != checksum {
					d.Error("the second deploy changed the checksum")
				}
				checksum, d.regenerate = d.config(), "s"
				if d.changes("s.k", "Secret/s: k changes, because of --regenerate", templates...); d.config() == checksum {
					d.Error("the checksum did not follow the Secret")
				}
			})
		})
	}
}

// These functions change some values and leave others as they are.
func TestAValueStaysWhateverIsDrawnInItsPlace(t *testing.T) {
	t.Parallel()
	for _, value := range []string{`x{{ randAlpha 16 | replace "a" "b" }}`, `"db://me:{{ randBytes 12 | urlquery }}@db"`, `{{ randAscii 40 | quote }}`} {
		templates := []string{"secret.yaml", secretOf("s", "k: "+value), "a.yaml", configOf(checksumOfSecret)}
		installed(t, templates, func(d *deployed) {
			for range 20 {
				d.settles(templates...)
			}
		})
	}
}

func TestBytesThatAreGeneratedInBase64Stay(t *testing.T) {
	t.Parallel()
	secret := strings.Replace(secretOf("s", "a: {{ randBytes 32 | quote }}", "b: {{ randAlpha 16 }}"), "stringData", "data", 1)
	templates := []string{"secret.yaml", secret, "a.yaml", configOf(checksumOfSecret)}
	installed(t, templates, func(d *deployed) { d.settles(templates...) })
}

func TestValuesThatCannotBeFollowedStayToo(t *testing.T) {
	t.Parallel()
	for _, value := range []string{
		`{{ randAlphaNum 20 | splitList "" | reverse | join "" | quote }}`, `"{{ randInt 1000 900000 | add 1 }}"`,
		`{{ randBytes 16 | b64dec | printf "%x" | quote }}`, `x{{ randAlpha 3 }}{{ randNumeric 3 }}{{ randAlpha 3 }}`, `"db://me:{{ uuidv4 | splitList "-" | last }}@old"`,
	} {
		templates := []string{"secret.yaml", secretOf("s", "k: "+value, "fixed: one")}
		installed(t, templates, func(d *deployed) {
			d.settles(templates...)
			d.changes("s.fixed", "", "secret.yaml", secretOf("s", "k: "+value, "fixed: two"))
			d.regenerate = "s"
			if d.changes("s.k", "--regenerate", "secret.yaml", secretOf("s", "k: "+value, "fixed: two")); len(d.Secrets) == 0 {
				d.Error("the Secret does not count as one with generated values")
			}
			if moved := strings.Replace(value, "@old", "@new", 1); moved != value {
				if err := d.try("secret.yaml", secretOf("s", "k: "+moved)); err == nil || !strings.Contains(err.Error(), "--regenerate Secret/s") {
					d.Errorf("got %v, want a refusal", err)
				}
			}
		})
	}
}

func TestRandomnessOutsideSecretsStaysRandom(t *testing.T) {
	t.Parallel()
	const helper = `{{ define "word" }}{{ randAlphaNum 12 }}{{ end }}`
	for _, roll := range []string{`{{ randAlphaNum 12 }}`, `{{ include "word" . }}`, `{{ include "word" . | b64enc }}`, `{{ uuidv4 | sha256sum }}`} {
		templates := []string{"_h.tpl", helper, "secret.yaml", configOf("x"+roll) + secretOf("s", `a: x{{ include "word" . }}`, `b: x{{ include "word" . }}`)}
		installed(t, templates, func(d *deployed) {
			before := d.config()
			d.changes("", "", templates...)
			if now := d.config(); now == before || now == d.get("s.a") || d.get("s.a") == d.get("s.b") {
				d.Errorf("%s gave %s and then %s; the Secret holds %v", roll, before, now, d.data)
			}
		})
	}
}

// Each version of the chart has other keys, in another order, in files with other names.
func TestValuesFollowTheirKeys(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	forms := []string{`{{ randAlphaNum %d | quote }}`, `{{ include "word" %d | quote }}`, `{{ randAlphaNum %d | sha256sum | quote }}`, `"u:{{ randAlpha %d }}@h"`}
	d := &deployed{T: t}
	for range 150 {
		var templates []string
		for _, secret := range []string{"a", "b", "c"} {
			var entries []string
			for _, key := range random.Perm(8)[:1+random.IntN(7)] {
				entries = append(entries, fmt.Sprintf("k%d: "+forms[key%len(forms)], key, 12+random.IntN(2)))
			}
			rolls := strings.Repeat("{{ $_ := randAlphaNum 12 }}", random.IntN(3))
			templates = append(templates, fmt.Sprint(random.IntN(9), secret, ".yaml"), rolls+secretOf(secret, entries...))
		}
		d.changes("", "", append(templates, "_h.tpl", `{{ define "word" }}{{ randAlphaNum . }}{{ end }}`)...)
		if values := slices.Sorted(maps.Values(d.data)); len(slices.Compact(values)) != len(d.data) {
			t.Fatalf("two keys are equal: %v", d.data)
		}
		if random.IntN(3) == 0 {
			d.Generated = nil // Helm has rewritten the record
		}
	}
}

func TestAValueStaysWhenTheTextAroundItChanges(t *testing.T) {
	t.Parallel()
	users := func(names string) []string {
		return []string{"secret.yaml", secretOf("s", "k: |", "{{- range splitList `,` `"+names+"` }}", "  - user: {{ . }}", "    password: {{ randAlphaNum 12 }}", "{{- end }}")}
	}
	installed(t, users("ann,bob"), func(d *deployed) {
		before := strings.Split(d.get("s.k"), "- ")
		d.deploy(users("zed,bob,cy,ann")...)
		for _, entry := range before[1:] {
			password := strings.TrimSpace(entry[strings.LastIndex(entry, " "):])
			if now := d.get("s.k"); !strings.Contains(now, strings.TrimSpace(entry)) || strings.Count(now, password) != 1 {
				d.Errorf("%q became\n%s", entry, now)
			}
		}
	})
	t.Run("escaped", func(t *testing.T) {
		d := &deployed{T: t, data: SecretData{keyOf("s.k"): "db://me:abcdefghijklmnop%2B@db"}}
		d.settles("secret.yaml", secretOf("s", `k: "db://me:{{ randAlpha 16 | urlquery }}@db"`))
	})
	url := func(host string) []string {
		return []string{"secret.yaml", secretOf("s", `k: "db://me:{{ randAlphaNum 12 }}@`+host+`"`)}
	}
	installed(t, url("old"), func(d *deployed) {
		want := strings.Replace(d.get("s.k"), "@old", "@elsewhere", 1)
		if d.changes("s.k", "", url("elsewhere")...); d.get("s.k") != want {
			d.Errorf("got %s, want %s", d.get("s.k"), want)
		}
	})
}

func TestAPasswordThatCannotBeFoundAgainIsNotReplaced(t *testing.T) {
	t.Parallel()
	d := &deployed{T: t}
	d.deploy("secret.yaml", secretOf("s", "k: |", "  password = {{ randAlphaNum 12 }}"))
	rewritten := []string{"secret.yaml", secretOf("s", "k: |", "  db: {{ randAlphaNum 12 }}", "  cookie: {{ randAlphaNum 12 }}")}
	if err := d.try(rewritten...); err == nil || !strings.Contains(err.Error(), "--regenerate Secret/s") {
		t.Fatalf("got %v", err)
	}
	d.regenerate = "s"
	d.changes("s.k", "--regenerate", rewritten...)
}

func TestAPasswordOutlivesChangesToItsRecipe(t *testing.T) {
	t.Parallel()
	with := func(expression string) []string {
		return []string{"secret.yaml", secretOf("s", "k: {{ "+expression+" | quote }}")}
	}
	installed(t, with(`randAlphaNum 16 | sha256sum | trunc 10`), func(d *deployed) {
		for _, expression := range []string{`randAlphaNum 16 | sha256sum | trunc 10`, `randAlphaNum 16 | sha256sum | trunc 20`, `randAlphaNum 32`, `uuidv4 | upper`} {
			d.settles(with(expression)...)
		}
	})
}

func TestAPasswordThatTheUserSetsStaysWhenItIsUnset(t *testing.T) {
	t.Parallel()
	with := func(password string) []string {
		return []string{"secret.yaml", fmt.Sprintf(`{{ $p := %q | default (randAlphaNum 16) }}`, password) +
			secretOf("s", `k: {{ quote $p }}`, `hash: {{ htpasswd "me" $p }}`)}
	}
	d := &deployed{T: t}
	d.deploy(with("")...)
	d.changes("s.hash s.k", "k changes, because the values or the chart now set", with("my \"p@ss\", ü!")...)
	d.settles(with("")...)
}

func TestTextFromTheClusterIsNotReadAsYAML(t *testing.T) {
	t.Parallel()
	templates := []string{"secret.yaml", `{{ $p := randAlpha 16 }}` + secretOf("s", `k: {{ $p }}`, `hash: {{ bcrypt $p }}`)}
	d := &deployed{T: t}
	d.deploy(templates...)
	d.data[keyOf("s.k")] = "a\n  added: b"
	if d.changes("", "", templates...); len(d.data) != 2 {
		t.Errorf("the Secret became %v", d.data)
	}
	for _, byHand := range []string{"hunter2 #more", "hunter2: more: [", "*hunter2"} {
		d.data[keyOf("s.k")] = byHand
		if err := d.try(templates...); err == nil || !strings.Contains(err.Error(), "--regenerate") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want a refusal that does not show it", byHand, err)
		}
	}
}

func TestNotesShowNoWrongPasswordForAKeptHash(t *testing.T) {
	t.Parallel()
	const once = `{{ if not .Values.p }}{{ $_ := set .Values "p" (randAlpha 16) }}{{ end }}`
	templates := []string{"secret.yaml", once + secretOf("s", `k: {{ htpasswd "me" .Values.p | quote }}`), "NOTES.txt", once + "{{ .Values.p }}"}
	installed(t, templates, func(d *deployed) {
		want := d.Notes
		if len(d.Generated) == 0 {
			want = "(unchanged)" // Helm stored only the hash
		}
		for range 3 {
			if d.changes("", "", templates...); d.Notes != want {
				d.Fatalf("the notes are %q, want %q", d.Notes, want)
			}
		}
		d.regenerate = "s"
		d.changes("s.k", "--regenerate", templates...)
		if want = d.Notes; len(want) != 16 {
			d.Fatalf("after --regenerate the notes are %q", want)
		}
		if d.changes("", "", templates...); d.Notes != want {
			d.Errorf("the notes are %q, want %q", d.Notes, want)
		}
	})
}

func TestAHashFollowsItsInputs(t *testing.T) {
	t.Parallel()
	for _, hash := range []string{`htpasswd "me" %q`, `encryptAES "key" %q`, `printf "%%s%%s" $p %q | sha256sum`} {
		with := func(input string) []string {
			return []string{"secret.yaml", `{{ $p := randAlpha 16 }}` + secretOf("s", "p: {{ $p }}", "k: {{ "+fmt.Sprintf(hash, input)+" | quote }}")}
		}
		installed(t, with("one"), func(d *deployed) {
			d.changes("s.k", "k changes, because its inputs changed", with("two")...)
			d.settles(with("two")...)
		})
	}
}

func TestAValueIsTheSameWhereverItShows(t *testing.T) {
	t.Parallel()
	templates := []string{
		"z.yaml", `{{ $_ := set .Values "p" (randAlpha 16) }}` + secretOf("s", "k: {{ .Values.p }}"),
		"a.yaml", configOf("{{ .Values.p | b64enc }}") + secretOf("other", `k: "db://me:{{ .Values.p | urlquery }}@db"`),
	}
	installed(t, templates, func(d *deployed) {
		d.settles(templates...)
		d.regenerate = "s"
		d.changes("other.k s.k", "Secret/other: k changes", templates...)
		if p := d.get("s.k"); d.config() != base64.StdEncoding.EncodeToString([]byte(p)) || !strings.Contains(d.get("other.k"), p) {
			d.Errorf("the copies differ:\n%s", d.Manifest)
		}
	})
}

func TestAChecksumCoversValuesFromAnotherFile(t *testing.T) {
	t.Parallel()
	templates := []string{
		"z.yaml", `{{ $_ := set .Values "p" (randAlpha 16) }}`,
		"secret.yaml", secretOf("s", "a: {{ .Values.p | b64enc }}", "b: {{ randAlpha 16 }}"), "a.yaml", configOf(checksumOfSecret),
	}
	installed(t, templates, func(d *deployed) { d.settles(templates...) })
}

func TestAPasswordThatWasEditedByHandStays(t *testing.T) {
	t.Parallel()
	templates := []string{"secret.yaml", `{{ $p := randAlpha 16 }}` + secretOf("s", `k: {{ quote $p }}`, `url: {{ printf "db://me:%s@db" $p | quote }}`)}
	for _, suffix := range []string{"2", "\n"} {
		d := &deployed{T: t}
		d.deploy(templates...)
		d.data[keyOf("s.k")] += suffix
		if d.changes("s.url", "same generated value as another key", templates...); !strings.Contains(d.get("s.url"), d.get("s.k")) {
			t.Errorf("the keys disagree: %v", d.data)
		}
	}
}

func TestRendersAreCounted(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]int{
		secretOf("s", "k: fixed"):                                             1,
		secretOf("s", "k: fixed") + configOf("x{{ randAlpha 5 }}"):            1,
		secretOf("s", `k: {{ "looked up" | default (genCA "ca" 365).Cert }}`): 1,
		secretOf("s", "k: x{{ randAlpha 16 }}"):                               2,
	} {
		d := &deployed{T: t}
		d.deploy("a.yaml", text)
		prepared, _ := Prepare(inMemory("app", "a.yaml", text), nil, PrepareOptions{})
		renders, opts := 0, d.options()
		_, err := generated.Keep(func(observer engine.Observer) (generated.Output, error) {
			renders, opts.observer = renders+1, observer
			rendered, err := prepared.Render(t.Context(), opts)
			return output{rendered, opts.Decoder, "ns"}, err
		}, Earlier{
			Notes: d.Generated, Manifests: []string{d.Manifest},
			Read: func([]SecretName) (SecretData, error) { return d.data, nil }, Regenerate: func(SecretName) bool { return false },
		})
		if err != nil || renders != want {
			t.Errorf("%s\nwas rendered %d times, want %d: %v", text, renders, want, err)
		}
	}
}

func BenchmarkRenderKeeping(b *testing.B) {
	for _, count := range []int{100, 1000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			text := fmt.Sprintf("{{ range until %d }}%s{{ end }}", count, secretOf("s{{ . }}", "k: {{ randAlphaNum 16 | b64enc }}"))
			prepared, _ := Prepare(inMemory("app", "secret.yaml", text, "a.yaml", configOf(checksumOfSecret)), nil, PrepareOptions{})
			var data SecretData
			earlier := Earlier{Read: func([]SecretName) (SecretData, error) { return data, nil }, Regenerate: func(SecretName) bool { return false }}
			for b.Loop() {
				kept, err := prepared.RenderKeeping(b.Context(), RenderOptions{}, earlier)
				if err != nil {
					b.Fatal(err)
				}
				data, earlier.Notes = output{kept.Rendered, new(Decoder), ""}.Secrets(), kept.Generated
			}
		})
	}
}
