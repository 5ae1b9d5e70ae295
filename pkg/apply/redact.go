package apply

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// Redact masks in text the values of the Secrets that the plan knows, plain or in base64.
func (p *Plan) Redact(text string) string {
	if text == "" {
		return ""
	}
	return p.redactor().Replace(text)
}

// redactor masks the values of every version of every Secret. It passes over those that hide nothing, because
// masking each "1", or a user name that is also the release's, would only make text unreadable.
func (o *Observation) redactor() *strings.Replacer {
	const shortest, shortestLine = 4, 16
	var values []string
	public := []string{o.request.Public, o.request.Owner.Name, o.request.Owner.Namespace}
	for _, obj := range o.objects() {
		if obj == nil {
			continue
		}
		if public = append(public, obj.GetName()); obj.GetKind() == kube.Secrets.Kind {
			for _, value := range merge.SecretValues(obj.Object) {
				values = append(values, value, strings.TrimSpace(value)) // a program may drop the newline of a file
				// The tail of a log may begin in the middle of a key, and a logger may put a prefix on each line.
				for line := range strings.Lines(value) {
					if line = strings.TrimSpace(line); len(line) >= shortestLine {
						values = append(values, line)
					}
				}
			}
		}
	}
	known := strings.Join(public, "\x00")
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(cmp.Compare(len(b), len(a)), cmp.Compare(a, b)) })
	var pairs []string
	for _, value := range slices.Compact(values) {
		if len(value) >= shortest && !strings.Contains(known, value) {
			quoted := strconv.Quote(value)
			pairs = append(pairs, value, "***", quoted[1:len(quoted)-1], "***")
		}
	}
	return strings.NewReplacer(pairs...)
}

// objects returns every known version of every object; some are nil.
func (o *Observation) objects() []*kube.Object {
	objects := slices.Collect(maps.Values(o.live))
	for _, m := range slices.Concat(o.request.Desired, o.request.Earlier, o.request.Hooks) {
		objects = append(objects, m.Object)
	}
	for _, p := range o.past {
		objects = append(objects, p.Object)
	}
	return objects
}
