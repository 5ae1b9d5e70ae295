package rollout

import (
	"maps"
	"reflect"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	deploymentutil "k8s.io/kubectl/pkg/util/deployment"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

const (
	deployment  = "Deployment"
	statefulSet = "StatefulSet"
	daemonSet   = "DaemonSet"
)

// IsWorkload reports whether ref is a Deployment, a StatefulSet or a DaemonSet.
func IsWorkload(ref kube.Ref) bool {
	return ref.Group == "apps" && (ref.Kind == deployment || ref.Kind == statefulSet || ref.Kind == daemonSet)
}

// workload is what matters here of a Deployment, a StatefulSet, a DaemonSet or a ReplicaSet.
type workload struct {
	object *kube.Object
	kind   string
	uid    types.UID
	spec   workloadSpec
	status workloadStatus
}

type workloadSpec struct {
	Replicas                *int     `json:"replicas"`
	Paused                  bool     `json:"paused"`
	MinReadySeconds         int      `json:"minReadySeconds"`
	ProgressDeadlineSeconds int      `json:"progressDeadlineSeconds"`
	Strategy                strategy `json:"strategy"`
	UpdateStrategy          strategy `json:"updateStrategy"`
	Ordinals                struct {
		Start int `json:"start"`
	} `json:"ordinals"`
}

type strategy struct {
	Type          Strategy `json:"type"`
	RollingUpdate struct {
		MaxSurge       *intstr.IntOrString `json:"maxSurge"`
		MaxUnavailable *intstr.IntOrString `json:"maxUnavailable"`
		Partition      int                 `json:"partition"`
	} `json:"rollingUpdate"`
}

type workloadStatus struct {
	ObservedGeneration int64      `json:"observedGeneration"`
	Conditions         conditions `json:"conditions"`
	Replicas           int        `json:"replicas"`
	UpdatedReplicas    int        `json:"updatedReplicas"`
	ReadyReplicas      int        `json:"readyReplicas"`
	AvailableReplicas  int        `json:"availableReplicas"`
	CurrentRevision    string     `json:"currentRevision"`
	UpdateRevision     string     `json:"updateRevision"`

	// A DaemonSet has its own names for the counts.
	DesiredNumberScheduled int `json:"desiredNumberScheduled"`
	CurrentNumberScheduled int `json:"currentNumberScheduled"`
	UpdatedNumberScheduled int `json:"updatedNumberScheduled"`
	NumberAvailable        int `json:"numberAvailable"`
	NumberMisscheduled     int `json:"numberMisscheduled"`
}

type condition struct {
	Type               string `json:"type"`
	Status             string `json:"status"`
	Reason             string `json:"reason"`
	Message            string `json:"message"`
	LastUpdateTime     string `json:"lastUpdateTime"`
	ObservedGeneration int64  `json:"observedGeneration"`
}

func (c condition) holds() bool { return c.Status == string(metav1.ConditionTrue) }

type conditions []condition

// get returns the zero condition if there is none of that type.
func (list conditions) get(kind string) condition {
	if i := slices.IndexFunc(list, func(c condition) bool { return c.Type == kind }); i >= 0 {
		return list[i]
	}
	return condition{}
}

func parseWorkload(obj *kube.Object) *workload {
	return &workload{
		object: obj, kind: obj.GetKind(), uid: obj.GetUID(),
		spec: decode[workloadSpec](obj.Object, "spec"), status: decode[workloadStatus](obj.Object, "status"),
	}
}

// observed reports whether the status is about the present spec.
func (w *workload) observed() bool {
	return w.status.ObservedGeneration >= max(w.object.GetGeneration(), 1)
}

func (w *workload) replicas() int {
	switch {
	case w.kind == daemonSet:
		return w.status.DesiredNumberScheduled
	case w.spec.Replicas == nil:
		return 1
	}
	return *w.spec.Replicas
}

func (w *workload) total() int { return max(w.status.Replicas, w.status.CurrentNumberScheduled) }
func (w *workload) updated() int {
	return max(w.status.UpdatedReplicas, w.status.UpdatedNumberScheduled)
}
func (w *workload) available() int {
	return max(w.status.AvailableReplicas, w.status.NumberAvailable)
}

// revision is the number of a Deployment's or a ReplicaSet's template.
func (w *workload) revision() string {
	return kube.Annotation(w.object, deploymentutil.RevisionAnnotation)
}

// madeDaemonPod reports whether a DaemonSet has made p from its present template.
func (w *workload) madeDaemonPod(p *pod) bool {
	return label(p.object, "pod-template-generation") == kube.Annotation(w.object, appsv1.DeprecatedTemplateGeneration)
}

// missedDeadline returns the condition by which a Deployment says that it is stuck, or the zero one.
func (w *workload) missedDeadline() condition {
	if c := w.status.Conditions.get(string(appsv1.DeploymentProgressing)); c.Reason == deploymentutil.TimedOutReason {
		return c
	}
	return condition{}
}

func templateOf(obj *kube.Object) map[string]any {
	return nested.Get[map[string]any](obj.Object, "spec", "template")
}

// sameTemplate compares pod templates without the label that a ReplicaSet adds to its copy.
func sameTemplate(a, b map[string]any) bool {
	labels := func(template map[string]any) map[string]any {
		all := maps.Clone(nested.Get[map[string]any](template, "metadata", "labels"))
		delete(all, appsv1.DefaultDeploymentUniqueLabelKey)
		return all
	}
	annotations := func(template map[string]any) map[string]any {
		return nested.Get[map[string]any](template, "metadata", "annotations")
	}
	return maps.EqualFunc(annotations(a), annotations(b), reflect.DeepEqual) &&
		maps.EqualFunc(labels(a), labels(b), reflect.DeepEqual) && reflect.DeepEqual(a["spec"], b["spec"])
}

// decode reads a nested map into a struct. The server has checked the types of built-in kinds, so only a
// manifest that it has not validated yet, or an unusual custom resource, leaves the struct incomplete.
func decode[T any](obj map[string]any, path ...string) T {
	var typed T
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(nested.Get[map[string]any](obj, path...), &typed)
	return typed
}

func label(obj *kube.Object, key string) string {
	return nested.Get[string](obj.Object, "metadata", "labels", key)
}

// controllerOf returns the UID of the object's controller, or "".
func controllerOf(obj *kube.Object) types.UID {
	if owner := metav1.GetControllerOfNoCopy(obj); owner != nil {
		return owner.UID
	}
	return ""
}
