package release

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
	"example.com/kubectl-release/pkg/redact"
)

// Fingerprint identifies what a deploy would do, and is safe to publish. Its digests are HMACs whose key is the UID
// of an object in the cluster, so whoever cannot read that object cannot test a guess at a secret against them.
type Fingerprint struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
	// After is the release's latest revision when the plan was made, or 0.
	After int `json:"afterRevision"`
	// KeyFrom names the object whose UID is the key. Salt keeps the digests of two plans from being compared.
	KeyFrom string `json:"keyFrom"`
	Salt    string `json:"salt"`
	// Cluster is a digest of nothing but the key.
	Cluster string `json:"cluster"`
	Facts   []Fact `json:"facts"`
	// Shown is the caller's checksum of what the reviewer saw, and Seal a digest of all the other fields.
	Shown string `json:"shown"`
	Seal  string `json:"seal"`

	key       string
	checksums []string
}

// Fact is one thing that a deploy would do.
type Fact struct {
	About  string `json:"about"`
	Digest string `json:"digest"`
}

// ErrNotAsApproved is the cause of a deploy that stops because it would not do what Spec.Approved says.
var ErrNotAsApproved = errors.New("this is not the plan that was saved")

// Confidential returns the texts that must not be published beside the fingerprint: its key, and the checksums that
// the chart has computed, which may be those of secrets.
func (f *Fingerprint) Confidential() (key string, checksums []string) { return f.key, f.checksums }

// Sealed returns the fingerprint for saving, tied to a checksum of what was shown. Each About goes through mask.
func (f *Fingerprint) Sealed(shown string, mask func(string) string) *Fingerprint {
	sealed := *f
	sealed.Shown, sealed.Facts = shown, slices.Clone(f.Facts)
	for i := range sealed.Facts {
		sealed.Facts[i].About = mask(sealed.Facts[i].About)
	}
	sealed.Seal = f.sealOf(sealed)
	return &sealed
}

func (f *Fingerprint) sealOf(saved Fingerprint) string {
	saved.Seal = ""
	return f.digest("seal", saved)
}

func (f *Fingerprint) digest(values ...any) string {
	const length = 16
	mac := hmac.New(sha256.New, []byte(f.key+f.Salt))
	_ = json.NewEncoder(mac).Encode(values) // they are decoded JSON, or plain structs
	return hex.EncodeToString(mac.Sum(nil)[:length])
}

const keyFromRecord = "the latest revision's record"

// keySource is an object whose UID can be a key. It exists for as long as a plan is useful.
type keySource struct {
	resource        kube.Resource
	namespace, name string
}

func (s keySource) String() string {
	return strings.TrimPrefix(s.namespace+"/"+s.resource.Kind+"/"+s.name, "/")
}

// keySources serve a first install, which has no record. Those that the fewest people can read come first.
func (r *Release) keySources() []keySource {
	accounts := kube.Resource{Version: "v1", Kind: "ServiceAccount", Plural: "serviceaccounts", Namespaced: true}
	return []keySource{
		{accounts, r.namespace, "default"},
		{kube.ConfigMaps, r.namespace, "kube-root-ca.crt"},
		{kube.Namespaces, "", r.namespace},
		{kube.Namespaces, "", "default"},
	}
}

// newFingerprint returns one with a key and no facts. With approved, it takes the same key.
func (r *Release) newFingerprint(ctx context.Context, s *snapshot, approved *Fingerprint) (*Fingerprint, error) {
	f := &Fingerprint{Name: r.name, Namespace: r.namespace, After: s.history.NextVersion() - 1, Salt: rand.Text()}
	if approved != nil {
		f.KeyFrom, f.Salt = approved.KeyFrom, approved.Salt
	}
	if latest := s.history.Latest(); latest != nil && cmp.Or(f.KeyFrom, keyFromRecord) == keyFromRecord {
		f.KeyFrom, f.key = keyFromRecord, latest.UID()
	}
	for _, source := range r.keySources() {
		if f.key != "" || f.KeyFrom != "" && f.KeyFrom != source.String() {
			continue
		}
		obj, err := r.client.GetMetadata(ctx, source.resource, source.namespace, source.name)
		switch {
		case err == nil:
			f.KeyFrom, f.key = source.String(), string(obj.GetUID())
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err) && approved == nil:
		default:
			return nil, fmt.Errorf("read %s, whose UID is the key of a saved plan: %w", source, err)
		}
	}
	if f.key == "" && approved == nil {
		return nil, fmt.Errorf("a saved plan needs a key from the cluster\nAsk for permission to get one of: %s", words.Some(r.keySources()))
	}
	f.Cluster = f.digest("cluster")
	return f, nil
}

// differences says how f differs from an approved fingerprint, whose key and salt it has.
func (f *Fingerprint) differences(approved *Fingerprint) []string {
	switch {
	case f.Name != approved.Name || f.Namespace != approved.Namespace:
		return []string{fmt.Sprintf("it was saved for %s in namespace %s", approved.Name, approved.Namespace)}
	case f.After != approved.After:
		return []string{fmt.Sprintf("the latest revision was %d, and is now %d", approved.After, f.After)}
	case f.key == "" || f.Cluster != approved.Cluster:
		return []string{"it was saved for another cluster, or " + approved.KeyFrom + " has been recreated since then"}
	case f.sealOf(*approved) != approved.Seal:
		return []string{"the file has been edited"}
	}
	savedDigests, savedAbout := indexFacts(approved.Facts)
	digests, about := indexFacts(f.Facts)
	var lines []string
	for _, fact := range f.Facts {
		switch {
		case savedDigests[fact.Digest]:
		case savedAbout[fact.About]:
			lines = append(lines, "~ "+fact.About+": differs from the saved plan")
		default:
			lines = append(lines, "+ "+fact.About+": not in the saved plan")
		}
	}
	for _, fact := range approved.Facts {
		if !digests[fact.Digest] && !about[fact.About] {
			lines = append(lines, "- "+fact.About+": only in the saved plan")
		}
	}
	if len(lines) == 0 && len(f.Facts) != len(approved.Facts) {
		return []string{"it has a different number of objects or hooks"}
	}
	return lines
}

func indexFacts(facts []Fact) (digests, about map[string]bool) {
	digests, about = map[string]bool{}, map[string]bool{}
	for _, fact := range facts {
		digests[fact.Digest], about[fact.About] = true, true
	}
	return digests, about
}

// checkApproved stops an operation whose first plan is not the approved one.
func (op *operation) checkApproved() error {
	if op.approved == nil {
		return nil
	}
	differences := op.plan.Fingerprint.differences(op.approved)
	if len(differences) == 0 {
		return nil
	}
	const shown = 50
	return &NotApprovedError{Plan: op.plan, Differences: redact.Strings(op.Secrets, words.Shorten(differences, shown))}
}

// NotApprovedError says that a deploy has written nothing, since it would not do what Spec.Approved says.
type NotApprovedError struct {
	// Plan is what it would do now.
	Plan        *Plan
	Differences []string
}

func (e *NotApprovedError) Error() string {
	return fmt.Sprintf("%v; nothing was changed:\n  %s", ErrNotAsApproved, strings.Join(e.Differences, "\n  "))
}

func (e *NotApprovedError) Unwrap() error { return ErrNotAsApproved }
