package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// refusal is an error from the API server, sorted by what it is about. The status code and the causes decide
// where the server gives them. Admission plugins give only a text.
type refusal struct {
	text   string
	causes []metav1.StatusCause
	// missing is the object that a 404 names.
	missing *metav1.StatusDetails

	lacksRight  bool // RBAC does not allow the request
	escalates   bool // a binding would grant more than the user has
	unserved    bool // the server does not know the kind
	malformed   bool // the object itself is invalid, whatever else the cluster holds
	immutable   bool
	allocated   bool // another Service has the port or the address
	overQuota   bool
	denied      bool // a webhook or an admission policy said no
	webhookDown bool
	notFound    bool // something that the object refers to does not exist
}

func classify(err error) refusal {
	r := refusal{text: err.Error(), webhookDown: kube.IsWebhookDown(err)}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		if apierrors.IsInvalid(err) {
			r.causes = status.ErrStatus.Details.Causes
		} else if apierrors.IsNotFound(err) && status.ErrStatus.Details.Name != "" {
			r.missing = status.ErrStatus.Details
		}
	}
	if r.webhookDown {
		return r
	}
	// The rest of a denial is a policy author's text, which says nothing about the server's own checks.
	r.denied = r.mentions("denied the request", "denied request")
	r.notFound = r.missing != nil || r.mentions("not found", "was found", "does not exist")
	if r.denied {
		r.immutable = r.mentions("immutable")
		return r
	}
	forbidden := apierrors.IsForbidden(err)
	r.lacksRight = forbidden && r.mentions(`" cannot `)
	r.escalates = forbidden && r.mentions("attempting to grant")
	r.overQuota = forbidden && r.mentions("exceeded quota")
	r.unserved = apierrors.IsNotFound(err) && r.mentions("could not find the requested resource")
	r.allocated = apierrors.IsInvalid(err) && r.mentions("already allocated")
	r.immutable = apierrors.IsInvalid(err) && r.mentions("immutable", "updates to statefulset spec", "cannot change roleRef", "may not change",
		"may not be changed", "cannot be changed", "are forbidden", "can not be less than", "may not add or remove containers")
	r.malformed = r.mentions("cannot be handled as a", "strict decoding error") || !r.allocated && r.hasCause(func(field string) bool { return field != "" })
	return r
}

func (r refusal) mentions(phrases ...string) bool { return words.Mentions(r.text, phrases...) }

func (r refusal) hasCause(field func(string) bool) bool {
	return slices.ContainsFunc(r.causes, func(cause metav1.StatusCause) bool { return field(cause.Field) })
}

// collides reports whether another object, and not the refused object's own content, may be the cause.
func (r refusal) collides() bool { return r.allocated || r.overQuota || r.denied }

// describe formats the server's refusal of an object, one line for each field. The server quotes the values that
// it refuses, up to the whole object; those of a Secret, and long ones, are left out.
func (r refusal) describe(ref kube.Ref) string {
	var lines []string
	for _, cause := range r.causes {
		message := cause.Message
		if r.immutable && cause.Type == metav1.CauseTypeForbidden {
			message, _, _ = strings.Cut(message, "\n") // the rest is a diff of whole specs
		}
		if kind, rest, ok := strings.Cut(message, "value: "); ok {
			if value, detail := cutValue(rest); len(value) > 80 || ref.Is("", kube.Secrets.Kind) || cause.Field == "patch" {
				message = cmp.Or(detail, kind+"value")
			}
		}
		if cause.Field != "" && cause.Field != "patch" {
			message = cause.Field + ": " + message
		}
		if !slices.Contains(lines, message) {
			lines = append(lines, message)
		}
	}
	if len(lines) == 0 {
		return inYAMLTerms(r.text)
	}
	return strings.Join(lines, "\n")
}

var wrongType = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`cannot unmarshal (\w+).* into Go struct field \w*\.(\S+) of type (\S+)$`)
})

// inYAMLTerms rewords the server's complaint about a field's type, which uses Go's type names.
func inYAMLTerms(message string) string {
	match := wrongType().FindStringSubmatch(message)
	if match == nil {
		return message
	}
	given, path, goType := match[1], match[2], match[3]
	wanted := "a map"
	switch {
	case goType == "string":
		wanted = "a string; quote it"
	case goType == "bool":
		wanted = "true or false"
	case strings.HasPrefix(goType, "int"):
		wanted = "a whole number"
	case strings.HasPrefix(goType, "[]"):
		wanted = "a list"
	case given != "array" && given != "string":
		wanted = "of type " + goType // a named type, which may be a string
	}
	return fmt.Sprintf("%s: is %s, and must be %s", path, cmp.Or(map[string]string{"array": "a list", "object": "a map"}[given], "a "+given), wanted)
}

// cutValue splits `VALUE: DETAIL`. Servers print the value as JSON or, before Kubernetes 1.34, in Go syntax.
func cutValue(text string) (value, detail string) {
	end := strings.LastIndex(text, "}: ") + 1
	if quoted, err := strconv.QuotedPrefix(text); err == nil {
		end = len(quoted)
	} else if decoder := json.NewDecoder(strings.NewReader(text)); decoder.Decode(new(json.RawMessage)) == nil {
		end = int(decoder.InputOffset())
	}
	return text[:end], strings.TrimPrefix(text[end:], ": ")
}
