package rollout

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/kube"
)

const (
	// evidenceTime bounds the delay of an undo, since a node that is down answers no request for a log.
	evidenceTime = 5 * time.Second
	tailLines    = 20
	tailBytes    = 64 << 10
	logBytes     = 16 << 20
	lastEvents   = 5
)

// collectEvidence fills in the evidence of a tracker's failure, as far as it can be read.
func collectEvidence(ctx context.Context, client *kube.Client, t *tracker) {
	ctx, cancel := context.WithTimeout(kube.WithFewRetries(ctx), evidenceTime)
	defer cancel()
	evidence := &t.failure.Evidence
	var mu sync.Mutex
	miss := func(what, right string, err error) {
		mu.Lock()
		defer mu.Unlock()
		if text := unreadable(what, right, err); !slices.Contains(evidence.Missing, text) {
			evidence.Missing = append(evidence.Missing, text)
		}
	}

	pods := t.allPods()
	if t.ref.IsJob() { // the Job's own watch may be ahead of its pods'
		var err error
		if pods, err = podsOf(ctx, client, t.current); err != nil {
			miss("pods", "list pods", err)
		}
	} else if t.group.podState == unavailable {
		evidence.Missing = append(evidence.Missing, "pods: that needs permission to list and watch them")
	}
	subjects := []types.UID{t.current.GetUID()}
	if set := t.counts.newSet; set != nil {
		subjects = append(subjects, set.uid)
	}
	var group sync.WaitGroup
	if p := t.evidencePod(pods); p != nil {
		evidence.Pod, evidence.Alike, subjects = p.name, t.alike, append(subjects, p.uid)
		faultyContainers := p.faultyContainers()
		evidence.Containers = make([]Container, len(faultyContainers))
		for i, c := range faultyContainers {
			group.Go(func() {
				var err error
				if evidence.Containers[i], err = readContainer(ctx, client, p, c, true); err != nil {
					if evidence.Containers[i].Log = t.savedLogs[p.name+"/"+c.Name]; evidence.Containers[i].Log == "" {
						miss("logs", "get pods/log", err)
					}
				}
			})
		}
		if exit := p.failedExit(); exit != "" && t.failure.Reason == Unsuccessful {
			t.failure.Cause += "; " + exit
		}
	}
	var err error
	if evidence.Events, err = readWarnings(ctx, client, t.ref.Namespace, slices.Compact(subjects)); err != nil {
		miss("events", "list events", err)
	}
	group.Wait()
}

// losesItsPods reports whether obj is a Job whose pods may be deleted as soon as it fails: by its TTL, or by its
// controller, since they would keep restarting.
func losesItsPods(obj *kube.Object) bool {
	return kube.Expires(obj) || kube.RefOf(obj).IsJob() && nested.Get[string](templateOf(obj), "spec", "restartPolicy") == string(corev1.RestartPolicyOnFailure)
}

// saveLogs reads the tail of each failed run of a Job's containers while it can.
func saveLogs(ctx context.Context, client *kube.Client, t *tracker) {
	const mostRuns = 20
	ctx, cancel := context.WithTimeout(kube.WithFewRetries(ctx), evidenceTime)
	defer cancel()
	for _, p := range t.allPods() {
		for _, c := range p.containers {
			run := fmt.Sprint(p.uid, c.Name, c.RestartCount)
			if c.fault() != CrashLoop || t.savedRuns[run] || len(t.savedRuns) == mostRuns {
				continue
			}
			t.savedRuns[run], t.lastFaultyPod = true, p
			if described, err := readContainer(ctx, client, p, c, true); err == nil {
				t.savedLogs[p.name+"/"+c.Name] = described.Log
			}
		}
	}
}

func unreadable(what, right string, err error) string {
	if apierrors.IsForbidden(err) {
		return fmt.Sprintf("%s: not allowed (%s)", what, right)
	}
	return clause(what, err.Error())
}

// evidencePod picks the pod that best shows the failure. pods are in the order of their creation, for a Job.
func (t *tracker) evidencePod(pods []*pod) *pod {
	if !t.ref.IsJob() {
		if t.failure.Reason == Refused {
			return nil
		}
		unready := func(p *pod) bool { return !p.ready }
		return cmp.Or(t.symptom.pod, t.self, firstPod(t.counts.fresh, unready), firstPod(pods, unready))
	}
	var last *pod
	for _, p := range pods {
		if p.phase != corev1.PodSucceeded {
			last = p
		}
	}
	return cmp.Or(last, t.lastFaultyPod)
}

// faultyContainers returns the containers at fault or, if none is, those that have run and are not done.
func (p *pod) faultyContainers() []container {
	faulty := slices.DeleteFunc(slices.Clone(p.containers), func(c container) bool { return c.fault() == "" })
	if len(faulty) > 0 {
		return faulty
	}
	return slices.DeleteFunc(slices.Clone(p.containers), func(c container) bool {
		return c.State.Terminated != nil || c.waiting() == "PodInitializing" || c.Ready && !p.ready
	})
}

