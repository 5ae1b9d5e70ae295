package generated

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// The reasons for a new value. Each ends the sentence "Secret/NAME: KEY changes, because".
const (
	askedFor      = "of --regenerate"
	setByUser     = "the values or the chart now set what was generated"
	inputsChanged = "its inputs changed"
	lastThird     = "the certificate is in the last third of its validity period"
	issuerChanged = "the certificate's CA is new"
	keyMissing    = "the certificate's private key is missing, or does not match it"
	cannotSign    = "a certificate must be signed again, and the earlier CA's key was not stored"
	nowShared     = "the chart gives it the same generated value as another key"
	notFound      = "its current value does not contain the part that the chart generates"
)

// needsReplay reports whether the first render's result for this call must not be deployed.
func (c *call) needsReplay() bool {
	return c.out.old != "" || c.original != nil || c.hasPlaceholder && (c.used || c.kind == salted)
}

// replay handles a call of the second render.
func (k *keeper) replay(in invocation) (res result, err error) {
	c := k.byID[in.callID]
	switch {
	case c == nil:
		return in.run()
	case c.kept || c.original != nil:
		res, err = k.choose(cmp.Or(c.original, c), in)
	case c.kind == random, c.hasPlaceholder && !c.used && c.kind != salted:
		res = c.final // so that the templates take the same branches as before
	default:
		res, err = k.generate(c, in)
	}
	c.args, c.final = in.args, res
	return res, err
}

func digest(args []any) string {
	return sha256Hex(fmt.Sprintf("%q", args))
}

// choose returns the earlier result of a call if that still fits, and else a new one. It chooses only once.
func (k *keeper) choose(c *call, in invocation) (res result, err error) {
	inputs := digest(in.args)
	if c.kind == random {
		inputs = ""
	}
	if res, chosen := c.results[inputs]; chosen {
		return res, nil
	}
	why := ""
	switch {
	case c.renew:
		why = askedFor
	case c.out.old != "" && c.usable():
		res, why = k.earlierResult(c, in)
	}
	if res.text == "" || why != "" {
		if res, err = k.generate(c, in); err != nil {
			return result{}, err
		}
	}
	if res.text != c.out.old {
		c.why = cmp.Or(c.why, why)
	}
	c.results[inputs] = res
	return res, nil
}

// earlierResult returns what the call gave before, and a reason if that does not fit its arguments now.
func (k *keeper) earlierResult(c *call, in invocation) (_ result, why string) {
	old := c.out.old
	var fits bool
	switch {
	case c.kind == certificate:
		return k.earlierCertificate(c, in)
	case c.isPassword():
		fits = true
	case c.kind == privateKey:
		prefix := map[any]string{"": "RSA ", "rsa": "RSA ", "dsa": "DSA ", "ecdsa": "EC "}[in.args[0]]
		fits = strings.HasPrefix(old, pemStart+prefix+"PRIVATE KEY")
	case c.note != nil:
		fits = c.note.Inputs == digest(in.args)
	case slices.ContainsFunc(c.sources, (*value).isLost):
		fits = true
	case c.function == "bcrypt":
		// The cost comes from the cluster, and a high one would take hours to check.
		cost, err := bcrypt.Cost([]byte(old))
		fits = err == nil && cost <= 14 && bcrypt.CompareHashAndPassword([]byte(old), []byte(in.args[0].(string))) == nil
	case c.function == "encryptAES":
		fits = decrypts(in, old)
	}
	if !fits {
		return result{}, inputsChanged
	}
	return result{text: old}, ""
}

func decrypts(in invocation, encrypted string) (ok bool) {
	defer func() { _ = recover() }() // sprig panics on a wrong password
	plain, err := in.call("decryptAES", in.args[0], encrypted)
	return err == nil && plain.text == in.args[1]
}

func (k *keeper) earlierCertificate(c *call, in invocation) (_ result, why string) {
	old, asked := result{text: c.out.old}, requestOf(c.function, in.args)
	if why := cmp.Or(c.why, asked.refuses(old.text, k.Now)); why != "" {
		return result{}, why
	}
	// Nobody can check a certificate against a CA that no object shows.
	ca := c.issuer()
	if hidden := ca != nil && !ca.out.exposed; asked.ca.text != "" && !hidden && !isSignedBy(old.text, asked.ca.text) {
		return result{}, issuerChanged
	}
	switch {
	case c.key == nil && isPair(old.text, asked.key):
		rewritten, _ := in.call("genCAWithKey", "", 1, asked.key) // sprig returns the key in its own encoding
		old.key = rewritten.key
	case c.key == nil:
		return result{}, inputsChanged
	case isPair(old.text, c.key.old):
		old.key = c.key.old
	case c.key.exposed:
		return result{}, keyMissing
	default:
		old.key = c.key.text // no object shows it, so it is needed only when there is something to sign
	}
	return old, ""
}

// hasNoKey reports whether a call's result is an earlier certificate whose private key is gone.
func (c *call) hasNoKey(res result) bool {
	return c.key != nil && res.text == c.out.old && res.key == c.key.text
}

// generate runs the real function. If that needs the key of a CA that has none, the CA is replaced, and the
// chart must be rendered again.
func (k *keeper) generate(c *call, in invocation) (result, error) {
	if ca := c.issuer(); ca != nil {
		ca = cmp.Or(ca.original, ca)
		if ca.hasNoKey(requestOf(c.function, in.args).ca) {
			ca.why, k.newCA = cannotSign, true
			clear(ca.results)
			return c.final, nil
		}
	}
	return in.run()
}
