package rollout

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"example.com/kubectl-release/pkg/kube"
)

// podGroupSize keeps the URL of a shared selector to a few kilobytes.
const podGroupSize = 100

// formPodGroups gives each workload or Job a pod group, and returns the members of each. Those whose selectors have
// the same keys share one, so that the requests do not grow with the workloads, and others' pods are still left
// on the server.
func formPodGroups(trackers []*tracker) [][]*tracker {
	type likeness struct{ namespace, keys string }
	var groups [][]*tracker
	filling := map[likeness]int{}
	for _, t := range trackers {
		like := likeness{t.ref.Namespace, strings.Join(slices.Sorted(maps.Keys(selectorOf(t.current).MatchLabels)), ",")}
		i, ok := filling[like]
		if !ok || like.keys == "" || len(groups[i]) == podGroupSize {
			i, groups = len(groups), append(groups, nil)
			filling[like] = i
		}
		groups[i] = append(groups[i], t)
	}
	for _, members := range groups {
		g := &podGroup{namespace: members[0].ref.Namespace, selector: sharedSelector(members)}
		for _, t := range members {
			t.group = g
		}
	}
	return groups
}

func selectorOf(obj *kube.Object) *metav1.LabelSelector {
	return new(decode[metav1.LabelSelector](obj.Object, "spec", "selector"))
}

func sharedSelector(members []*tracker) string {
	if len(members) == 1 {
		return selectorText(selectorOf(members[0].current))
	}
	values := map[string][]string{}
	for _, t := range members {
		for key, value := range selectorOf(t.current).MatchLabels {
			values[key] = append(values[key], value)
		}
	}
	var shared metav1.LabelSelector
	for key, list := range values {
		slices.Sort(list)
		shared.MatchExpressions = append(shared.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: slices.Compact(list)})
	}
	return selectorText(&shared)
}

// selectorText selects everything if the selector is malformed. Pods are matched by their owners in any case.
func selectorText(selector *metav1.LabelSelector) string {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}

// releaseSelector narrows a list of targets by the labels that they share and that no upgrade changes.
func releaseSelector(trackers []*tracker) string {
	shared := metav1.LabelSelector{MatchLabels: map[string]string{}}
	for _, key := range []string{"app.kubernetes.io/managed-by", "app.kubernetes.io/instance"} {
		value := label(trackers[0].current, key)
		if value != "" && !slices.ContainsFunc(trackers, func(t *tracker) bool { return label(t.current, key) != value }) {
			shared.MatchLabels[key] = value
		}
	}
	return selectorText(&shared)
}

// jobNamed selects the pods of a Job whose manifest has no selector.
func jobNamed(name string) *metav1.LabelSelector {
	return &metav1.LabelSelector{MatchLabels: map[string]string{"job-name": name}}
}
