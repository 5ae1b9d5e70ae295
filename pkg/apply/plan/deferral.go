package plan

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// A dry run sees the cluster as it is now, but the real write sees it after the earlier stages. So a refusal is
// deferred to its own stage when an earlier stage writes something that the refusal depends on.

// refused is a change with the server's refusal of it.
type refused struct {
	*Change
	refusal
	// phrases holds the words of the refusal, and sequences of those words without spaces.
	phrases map[string]bool
}

// dependencies are the ways in which a refusal can depend on an earlier write. Each returns the reason, or "".
var dependencies = []func(r refused, earlier *Change) string{
	onCRD,
	onNamedObject,
	onRole,
	onPolicy,
	onFreedResource,
}

// Deferral says why a refusal of step may no longer apply once the stages before it have run, or "".
func (p *Plan) Deferral(step Step, err error) string {
	r := refused{Change: step.Change, refusal: classify(err)}
	r.phrases = phrasesIn(r.text)
	if p.WaitsForOwnWebhook(err) {
		return "the release's own webhook does not answer yet"
	}
	if r.allocated && slices.ContainsFunc(p.Changes, r.takesPortFrom) {
		return "another Service frees the port"
	}
	for _, stage := range p.Stages {
		if slices.ContainsFunc(stage.Steps, func(s Step) bool { return s.id == step.id && s.Writes() }) {
			break
		}
		for _, earlier := range filter(stage.Steps, Step.Completes) {
			for _, depends := range dependencies {
				if reason := depends(r, earlier.Change); reason != "" {
					return reason
				}
			}
			// Once a hook has run, the plan is made and checked again, and a refusal is then final.
			if step.DryRun && earlier.Phase == PhasePreHooks && !p.journal.Reached(PhasePreHooks) && p.hookMayHelp(r, earlier.Change) {
				return "a hook runs first and may fix the problem"
			}
		}
	}
	// Without a check, the server's caches still need a moment to show a policy what was written before.
	if r.denied && p.request.SkipPreflight {
		return "--skip-preflight"
	}
	return ""
}

func onCRD(r refused, earlier *Change) string {
	if !r.lacksRight && earlier.Action != Delete && earlier.Ref == crdRef(crdName(r.Resource)) {
		return "their CRD is applied first"
	}
	return ""
}

// onNamedObject covers a Namespace, a Pod's ServiceAccount or PriorityClass, and whatever admission looks up. A
// policy may name only the kind that is missing, or only the object.
func onNamedObject(r refused, earlier *Change) string {
	kind := strings.ToLower(earlier.Ref.Kind)
	namesKind := r.phrases[kind] || r.phrases[earlier.Resource.Plural]
	var named bool
	switch {
	case earlier.Action == Delete:
	case r.missing != nil && !r.denied:
		named = r.missing.Name == earlier.Ref.Name && r.missing.Kind == earlier.Resource.Plural
	case r.denied:
		named = namesKind && earlier.Ref.Kind != r.Ref.Kind || r.notFound && earlier.Ref.Name != r.Ref.Name && r.phrases[earlier.Ref.Name]
	case r.notFound:
		named = namesKind && r.phrases[earlier.Ref.Name]
	}
	if named {
		return earlier.Ref.String() + " is written first"
	}
	return ""
}

// phrasesIn finds "service account" as well as "ServiceAccount", and names with dashes and dots.
func phrasesIn(text string) map[string]bool {
	const longest = 4
	text = strings.ToLower(text)
	// What comes before names the refused object and the policy, and not what the policy wants.
	for _, start := range []string{"denied the request", "denied request"} {
		if _, message, found := strings.Cut(text, start); found {
			text = message
		}
	}
	parts := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '.' })
	phrases := map[string]bool{}
	for i, part := range parts {
		for _, piece := range strings.Split(part, ".") {
			phrases[piece] = true
		}
		for end := i + 1; end <= min(i+longest, len(parts)); end++ {
			phrases[strings.Trim(strings.Join(parts[i:end], ""), ".")] = true
		}
	}
	return phrases
}