func (p *pod) failedExit() string {
	if p.rejection != "" {
		return clause("the kubelet of node "+p.node+" has rejected pod "+p.name, p.rejection)
	}
	for _, c := range p.containers {
		if exit := c.lastExit(); exit != nil && exit.ExitCode != 0 {
			return "container " + c.Name + " ended with " + exitText(exit)
		}
	}
	return ""
}

// readContainer describes a container, with its log if it has run. A tail is that of the run that crashed.
func readContainer(ctx context.Context, client *kube.Client, p *pod, c container, tail bool) (Container, error) {
	described := Container{Pod: p.name, Name: c.Name, Image: c.Image, Restarts: int(c.RestartCount), State: "terminated"}
	if exit := c.lastExit(); exit != nil {
		described.ExitCode, described.ExitReason, described.Message = new(int(exit.ExitCode)), exit.Reason, exit.Message
	}
	switch {
	case c.State.Waiting != nil:
		described.State, described.Message = "waiting: "+c.waiting(), cmp.Or(described.Message, c.State.Waiting.Message)
	case c.State.Running != nil && c.Ready:
		described.State = "running"
	case c.State.Running != nil:
		described.State = "running, not ready"
	}
	if !c.hasRun() {
		return described, nil
	}
	query := url.Values{"container": {c.Name}, "limitBytes": {strconv.Itoa(logBytes)}}
	if tail {
		query.Set("tailLines", strconv.Itoa(tailLines))
		query.Set("limitBytes", strconv.Itoa(tailBytes))
		query.Set("previous", strconv.FormatBool(c.State.Terminated == nil && c.lastExit() != nil))
	}
	log, err := client.Do(ctx, kube.Request{Path: kube.Pods.Path(p.object.GetNamespace(), p.name) + "/log", Query: query, Accept: "*/*"})
	described.Log = string(log)
	return described, err
}

func readWarnings(ctx context.Context, client *kube.Client, namespace string, subjects []types.UID) ([]ClusterEvent, error) {
	lists, errs := make([]*kube.List, len(subjects)), make([]error, len(subjects))
	var group sync.WaitGroup
	for i, uid := range subjects {
		group.Go(func() {
			lists[i], errs[i] = client.List(ctx, kube.Events, cmp.Or(namespace, "default"), kube.ListOptions{Fields: "type=Warning,involvedObject.uid=" + string(uid)})
		})
	}
	group.Wait()
	var warnings []warning
	for _, list := range lists {
		if list != nil {
			for _, obj := range list.Items {
				warnings = append(warnings, parseWarning(obj))
			}
		}
	}
	slices.SortStableFunc(warnings, func(a, b warning) int { return a.last.Compare(b.last) })
	var events []ClusterEvent
	for _, w := range warnings[max(len(warnings)-lastEvents, 0):] {
		events = append(events, w.ClusterEvent)
	}
	return events, cmp.Or(errs...)
}

// PodsOf selects a Pod itself, or the pods of a Job or a workload.
func PodsOf(obj *kube.Object) kube.ListOptions {
	if kube.RefOf(obj).IsPod() {
		return kube.Named(obj.GetName())
	}
	return kube.ListOptions{Labels: cmp.Or(PodSelector(obj), selectorText(jobNamed(obj.GetName())))}
}

// podsOf reads a Pod again, or a Job's pods in the order of their creation.
func podsOf(ctx context.Context, client *kube.Client, obj *kube.Object) ([]*pod, error) {
	list, err := client.List(ctx, kube.Pods, obj.GetNamespace(), PodsOf(obj))
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(list.Items, func(a, b *kube.Object) int { return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time) })
	var pods []*pod
	for _, item := range list.Items {
		pods = append(pods, parsePod(item, nil, time.Now()))
	}
	return pods, nil
}

// Logs reads the logs of a Pod, or of a Job's pods, up to 16 MiB of each container's. Other kinds have none.
// With an error, it returns what it could read.
func Logs(ctx context.Context, client *kube.Client, obj *kube.Object) ([]Container, error) {
	if ref := kube.RefOf(obj); !ref.IsJob() && !ref.IsPod() {
		return nil, nil
	}
	pods, err := podsOf(ctx, client, obj)
	var containers []Container
	for _, p := range pods {
		for _, c := range p.containers {
			described, logErr := readContainer(ctx, client, p, c, false)
			containers, err = append(containers, described), cmp.Or(err, logErr)
		}
	}
	if err != nil {
		return containers, fmt.Errorf("read the logs of %s: %w", kube.RefOf(obj), err)
	}
	return containers, nil
}
