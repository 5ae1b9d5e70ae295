package rollout

import (
	"cmp"
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

// Report judges an object by its own status, with no request. A custom resource with no status, or with one that
// we cannot read, is Held, since nothing tells whether that will ever change.
func Report(obj *kube.Object) Progress {
	p := Progress{Ref: kube.RefOf(obj)}
	if IsWorkload(p.Ref) {
		w := parseWorkload(obj)
		c := countStatus(w, false)
		p.Budget, p.Pods, p.To = w.budget(), c.Pods, c.to
		p.State, p.Message = describe(w, p.Budget, &c)
		return p
	}
	r := readStatus(obj, false)
	p.State, p.Message = r.state, r.message
	if r.unreadable || r.unanswered && lacksStatus(obj) {
		p.State = Held
	}
	return p
}

// readStatus judges anything but a workload. A hook must have run to its end, whatever its annotations say.
func readStatus(obj *kube.Object, hook bool) reading {
	if r, annotated := readAnnotated(obj); annotated && !hook {
		return r
	}
	if isCustom(kube.RefOf(obj)) && obj.GetDeletionTimestamp() == nil {
		return readCustom(obj)
	}
	state, message := builtInReadiness(obj, hook)
	return reading{state: state, message: message}
}

func builtInReadiness(obj *kube.Object, hook bool) (State, string) {
	switch ref := kube.RefOf(obj); {
	case ref.IsJob():
		return jobReadiness(obj, hook)
	case ref.IsPod():
		return podReadiness(obj, hook)
	case obj.GetDeletionTimestamp() != nil:
		return Waiting, "It is being deleted."
	case lacksAddress(obj):
		return Waiting, "The load balancer has no address yet."
	case ref.Is("", kube.Claims.Kind) && nested.Get[string](obj.Object, "status", "phase") != string(corev1.ClaimBound):
		return Waiting, "The PersistentVolumeClaim is not bound to a volume yet."
	case !hasStatus(obj) && !ref.Is(kube.CRDs.Group, kube.CRDs.Kind):
		return Ready, "Ready."
	}
	result, err := status.Compute(obj)
	switch {
	case err != nil:
		return Held, sentence("Its status has an unknown format", err.Error())
	case result.Status == status.CurrentStatus:
		return Ready, "Ready."
	case result.Status == status.FailedStatus:
		return Failed, sentence("It reports a failure", result.Message)
	}
	return Waiting, sentence("Not ready", result.Message)
}

func jobReadiness(obj *kube.Object, hook bool) (State, string) {
	all := conditionsOf(obj)
	for _, kind := range []batchv1.JobConditionType{batchv1.JobFailed, batchv1.JobFailureTarget} {
		if c := all.get(string(kind)); c.holds() {
			return Failed, sentence("The Job has failed", c.Reason, c.Message)
		}
	}
	count := func(name string) int { return int(nested.Get[int64](obj.Object, "status", name)) }
	switch suspended := nested.Get[bool](obj.Object, "spec", "suspend"); {
	case all.get(string(batchv1.JobComplete)).holds():
		return Ready, "Complete."
	case suspended && hook: // a queue may be about to admit it, and what follows a hook depends on it
		return Waiting, "The Job is suspended."
	case suspended:
		return Held, "The Job is suspended."
	}
	message := "The Job is running"
	if wanted := nested.Get[int64](obj.Object, "spec", "completions"); wanted > 1 {
		message += fmt.Sprintf(", %d of %d done", count("succeeded"), wanted)
	}
	if failed := count("failed"); failed > 0 {
		message += ", after " + counted(failed, "failed try", "failed tries")
	}
	return Waiting, message + "."
}

func podReadiness(obj *kube.Object, hook bool) (State, string) {
	text := func(name string) string { return nested.Get[string](obj.Object, "status", name) }
	switch phase := corev1.PodPhase(text("phase")); {
	case phase == corev1.PodSucceeded:
		return Ready, "Complete."
	case phase == corev1.PodFailed:
		return Failed, sentence("The Pod has failed", text("reason"), text("message"))
	case hook:
		return Waiting, "Waiting for the Pod to finish."
	case conditionsOf(obj).get(string(corev1.PodReady)).holds():
		return Ready, "Ready."
	}
	return Waiting, "Waiting for the Pod to become ready."
}

// lacksStatus reports whether obj is a custom resource that no controller has written to. Some kinds have none.
func lacksStatus(obj *kube.Object) bool { return isCustom(kube.RefOf(obj)) && !hasStatus(obj) }

func lacksAddress(obj *kube.Object) bool {
	return kube.RefOf(obj).Is("", "Service") && nested.Get[string](obj.Object, "spec", "type") == string(corev1.ServiceTypeLoadBalancer) &&
		len(nested.Get[[]any](obj.Object, "status", "loadBalancer", "ingress")) == 0
}

func isCustom(ref kube.Ref) bool {
	return strings.Contains(ref.Group, ".") && ref.Group != kube.CRDs.Group && ref.Group != "apiregistration.k8s.io" &&
		!scheme.Scheme.IsGroupRegistered(ref.Group)
}

func hasStatus(obj *kube.Object) bool {
	return len(nested.Get[map[string]any](obj.Object, "status")) > 0
}

func conditionsOf(obj *kube.Object) conditions {
	return conditionsIn(nested.Get[map[string]any](obj.Object, "status"))
}

// conditionsIn reads each field by itself, since a custom resource may give any of them another type.
func conditionsIn(status map[string]any) conditions {
	var list conditions
	for _, item := range nested.Items(status, "conditions") {
		text := func(name string) string { return nested.Get[string](item, name) }
		c := condition{Type: text("type"), Status: text("status"), Reason: text("reason"), Message: text("message"), ObservedGeneration: generationIn(item)}
		if item["status"] == true || c.Status == "true" {
			c.Status = string(metav1.ConditionTrue)
		}
		c.Status = cmp.Or(c.Status, string(metav1.ConditionFalse))
		list = append(list, c)
	}
	return list
}

// clause joins the parts that are not empty with colons, on one line and with no period.
func clause(parts ...string) string {
	var kept []string
	for _, part := range parts {
		if part = strings.TrimSuffix(strings.Join(strings.Fields(part), " "), "."); part != "" {
			kept = append(kept, part)
		}
	}
	return strings.Join(kept, ": ")
}

// sentence is clause with a capital letter and a period. The first part is ours, and begins with an ASCII letter.
func sentence(parts ...string) string {
	text := clause(parts...)
	return strings.ToUpper(text[:1]) + text[1:] + "."
}