// onRole covers the server's check that a binding grants nothing beyond the user's own rights, and a hook that
// needs rights which the release itself grants.
func onRole(r refused, earlier *Change) string {
	if earlier.Ref.Group != rbacGroup || earlier.Action == Delete || r.Desired == nil {
		return ""
	}
	role := nested.Get[map[string]any](r.Desired.Object, "roleRef")
	bindsIt := role["kind"] == earlier.Ref.Kind && role["name"] == earlier.Ref.Name
	if bindsIt && (r.notFound || r.escalates) || r.Hook != nil && r.lacksRight {
		return "their role is applied first"
	}
	return ""
}

// policyPhrases are what the refusals of each kind of policy say.
var policyPhrases = map[string][]string{
	"ResourceQuota": {"exceeded quota", "failed quota"},
	"LimitRange":    {"failed quota", "usage per ", "ratio per "},
	"Namespace":     {"violates PodSecurity"},
	"StorageClass":  {"support resize"},
}

func onPolicy(r refused, policy *Change) string {
	admission := policy.Ref.Group == "admissionregistration.k8s.io" && (r.namesWebhookOf(policy) || r.mentions("'"+policy.Ref.Name+"'"))
	// Admission rules select namespaces by their labels.
	selection := policy.Ref == namespaceRef(r.Ref.Namespace) && (r.denied || r.webhookDown) &&
		policy.Action == Update && !maps.Equal(policy.Live.GetLabels(), policy.Predicted.GetLabels())
	phrases := policyPhrases[policy.Ref.Kind]
	if admission || selection || len(phrases) > 0 && r.mentions(phrases...) {
		return policy.Ref.String() + " changes first"
	}
	return ""
}

// onFreedResource covers a port, a host name or quota that a deleted object frees.
func onFreedResource(r refused, earlier *Change) string {
	if r.collides() && earlier.Action == Delete && earlier.Ref.Is(r.Ref.Group, r.Ref.Kind) {
		return earlier.Ref.String() + " is deleted first"
	}
	return ""
}

// takesPortFrom reports whether the refused Service wants a node port that another Service frees in the same stage.
func (r refused) takesPortFrom(other *Change) bool {
	if !isService(other.Ref) || other.Ref == r.Ref || other.Live == nil || other.Desired == nil || !other.Writes() {
		return false
	}
	return slices.ContainsFunc(nodePorts(r.Predicted), func(port int64) bool {
		return slices.Contains(nodePorts(other.Live), port) && !slices.Contains(nodePorts(other.Predicted), port)
	})
}

// hookMayHelp covers a Job or a Pod that deletes an object with an immutable field or a conflicting object,
// upgrades a CRD, repairs a webhook, or creates something that admission looks for.
func (p *Plan) hookMayHelp(r refused, hook *Change) bool {
	if !hook.Ref.RunsOnce() || hook.Desired == nil {
		return false
	}
	// A denial of the object's own content is final, unless the hook may have the rights to change the rules.
	hasOwnAccount := kube.PodSpec(hook.Desired)["serviceAccountName"] != nil
	inTheWay := r.collides() && (!r.denied || r.Action == Delete || hasOwnAccount || len(p.predecessors(r.Change)) > 0)
	return inTheWay || r.immutable || r.notFound || r.webhookDown || r.malformed && isCustom(r.Resource)
}

// WaitsForOwnWebhook reports whether err is that of a webhook which is down, and which this release runs or registers.
func (p *Plan) WaitsForOwnWebhook(err error) bool {
	if !kube.IsWebhookDown(err) {
		return false
	}
	r := classify(err)
	return slices.ContainsFunc(p.Changes, func(c *Change) bool {
		serves := isService(c.Ref) && r.mentions("//"+c.Ref.Name+"."+c.Ref.Namespace+".svc")
		return c.Desired != nil && (serves || r.namesWebhookOf(c))
	})
}

func (r refusal) namesWebhookOf(config *Change) bool {
	return slices.ContainsFunc([]*kube.Object{config.Live, config.Desired}, func(obj *kube.Object) bool {
		return obj != nil && slices.ContainsFunc(nested.Items(obj.Object, "webhooks"), func(webhook map[string]any) bool {
			return r.mentions(`webhook "` + nested.Get[string](webhook, "name") + `"`)
		})
	})
}
