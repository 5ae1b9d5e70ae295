package rollout

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/client-go/util/jsonpath"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// The annotations by which a chart says when an object is ready, as Helm's HIP-0025 defines them.
const (
	successAnnotation = "helm.sh/readiness-success"
	failureAnnotation = "helm.sh/readiness-failure"
)

// CheckReadinessAnnotations returns an error if an object's helm.sh/readiness-success or helm.sh/readiness-failure
// is malformed, and a warning if it has only one of them, which is then not used.
func CheckReadinessAnnotations(obj *kube.Object) (warning string, err error) {
	var lacking []string
	for _, key := range []string{successAnnotation, failureAnnotation} {
		text, present := nested.Get[map[string]any](obj.Object, "metadata", "annotations")[key].(string)
		if !present {
			lacking = append(lacking, key)
			continue
		}
		list, err := parseExpressions(text)
		if err == nil && len(list) == 0 && key == successAnnotation {
			err = errors.New("the list is empty, so the object could never be ready")
		}
		if err != nil {
			return "", fmt.Errorf(`annotation %s: %w; write a JSON list such as '["{.phase} == Ready", "{.succeeded} >= 1"]'`, key, err)
		}
	}
	if len(lacking) == 1 {
		return fmt.Sprintf("it does not have the annotation %s, so its other readiness annotation is not used; both are needed", lacking[0]), nil
	}
	return "", nil
}

func hasReadinessAnnotation(obj *kube.Object) bool {
	return kube.Annotation(obj, successAnnotation) != "" || kube.Annotation(obj, failureAnnotation) != ""
}

// readAnnotated judges an object by its annotations, if it has both and they are well formed.
func readAnnotated(obj *kube.Object) (r reading, annotated bool) {
	if !hasReadinessAnnotation(obj) {
		return reading{}, false
	}
	success, successErr := parseExpressions(kube.Annotation(obj, successAnnotation))
	failure, failureErr := parseExpressions(kube.Annotation(obj, failureAnnotation))
	if successErr != nil || failureErr != nil || len(success) == 0 {
		return reading{}, false
	}
	status := parseCustomStatus(obj)
	if r, stale := outOfDate(obj, status.observedGeneration()); stale {
		return r, true
	}
	holds := func(x expression) bool { return x.holds(status.fields) }
	if i := slices.IndexFunc(failure, holds); i >= 0 {
		return reading{state: Failed, message: sentence("It meets its failure condition", failure[i].text)}, true
	}
	if slices.ContainsFunc(success, holds) {
		return reading{state: Ready, message: "Ready."}, true
	}
	texts := make([]string, len(success))
	for i, x := range success {
		texts[i] = x.text
	}
	return reading{state: Waiting, message: sentence("Waiting until " + strings.Join(texts, " or "))}, true
}

// expression is "{JSONPATH} OPERATOR VALUE", with a path that starts at an object's status.
type expression struct {
	text     string
	path     *jsonpath.JSONPath
	operator string
	value    string
}

func parseExpressions(annotation string) ([]expression, error) {
	const mostBytes = 16 << 10
	if len(annotation) > mostBytes {
		return nil, errors.New("it is longer than 16 KiB")
	}
	var texts []string
	if err := json.Unmarshal([]byte(annotation), &texts); err != nil {
		return nil, fmt.Errorf("it is not a JSON list of strings: %w", err)
	}
	list := make([]expression, len(texts))
	for i, text := range texts {
		x, err := parseExpression(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%q: %w", text, err)
		}
		list[i] = x
	}
	return list, nil
}

func parseExpression(text string) (expression, error) {
	path, rest, closed := strings.Cut(text, "}")
	path, opened := strings.CutPrefix(path, "{")
	path = strings.TrimSpace(path)
	if !opened || !closed || !strings.HasPrefix(path, ".") && !strings.HasPrefix(path, "[") {
		return expression{}, errors.New("it must begin with a path in braces, such as {.phase}")
	}
	if inner, absolute := strings.CutPrefix(path, ".status."); absolute {
		path = "." + inner
	}
	x := expression{text: text, path: jsonpath.New("").AllowMissingKeys(true)}
	if err := x.path.Parse("{" + path + "}"); err != nil {
		return expression{}, err
	}
	rest = strings.TrimSpace(rest)
	value := strings.TrimLeft(rest, "=!<>")
	x.operator, x.value = strings.TrimSuffix(rest, value), strings.TrimSpace(value)
	if !slices.Contains([]string{"==", "!=", "<", "<=", ">", ">="}, x.operator) {
		return expression{}, errors.New("the path must be followed by one of ==, !=, <, <=, > and >=")
	}
	if x.value == "" {
		return expression{}, errors.New("a value must follow the operator")
	}
	if _, err := strconv.ParseFloat(x.value, 64); err != nil && strings.ContainsAny(x.operator, "<>") {
		return expression{}, fmt.Errorf("%s compares numbers only", x.operator)
	}
	if quote := x.value[:1]; quote == `"` || quote == "'" {
		inner, ends := strings.CutSuffix(x.value[1:], quote)
		if !ends || strings.Contains(inner, quote) {
			return expression{}, errors.New("the value must be one string, with a quote at each end")
		}
		x.value = inner
	} else if words := []string{"&&", "||", "{"}; slices.ContainsFunc(words, func(word string) bool { return strings.Contains(x.value, word) }) {
		return expression{}, errors.New("an expression must be one comparison with a fixed value")
	}
	return x, nil
}

// holds reports whether any value at the path satisfies the comparison. A missing field satisfies none.
func (x expression) holds(status map[string]any) bool {
	results, _ := x.path.FindResults(status) // a path that does not match this status gives no values
	for _, found := range slices.Concat(results...) {
		if found.IsValid() && found.Interface() != nil && x.accepts(fmt.Sprint(found.Interface())) {
			return true
		}
	}
	return false
}

func (x expression) accepts(actual string) bool {
	a, actualErr := strconv.ParseFloat(actual, 64)
	b, valueErr := strconv.ParseFloat(x.value, 64)
	if actualErr != nil || valueErr != nil {
		return x.operator == "==" && actual == x.value || x.operator == "!=" && actual != x.value
	}
	switch cmp.Compare(a, b) {
	case -1:
		return x.operator == "<" || x.operator == "<=" || x.operator == "!="
	case 1:
		return x.operator == ">" || x.operator == ">=" || x.operator == "!="
	}
	return x.operator == "==" || x.operator == "<=" || x.operator == ">="
}
