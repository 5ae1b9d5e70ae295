package chart

import (
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"strings"
	"testing"
	"time"
)

// webhook is a chart whose CA is only in a caBundle, and signs a certificate for each host.
func webhook(hosts ...string) []string {
	text := `{{ $ca := genCA "ca" 3650 }}` + configOf("{{ $ca.Cert | b64enc }}")
	for _, host := range hosts {
		name, _, _ := strings.Cut(host, ".")
		text += `{{ with genSignedCert "web" nil (list "` + host + `") 90 $ca }}` + secretOf(name, "crt: {{ quote .Cert }}", "key: {{ quote .Key }}") + "{{ end }}"
	}
	return []string{"secret.yaml", text}
}

// serves checks that a client which trusts the caBundle would accept each host's Secret.
func (d *deployed) serves(hosts ...string) {
	d.Helper()
	bundle, _ := base64.StdEncoding.DecodeString(d.config())
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	for _, host := range hosts {
		name, _, _ := strings.Cut(host, ".")
		pair, err := tls.X509KeyPair([]byte(d.get(name+".crt")), []byte(d.get(name+".key")))
		if err != nil {
			d.Fatal(err)
		}
		if _, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host}); err != nil {
			d.Error(err)
		}
		if _, ok := pair.PrivateKey.(*rsa.PrivateKey); !ok || pair.Leaf.SignatureAlgorithm != x509.SHA256WithRSA {
			d.Error("a stand-in of the first render was deployed")
		}
	}
}

func TestCertificatesStayWithTheirCA(t *testing.T) {
	t.Parallel()
	installed(t, webhook("a.one", "b.one"), func(d *deployed) {
		bundle, hasKeyOfCA := d.config(), len(d.Generated) > 0
		if d.settles(webhook("b.one", "a.one")...); d.config() != bundle {
			d.Error("the CA changed")
		}
		d.serves("a.one", "b.one")
		if hasKeyOfCA {
			d.changes("a.crt a.key", "Secret/a: crt, key change, because its inputs changed", webhook("a.two", "b.one")...)
		} else {
			d.changes("a.crt a.key b.crt b.key", "Secret/b: crt, key change, because the certificate's CA is new", webhook("a.two", "b.one")...)
		}
		d.serves("a.two", "b.one")
		d.settles(webhook("a.two", "b.one")...)
		d.regenerate = "b"
		d.changes("b.crt b.key", "--regenerate", webhook("a.two", "b.one")...)
		d.serves("a.two", "b.one")
	})
}

func TestACertificateIsRenewedInTheLastThirdOfItsLife(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	installed(t, webhook("a.one"), func(d *deployed) {
		d.later = 59 * day
		d.changes("", "", webhook("a.one")...)
		d.later = 61 * day
		d.changes("a.crt a.key", "last third of its validity period", webhook("a.one")...)
		d.serves("a.one")
	})
}

func TestACertificateNeverGetsAnotherKey(t *testing.T) {
	t.Parallel()
	installed(t, webhook("a.one", "b.one"), func(d *deployed) {
		d.data[keyOf("a.key")] = d.get("b.key")
		d.deploy(webhook("a.one", "b.one")...)
		d.serves("a.one", "b.one")

		d.Generated = nil
		delete(d.data, keyOf("a.key"))
		d.deploy(webhook("a.one", "b.one")...)
		d.serves("a.one", "b.one")

		d.Generated = nil
		delete(d.data, keyOf("a.crt"))
		d.deploy(webhook("a.one", "b.one")...)
		d.serves("a.one", "b.one")
	})
}

func TestAnRSAKeyStaysUntilItsTypeChanges(t *testing.T) {
	t.Parallel()
	with := func(kind string) []string {
		return []string{"secret.yaml", secretOf("s", `k: |{{ genPrivateKey "`+kind+`" | nindent 4 }}`)}
	}
	d := &deployed{T: t}
	if d.deploy(with("rsa")...); !strings.Contains(d.get("s.k"), "RSA PRIVATE KEY") {
		t.Errorf("got %s", d.get("s.k"))
	}
	d.settles(with("rsa")...)
	d.changes("s.k", "its inputs changed", with("ed25519")...)
}
