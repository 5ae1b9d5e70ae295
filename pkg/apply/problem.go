package apply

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

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// Error lists the objects that cannot be, or could not be, changed. Each has its Problem set.
type Error struct {
	Changes []*Change
}

func (e *Error) Error() string {
	const shown = 50
	var text strings.Builder
	for i, c := range e.Changes[:min(len(e.Changes), shown)] {
		if i > 0 {
			text.WriteString("\n")
		}
		text.WriteString("  " + c.Ref.String())
		if c.Source != "" {
			text.WriteString(" (" + c.Source + ")")
		}
		text.WriteString(": " + strings.ReplaceAll(c.Problem, "\n", "\n      "))
	}
	if more := len(e.Changes) - shown; more > 0 {
		fmt.Fprintf(&text, "\n  and %d more", more)
	}
	return text.String()
}

// Unwrap returns the server's errors.
func (e *Error) Unwrap() []error {
	var causes []error
	for _, c := range e.Changes {
		if c.cause != nil {
			causes = append(causes, c.cause)
		}
	}
	return causes
}

// Err returns an *Error if any change has a problem.
func (p *Plan) Err() error {
	if failed := slices.DeleteFunc(slices.Concat(p.Changes, p.hooks), func(c *Change) bool { return c.Problem == "" }); len(failed) > 0 {
		return &Error{Changes: failed}
	}
	return nil
}

// SkipProblems turns each change that has a problem into a Keep, so that the rest of the plan can run.
func (p *Plan) SkipProblems() {
	for _, c := range p.Changes {
		if c.Problem != "" {
			c.Lasting = c.Problem
			c.keep(c.Problem)
		}
	}
}

// fail records the server's refusal of a change, in words that are safe to publish.
func (p *Plan) fail(c *Change, err error) {
	c.Problem = p.Redact(Describe(c.Ref, err))
	// Only the kind of the error is passed on: its text may hold a Secret's values.
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		c.cause = &apierrors.StatusError{ErrStatus: metav1.Status{Code: status.ErrStatus.Code, Reason: status.ErrStatus.Reason, Message: c.Problem}}
	}
	if c.Action == Update && isImmutable(err) {
		c.Problem += "\n" + immutableWayOut(c, err)
	}
	if isUnserved(err) || isMalformed(err) {
		heldBack := func(crd *Change) bool {
			return crd.Action == Keep && crd.Desired != nil && isCRD(crd.Ref) && crd.Ref.Name == crdName(c.Resource)
		}
		for _, crd := range p.Filter(heldBack) {
			c.Problem += "\nIts CRD is left as it is: " + crd.Reason
		}
	}
	if c.Action == Create && isCollision(err) {
		for _, old := range p.predecessors(c) {
			c.Problem += fmt.Sprintf("\nIt may collide with %s, which is deleted only after success; --recreate %s deletes that first.", old.Ref, old.Ref)
		}
	}
}

// Describe words the server's refusal of an object, one line for each field. The server quotes the values that
// it refuses, up to the whole object; those of a Secret, and long ones, are left out.
func Describe(ref kube.Ref, err error) string {
	var lines []string
	for _, cause := range causesOf(err) {
		message := cause.Message
		if isImmutable(err) && cause.Type == metav1.CauseTypeForbidden {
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
		return inYAMLTerms(err.Error())
	}
	return strings.Join(lines, "\n")
}

var wrongType = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`cannot unmarshal (\w+).* into Go struct field \w*\.(\S+) of type (\S+)$`)
})

// inYAMLTerms rewords the server's complaint about a field's type, which speaks of Go.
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

func causesOf(err error) []metav1.StatusCause {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil && apierrors.IsInvalid(err) {
		return status.ErrStatus.Details.Causes
	}
	return nil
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

func mentions(err error, phrases ...string) bool {
	text := strings.ToLower(err.Error())
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, strings.ToLower(phrase)) })
}

func isImmutable(err error) bool {
	return mentions(err, "immutable", "updates to statefulset spec", "cannot change roleRef", "may not change", "may not be changed",
		"cannot be changed", "are forbidden", "can not be less than", "may not add or remove containers")
}

// isCollision reports whether another object, and not the refused one's own shape, may be the cause.
func isCollision(err error) bool {
	return mentions(err, "already allocated", "exceeded quota") || isDenial(err)
}

// isDenial reports whether a webhook or an admission policy said no.
func isDenial(err error) bool { return mentions(err, "denied the request", "denied request") }

// predecessors returns the objects of c's kind that the plan deletes: its old selves, if it was renamed.
func (p *Plan) predecessors(c *Change) []*Change {
	old := p.Filter(func(old *Change) bool { return old.Action == Delete && old.Ref.Is(c.Ref.Group, c.Ref.Kind) })
	return old[:min(len(old), 3)]
}

func immutableWayOut(c *Change, err error) string {
	wayOut := fmt.Sprintf("--recreate %s deletes it and makes it again.", c.Ref)
	switch {
	case HoldsData(c.Ref):
		wayOut = fmt.Sprintf("Keep the live value in the chart. --recreate %s --delete-data would make it anew, without its data.", c.Ref)
	case isStatefulSet(c.Ref):
		wayOut = fmt.Sprintf("--recreate %s makes it again, and keeps its pods and claims.", c.Ref)
	}
	if !slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool { return cause.Field == "spec" }) {
		return wayOut
	}
	// Of a StatefulSet, a Pod or a claim, the server names the fields that may change, and not the one that did.
	var paths []string
	for _, f := range c.Fields {
		name, inSpec := strings.CutPrefix(f.Path, "spec.")
		name = name[:strings.IndexAny(name+".", ".[")]
		if inSpec && f.Action != merge.Keep && !mentions(err, "'"+name+"'") && name != "template" && name != "replicas" {
			paths = append(paths, f.Path)
		}
	}
	if len(paths) == 0 {
		return wayOut
	}
	return fmt.Sprintf("The change is to %s. %s", strings.Join(paths, ", "), wayOut)
}
