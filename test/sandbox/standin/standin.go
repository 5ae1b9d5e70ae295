package standin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
	storagelisters "k8s.io/client-go/listers/storage/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/client-go/util/workqueue"
)

const (
	nodeCount = 3
	workers   = 8
	// recheck is how soon a pod that something holds up is looked at again.
	recheck = 500 * time.Millisecond
)

type standIn struct {
	client  kubernetes.Interface
	pods    corelisters.PodLister
	nodes   corelisters.NodeLister
	claims  corelisters.PersistentVolumeClaimLister
	classes storagelisters.StorageClassLister
	events  record.EventRecorder

	mu         sync.Mutex
	placements map[types.UID]placement
	runs       map[types.UID]*podRun
	placed     int // pods so far
	// secretMakers holds the namespaces where a Job has finished that could have created Secrets.
	secretMakers map[string]bool
}

// Start registers the nodes and the storage classes, and plays their part until ctx ends. The kubelets serve
// logs with certificate.
func Start(ctx context.Context, client kubernetes.Interface, certificate tls.Certificate) error {
	factory := informers.NewSharedInformerFactory(client, 0)
	core := factory.Core().V1()
	broadcaster := record.NewBroadcaster(record.WithContext(ctx))
	broadcaster.StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	s := &standIn{
		client: client, pods: core.Pods().Lister(), nodes: core.Nodes().Lister(),
		claims: core.PersistentVolumeClaims().Lister(), classes: factory.Storage().V1().StorageClasses().Lister(),
		events:     broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet"}),
		placements: map[types.UID]placement{}, runs: map[types.UID]*podRun{}, secretMakers: map[string]bool{},
	}
	port, err := s.serveLogs(ctx, certificate)
	if err != nil {
		return err
	}
	for n := range nodeCount {
		if _, err := client.CoreV1().Nodes().Create(ctx, newNode(n+1, port), metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	_, err = core.Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{DeleteFunc: s.forget})
	if err := errors.Join(err, s.createClasses(ctx),
		control(ctx, core.Pods().Informer(), s.syncPod),
		control(ctx, core.PersistentVolumeClaims().Informer(), s.syncClaim),
	); err != nil {
		return err
	}
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	return ctx.Err()
}

// control calls sync for each object that changes, and again after the time that sync returns.
func control[T any](ctx context.Context, informer cache.SharedIndexInformer, sync func(context.Context, T) (time.Duration, error)) error {
	queue := workqueue.NewTypedDelayingQueue[string]()
	context.AfterFunc(ctx, queue.ShutDown)
	work := func(key string) {
		defer queue.Done(key)
		object, exists, _ := informer.GetStore().GetByKey(key)
		if !exists {
			return
		}
		again, err := sync(ctx, object.(T))
		if err != nil && !apierrors.IsNotFound(err) {
			again = recheck
		}
		if again != forever {
			queue.AddAfter(key, again)
		}
	}
	for range workers {
		go func() {
			for key, closed := queue.Get(); !closed; key, closed = queue.Get() {
				work(key)
			}
		}()
	}
	add := func(object any) { queue.Add(cache.MetaObjectToName(object.(metav1.Object)).String()) }
	_, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: add, UpdateFunc: func(_, object any) { add(object) }})
	return err
}

func (s *standIn) forget(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	if pod, ok := object.(*corev1.Pod); ok {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.placements, pod.UID)
		delete(s.runs, pod.UID)
	}
}

// event is an Event to record, or none if it is zero.
type event struct{ kind, reason, message string }

func normal(reason, message string) event { return event{corev1.EventTypeNormal, reason, message} }

func warning(reason, message string) event { return event{corev1.EventTypeWarning, reason, message} }

func (s *standIn) record(pod *corev1.Pod, fieldPath string, events ...event) {
	about := &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID, FieldPath: fieldPath}
	for _, e := range events {
		if e != (event{}) {
			s.events.Event(about, e.kind, e.reason, e.message)
		}
	}
}

func newNode(n, kubeletPort int) *corev1.Node {
	name := fmt.Sprintf("node-%d", n)
	size := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("64"), corev1.ResourceMemory: resource.MustParse("256Gi"),
		corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"), corev1.ResourcePods: resource.MustParse("10000"),
	}
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: runtime.GOARCH,
			corev1.LabelTopologyZone: fmt.Sprintf("zone-%d", n),
		}},
		Status: corev1.NodeStatus{
			Capacity: size, Allocatable: size,
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubeletPort)}},
			Conditions: []corev1.NodeCondition{{
				Type: corev1.NodeReady, Status: corev1.ConditionTrue, Reason: "KubeletReady", LastTransitionTime: metav1.Now(),
			}},
		},
	}
}

func isUp(node *corev1.Node) bool {
	for _, c := range node.Status.Conditions {
		if c.Type == corev1.NodeReady {
			return c.Status == corev1.ConditionTrue
		}
	}
	return false
}
