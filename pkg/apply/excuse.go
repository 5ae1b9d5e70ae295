package apply

import (
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/apply/merge"
	"example.com/kubectl-release/pkg/kube"
)

// A dry run meets the cluster as it is, while the real write meets it after the steps before it. Each excuse
// knows one way in which those steps can lift a refusal, and returns the reason, or "" if it does not apply.
var excuses = []func(*Plan, *Change, error) string{
	needsCRD,
	needsEarlierObject,
	needsRole,
	needsOwnWebhook,
	needsChangedPolicy,
	needsFreedPlace,
	needsHookJob,
}

func (p *Plan) excuse(c *Change, err error) string {
	for _, excuse := range excuses {
		if reason := excuse(p, c, err); reason != "" {
			return reason
		}
	}
	return ""
}

func needsCRD(p *Plan, c *Change, err error) string {
	if !lacksRight(err) && p.writes(kube.Ref{Group: kube.CRDs.Group, Kind: kube.CRDs.Kind, Name: crdName(c.Resource)}) {
		return "their CRD is applied first"
	}
	return ""
}

// needsEarlierObject covers a Namespace, a Pod's ServiceAccount or PriorityClass, and whatever a webhook looks up.
func needsEarlierObject(p *Plan, c *Change, err error) string {
	if !isMissing(err) {
		return ""
	}
	text := squeeze(err.Error())
	for _, ref := range p.made {
		if ref != c.Ref && strings.Contains(text, squeeze(ref.Name)) && strings.Contains(text, squeeze(ref.Kind)) {
			return ref.String() + " is made first"
		}
	}
	return ""
}

// needsRole covers the server's check that a binding grants nothing beyond the user's own rights.
func needsRole(p *Plan, c *Change, err error) string {
	if !isBinding(c.Ref) || c.Desired == nil || !apierrors.IsNotFound(err) && !mentions(err, "attempting to grant") {
		return ""
	}
	role := kube.Ref{Group: c.Ref.Group, Kind: nested.Get[string](c.Desired.Object, "roleRef", "kind"), Name: nested.Get[string](c.Desired.Object, "roleRef", "name")}
	if role.Kind == "Role" {
		role.Namespace = c.Ref.Namespace
	}
	if p.writes(role) {
		return "their role is applied first"
	}
	return ""
}

func needsOwnWebhook(p *Plan, _ *Change, err error) string {
	if p.ownsWebhook(err) {
		return "the release's own webhook does not answer yet"
	}
	return ""
}

// ownsWebhook reports whether err is that of a webhook which is down, and which this release runs or registers.
func (p *Plan) ownsWebhook(err error) bool {
	return kube.IsWebhookDown(err) && p.has(func(c *Change) bool {
		isService := c.Ref.Is("", "Service") && mentions(err, "//"+c.Ref.Name+"."+c.Ref.Namespace+".svc")
		return c.Desired != nil && (isService || namesWebhookOf(c, err))
	})
}

func namesWebhookOf(config *Change, err error) bool {
	return slices.ContainsFunc([]*kube.Object{config.Live, config.Desired}, func(obj *kube.Object) bool {
		return obj != nil && slices.ContainsFunc(nested.Items(obj.Object, "webhooks"), func(webhook map[string]any) bool {
			return mentions(err, `webhook "`+nested.Get[string](webhook, "name")+`"`)
		})
	})
}

// policyWords are what the refusals of each kind of policy say.
var policyWords = map[string][]string{
	"ResourceQuota": {"exceeded quota", "failed quota"},
	"LimitRange":    {"failed quota", "usage per ", "ratio per "},
	"Namespace":     {"violates PodSecurity"},
	"StorageClass":  {"support resize"},
}

func needsChangedPolicy(p *Plan, c *Change, err error) string {
	var hooks []*Change
	for _, m := range p.request.Earlier {
		hooks = append(hooks, &Change{Ref: kube.RefOf(m.Object), Action: Create, Desired: m.Object})
	}
	for _, policy := range slices.Concat(hooks, p.Changes) {
		if policy == c {
			break // the rest comes too late
		}
		admission := policy.Ref.Group == "admissionregistration.k8s.io" && (namesWebhookOf(policy, err) || mentions(err, "'"+policy.Ref.Name+"'"))
		// Admission rules select namespaces by their labels.
		selection := isNamespace(policy.Ref) && policy.Ref.Name == c.Ref.Namespace && (isDenial(err) || kube.IsWebhookDown(err)) &&
			policy.Action == Update && !maps.Equal(policy.Live.GetLabels(), policy.Predicted.GetLabels())
		if policy.Writes() && (admission || selection || mentions(err, policyWords[policy.Ref.Kind]...)) {
			return policy.Ref.String() + " changes first"
		}
	}
	return ""
}

