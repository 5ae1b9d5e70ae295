package rollout

import (
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"example.com/kubectl-release/internal/words"
)

// pullEvents selects the Events that tell how pulls go. A field selector cannot list the reasons that it wants.
const pullEvents = "involvedObject.kind=Pod,reason!=Scheduled,reason!=Created,reason!=Started,reason!=Killing," +
	"reason!=BackOff,reason!=Unhealthy,reason!=FailedScheduling"

type containerKey struct {
	pod  types.UID
	name string
}

// pullLog counts a container's pulls from Events. Its status cannot show a pull in progress: it keeps the last failure
// all through a retry that works.
type pullLog struct {
	begun, failed, done int
	lastBegun           time.Time         // on our clock
	counted             map[types.UID]int // by Event, since a kubelet repeats one by raising its count
}

func (d *diagnostics) notePull(event corev1.Event, now time.Time) {
	_, name, _ := strings.Cut(strings.TrimSuffix(event.InvolvedObject.FieldPath, "}"), "{")
	key := containerKey{event.InvolvedObject.UID, name}
	log := d.pulls[key]
	if log.counted == nil {
		log.counted = map[types.UID]int{}
	}
	count := max(int(event.Count), 1)
	if event.Series != nil {
		count = int(event.Series.Count)
	}
	more := max(count-log.counted[event.UID], 0)
	switch {
	case more == 0:
		return
	case event.Reason == "Pulling":
		log.begun, log.lastBegun = log.begun+more, now
	case event.Reason == "Pulled":
		log.done += more
	case event.Reason == "Failed" && strings.HasPrefix(event.Message, "Failed to pull image"):
		log.failed += more
	default:
		return
	}
	log.counted[event.UID] = count
	d.pulls[key] = log
}

// pulling reports whether Events show a pull in progress for a container.
func (e examiner) pulling(p *pod, c *container) bool {
	log := e.pulls[containerKey{p.uid, c.Name}]
	return c.State.Waiting != nil && log.begun > log.done+max(log.failed, c.failedPulls) && e.now.Sub(log.lastBegun) < longestPull
}

// mayBePulling also accepts any pod that is being created, if Events cannot be read.
func (e examiner) mayBePulling(p *pod) bool {
	if e.pullState[p.object.GetNamespace()] == unavailable {
		return p.creatingContainers() && e.now.Sub(p.placedAt) < longestPull
	}
	return len(e.pulls) > 0 && slices.ContainsFunc(p.containers, func(c container) bool { return e.pulling(p, &c) })
}

// awaitsImage reports whether the pod's node may be pulling an image for it.
func (p *pod) awaitsImage() bool {
	return !p.ready && slices.ContainsFunc(p.containers, func(c container) bool {
		return c.fault() == ImagePull || c.waiting() == "ContainerCreating" || c.waiting() == "PodInitializing"
	})
}

// pull judges by the number of failed tries, and never while another is in progress.
func (e examiner) pull(p *pod, c *container) symptom {
	s := symptom{reason: ImagePull, cause: clause("image "+c.Image+" cannot be pulled", c.pullCause)}
	tries := max(c.failedPulls, e.pulls[containerKey{p.uid, c.Name}].failed)
	flaky := e.pulled[c.Name] || words.Mentions(strings.ReplaceAll(c.pullCause, c.Image, ""),
		"timeout", "timed out", "deadline exceeded", "canceled", "connection re", "unexpected eof", ": eof", "too many requests", "toomanyrequests",
		"qps exceeded", "service unavailable", "bad gateway", "internal server error", "no space left", "temporary failure", "server misbehaving")
	switch {
	case c.waiting() == "InvalidImageName":
		s.due = c.since.Add(briefGrace)
	case c.waiting() == "ErrImageNeverPull", c.waiting() == "ImageInspectError": // no pull is tried
		s.due = c.since.Add(longPullGrace)
	case e.pulling(p, c):
	case flaky && tries >= enoughPulls:
		s.due = c.since.Add(flakyGrace)
	case flaky:
	case tries >= enoughPulls:
		s.due = c.since.Add(pullGrace)
	case tries == enoughPulls-1:
		s.due = c.since.Add(longPullGrace)
	}
	return s
}
