package generated

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
)

const pemStart = "-----BEGIN "

func isPEM(text string) bool { return strings.HasPrefix(text, pemStart) }

func isCertificate(block string) bool { return strings.HasPrefix(block, pemStart+"CERTIFICATE-") }

// pemBlocks returns the PEM blocks in a text as sprig writes them, also if they were indented or quoted.
func pemBlocks(text string) []string {
	var blocks []string
	for _, part := range strings.Split(text, pemStart)[1:] {
		kind, rest, _ := strings.Cut(part, "-----")
		body, _, ended := strings.Cut(rest, "-----END ")
		data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(strings.ReplaceAll(body, `\n`, "")), ""))
		if ended && err == nil {
			blocks = append(blocks, string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: data})))
		}
	}
	return blocks
}

// blockInPlaceOf returns the old certificate with the same name as a new one, or else the old certificate or key
// at the same position.
func blockInPlaceOf(block string, blocks, oldBlocks []string) string {
	sameType := func(other string) bool { return isCertificate(other) == isCertificate(block) }
	sameName := func(other string) bool {
		a, b := parseCertificate(block), parseCertificate(other)
		return a != nil && b != nil && a.Subject.CommonName == b.Subject.CommonName && a.IsCA == b.IsCA
	}
	for _, alike := range []func(string) bool{sameName, sameType} {
		unlike := func(other string) bool { return !alike(other) }
		at := slices.Index(slices.DeleteFunc(slices.Clone(blocks), unlike), block)
		if old := slices.DeleteFunc(slices.Clone(oldBlocks), unlike); at >= 0 && at < len(old) {
			return old[at]
		}
	}
	return ""
}

// knownCertificates returns a function that lists all certificates of the release as it is.
func (k *keeper) knownCertificates() func() []string {
	return sync.OnceValue(func() []string {
		var blocks []string
		for _, key := range k.old.keys() {
			blocks = append(blocks, pemBlocks(k.old[key])...)
		}
		encoded := regexp.MustCompile(`LS0tLS1CRUdJTi[A-Za-z0-9+/=]+`) // pemStart in base64
		for _, manifest := range k.Manifests {
			blocks = append(blocks, pemBlocks(manifest)...)
			for _, text := range encoded.FindAllString(manifest, -1) {
				decoded, _ := base64.StdEncoding.DecodeString(text)
				blocks = append(blocks, pemBlocks(string(decoded))...)
			}
		}
		return slices.DeleteFunc(blocks, func(block string) bool { return !isCertificate(block) })
	})
}

// parseCertificate returns nil if the text is not a certificate.
func parseCertificate(text string) *x509.Certificate {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil
	}
	cert, _ := x509.ParseCertificate(block.Bytes)
	return cert
}

func isPair(cert, key string) bool {
	_, err := tls.X509KeyPair([]byte(cert), []byte(key))
	return err == nil
}

func isSignedBy(certText, caText string) bool {
	cert, ca := parseCertificate(certText), parseCertificate(caText)
	return cert != nil && ca != nil && ca.CheckSignature(cert.SignatureAlgorithm, cert.RawTBSCertificate, cert.Signature) == nil
}

// request is what a chart asks of a certificate.
type request struct {
	name       string
	ips, hosts []any
	days       int
	isCA       bool
	// ca is empty for a certificate that signs itself, and key unless the chart brings its own.
	ca  result
	key string
}

func requestOf(function string, args []any) request {
	r := request{name: args[0].(string), isCA: strings.HasPrefix(function, "genCA")}
	if strings.HasSuffix(function, "WithKey") {
		r.key = args[len(args)-1].(string)
	}
	if r.isCA {
		r.days = args[1].(int)
		return r
	}
	r.ips, r.hosts, r.days = args[1].([]any), args[2].([]any), args[3].(int)
	if strings.HasPrefix(function, "genSigned") {
		r.ca = resultOf(reflect.ValueOf(args[4]))
	}
	return r
}

// refuses returns the reason why a certificate does not meet the request, or "". It leaves out its key and its CA.
func (r request) refuses(certText string, now time.Time) string {
	cert := parseCertificate(certText)
	if cert == nil || cert.Subject.CommonName != r.name || cert.IsCA != r.isCA {
		return inputsChanged
	}
	ips := make([]net.IP, len(r.ips))
	for i, ip := range r.ips {
		ips[i] = net.ParseIP(fmt.Sprint(ip))
	}
	life := cert.NotAfter.Sub(cert.NotBefore)
	switch {
	case !slices.Equal(setOf(cert.DNSNames), setOf(r.hosts)), !slices.Equal(setOf(cert.IPAddresses), setOf(ips)):
		return inputsChanged
	case (life - time.Duration(r.days)*24*time.Hour).Abs() > time.Hour:
		return inputsChanged
	case cert.NotAfter.Sub(now) < life/3:
		return lastThird
	}
	return ""
}

func setOf[T any](items []T) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
