package rollout

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"example.com/kubectl-release/pkg/kube"
)

// demand is what a quota has refused. A controller reports a refusal until its next try, which can be minutes
// after old pods have made room, so only the quota itself says whether the refusal still applies.
type demand struct {
	quota     string
	requested corev1.ResourceList
}

// parseQuotaRefusal reads "exceeded quota: NAME, requested: pods=1,limits.cpu=2, used: ...".
func parseQuotaRefusal(message string) (d demand, ok bool) {
	_, rest, ok := strings.Cut(message, "exceeded quota: ")
	d.quota, rest, _ = strings.Cut(rest, ", requested: ")
	rest, _, _ = strings.Cut(rest, ", used: ")
	d.requested = corev1.ResourceList{}
	for item := range strings.SplitSeq(rest, ",") {
		name, amount, _ := strings.Cut(item, "=")
		if quantity, err := resource.ParseQuantity(amount); err == nil {
			d.requested[corev1.ResourceName(name)] = quantity
		}
	}
	return d, ok
}

func (d demand) fits(quota *corev1.ResourceQuota) bool {
	for name, requested := range d.requested {
		total := quota.Status.Used[name].DeepCopy()
		total.Add(requested)
		if hard, limited := quota.Spec.Hard[name]; limited && total.Cmp(hard) > 0 {
			return false
		}
	}
	return len(d.requested) > 0
}

func (d *diagnostics) updateQuota(ref kube.Ref, u kube.Update) {
	d.quotas[ref] = &corev1.ResourceQuota{}
	for _, obj := range u.Changed {
		d.quotas[ref] = new(decode[corev1.ResourceQuota](obj.Object))
	}
}