// needsFreedPlace covers a port, a host name or quota that another object gives up.
func needsFreedPlace(p *Plan, c *Change, err error) string {
	if !isCollision(err) {
		return ""
	}
	for _, other := range p.Changes {
		freesPort := (other.Action == Update || other.Action == Recreate) && mentions(err, "already allocated")
		if other != c && other.Ref.Is(c.Ref.Group, c.Ref.Kind) && (other.deleteFirst && other.Action == Delete || freesPort) {
			return other.Ref.String() + " makes room first"
		}
	}
	return ""
}

// needsHookJob covers a pre- hook that deletes an object with an immutable field or one that is in the way, upgrades
// a CRD, mends a webhook, or makes something that admission looks for. Such changes are judged again once it has run.
func needsHookJob(p *Plan, c *Change, err error) string {
	hooks := p.request.earlierCode()
	needsSchema := isMalformed(err) && !merge.IsBuiltIn(c.Resource.GVK())
	// A denial of what the object itself holds stands, unless the hook may have the rights to change the rules.
	inTheWay := isCollision(err) && (!isDenial(err) || c.Action == Delete || len(p.predecessors(c)) > 0 || slices.ContainsFunc(hooks, hasOwnAccount))
	if len(hooks) > 0 && (isImmutable(err) || needsSchema || isMissing(err) || inTheWay || kube.IsWebhookDown(err)) {
		return "a hook runs first and may clear the way"
	}
	return ""
}

func hasOwnAccount(hook Manifest) bool {
	spec := nested.Get[map[string]any](hook.Object.Object, "spec")
	return spec["serviceAccountName"] != nil || nested.Get[any](spec, "template", "spec", "serviceAccountName") != nil
}

func (p *Plan) listMade() []kube.Ref {
	var refs []kube.Ref
	for _, m := range p.request.Earlier {
		refs = append(refs, kube.RefOf(m.Object))
	}
	for _, c := range p.Changes {
		if c.Action == Create {
			refs = append(refs, c.Ref)
		}
	}
	return refs
}

// writes reports whether the plan or a step before it creates or changes an object.
func (p *Plan) writes(ref kube.Ref) bool {
	return p.has(func(c *Change) bool { return c.Ref == ref && c.Writes() && c.Action != Delete }) ||
		slices.ContainsFunc(p.request.Earlier, func(m Manifest) bool {
			return m.Object.GetKind() == ref.Kind && m.Object.GetName() == ref.Name
		})
}

// grantsRights reports whether the plan or a hook writes a role or a binding, which may be the user's own.
func (p *Plan) grantsRights() bool {
	return slices.ContainsFunc(slices.Concat(p.Changes, p.hooks), func(c *Change) bool {
		return c.Ref.Group == "rbac.authorization.k8s.io" && c.Writes()
	})
}

func isBinding(ref kube.Ref) bool {
	return ref.Group == "rbac.authorization.k8s.io" && strings.HasSuffix(ref.Kind, "Binding")
}

func lacksRight(err error) bool { return apierrors.IsForbidden(err) && mentions(err, `" cannot `) }

func isMissing(err error) bool {
	return !kube.IsWebhookDown(err) && mentions(err, "not found", "was found", "does not exist")
}

// isUnserved reports whether the server does not know the object's kind.
func isUnserved(err error) bool {
	return apierrors.IsNotFound(err) && mentions(err, "could not find the requested resource")
}

// isMalformed reports whether the object's own shape was refused, whatever else the cluster holds.
func isMalformed(err error) bool {
	return mentions(err, "cannot be handled as a", "strict decoding error") ||
		slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool { return cause.Field != "" }) && !isCollision(err)
}

// squeeze makes "service account" and "ServiceAccount" the same.
func squeeze(text string) string { return strings.ToLower(strings.ReplaceAll(text, " ", "")) }
