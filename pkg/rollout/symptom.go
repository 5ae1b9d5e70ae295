package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// How long a fault must last before it is a verdict. A kubelet tries a failed pull again after about 10, 20 and
// 40 seconds, and restarts a container at once and then after the same pauses.
const (
	briefGrace    = 2 * time.Second  // for what no retry can mend
	pullGrace     = 15 * time.Second // with enoughPulls
	longPullGrace = 30 * time.Second // however few tries were seen
	flakyGrace    = 45 * time.Second // with enoughPulls, when the registry or the network may be at fault
	enoughPulls   = 3

	crashGrace     = 10 * time.Second // with enoughRestarts
	longCrashGrace = 45 * time.Second // however few restarts were seen
	enoughRestarts = 3
	minUptime      = 2 * time.Second
	maxUptime      = 30 * time.Second

	configGrace      = 30 * time.Second
	refusalGrace     = 15 * time.Second
	longRefusalGrace = 2 * time.Minute // when a webhook does not answer, or a quota may have room again
	answerGrace      = 5 * time.Second // for a controller's first sign of life
	addressGrace     = time.Second     // the same for a load balancer

	defaultLimit = 5 * time.Minute // with no progress at all
)

// symptom is something wrong with a target that may still pass.
type symptom struct {
	reason Reason // empty for what is reported but never judged
	cause  string
	pod    *pod
	// due is when it becomes a verdict; zero if it does not, as things stand.
	due time.Time
	// stuck says that the target is not just slow, so that others have no reason to wait for it.
	stuck bool
	// contended says that other pods may hold what this one lacks.
	contended bool
	// demand is set if a quota has refused the pod.
	demand demand
}

// worse orders symptoms by how soon they end the wait.
func (s symptom) worse(other symptom) bool {
	switch {
	case s.cause == "" || other.cause == "":
		return s.cause != ""
	case s.due.IsZero() != other.due.IsZero():
		return other.due.IsZero()
	case !s.due.Equal(other.due):
		return s.due.Before(other.due)
	case (s.reason == "") != (other.reason == ""):
		return s.reason != ""
	}
	return s.pod != nil && other.pod != nil && s.pod.name < other.pod.name
}

// examiner finds the symptoms of one target's pods.
type examiner struct {
	*diagnostics
	now time.Time
	// graceFrom is when the last other target stopped starting, or the wait began. What depends on it gets its grace
	// from then on.
	graceFrom time.Time
	// crashGraceFrom is graceFrom for a crash loop. It also waits for the targets that lack a ConfigMap or cannot create pods,
	// whose own verdicts name the cause, and for the target's own pods.
	crashGraceFrom time.Time
	// retries says that the pods are allowed to fail, as a Job's are.
	retries bool
	// pulled holds the containers that have run in some new pod, which proves their images.
	pulled map[string]bool
}

// worst returns the most pressing symptom among the pods, and how many others have one of its kind.
func (e examiner) worst(pods []*pod) (worst symptom, alike int) {
	e.pulled = map[string]bool{}
	for _, p := range pods {
		for i := range p.containers {
			if c := &p.containers[i]; c.hasRun() {
				e.pulled[c.Name] = true
			}
		}
	}
	counts := map[Reason]int{}
	stuck, contended := false, false
	for _, p := range pods {
		s := e.examine(p)
		if s.cause == "" {
			continue
		}
		s.pod, stuck, contended = p, stuck || s.stuck, contended || s.contended
		counts[s.reason]++
		if s.worse(worst) {
			worst = s
		}
	}
	worst.stuck, worst.contended = stuck, contended
	return worst, max(counts[worst.reason]-1, 0)
}

func (e examiner) examine(p *pod) symptom {
	if p.unscheduled != "" {
		return symptom{
			cause:     clause("pod "+p.name+" cannot be scheduled", p.unscheduled),
			contended: words.Mentions(p.unscheduled, "free ports", "readwriteoncepod", "no available disk"),
		}
	}
	if p.beingCreated() {
		return e.volumes(p)
	}
	var worst symptom
	for i := range p.containers {
		if s := e.container(&p.containers[i]); s.worse(worst) {
			worst = s
		}
	}
	return worst
}

func (e examiner) container(c *container) symptom {
	switch fault := c.fault(); {
	case fault == ImagePull:
		return e.pull(c)
	case fault == MissingConfig, fault == CrashLoop && strings.HasPrefix(c.waiting(), "CreateContainer"):
		s := symptom{reason: fault, cause: clause("container "+c.Name+" cannot start", cmp.Or(c.State.Waiting.Message, c.waiting())), stuck: true}
		if !words.Mentions(s.cause, "timed out", "deadline exceeded", "is reserved") { // a busy node
			s.due = latest(c.since, e.graceFrom).Add(configGrace)
		}
		return s
	case fault == CrashLoop, c.justRestarted(e.now):
		return e.crash(c)
	}
	return symptom{}
}

// pull counts tries where it can, because a container shows its last failure all through a slow pull that works.
func (e examiner) pull(c *container) symptom {
	s := symptom{reason: ImagePull, cause: clause("image "+c.Image+" cannot be pulled", c.pullCause)}
	flaky := e.pulled[c.Name] || words.Mentions(strings.ReplaceAll(c.pullCause, c.Image, ""),
		"timeout", "timed out", "deadline exceeded", "canceled", "connection re", "unexpected eof", ": eof", "too many requests", "toomanyrequests",
		"qps exceeded", "service unavailable", "bad gateway", "internal server error", "no space left", "temporary failure", "server misbehaving")
	switch {
	case c.waiting() == "InvalidImageName":
		s.due = c.since.Add(briefGrace)
	case flaky && c.failedPulls >= enoughPulls:
		s.due = c.since.Add(flakyGrace)
	case flaky:
	case c.failedPulls >= enoughPulls:
		s.due = c.since.Add(pullGrace)
	default:
		s.due = c.since.Add(longPullGrace)
	}
	return s
}

// crash is a verdict only once a run that began in the calm has failed too, or should long have begun.
func (e examiner) crash(c *container) symptom {
	s := symptom{reason: CrashLoop, cause: "container " + c.Name + " has exited", stuck: c.RestartCount >= enoughRestarts-1}
	if s.stuck || c.waiting() == "CrashLoopBackOff" {
		s.cause = "container " + c.Name + " keeps crashing"
	}
	if exit := c.lastExit(); exit != nil {
		s.cause = clause(s.cause, exitText(exit))
	}
	switch {
	case e.retries || c.State.Running != nil:
	case c.RestartCount >= enoughRestarts && c.restartedAt.After(e.crashGraceFrom.Add(briefGrace)):
		s.due = e.crashGraceFrom.Add(crashGrace)
	default:
		s.due = latest(c.since, e.crashGraceFrom).Add(max(longCrashGrace, backOff(c)+2*crashGrace))
	}
	return s
}

func exitText(exit *corev1.ContainerStateTerminated) string {
	if exit.Reason == "" || exit.Reason == "Error" {
		return fmt.Sprint("exit code ", exit.ExitCode)
	}
	return fmt.Sprintf("exit code %d (%s)", exit.ExitCode, exit.Reason)
}

// backOff reads the pause from a kubelet's "back-off 2m40s restarting failed container".
func backOff(c *container) time.Duration {
	var text string
	if c.State.Waiting != nil {
		_, _ = fmt.Sscanf(c.State.Waiting.Message, "back-off %s", &text)
	}
	pause, _ := time.ParseDuration(text)
	return pause
}

// volumes judges by the ConfigMaps and Secrets themselves. The Event about a failed mount outlives its cause.
func (e examiner) volumes(p *pod) symptom {
	if len(e.configKeys) > 0 {
		for _, m := range e.mountsOf(p) {
			if missing := m.missingFrom(e.configKeys); missing != "" {
				return symptom{reason: MissingConfig, cause: clause("a volume cannot be mounted", missing), stuck: true, due: latest(p.placedAt, e.graceFrom).Add(configGrace)}
			}
		}
	}
	for _, reason := range []string{failedAttach, failedMount, "FailedCreatePodSandBox"} {
		w, ok := e.warnings[warningKey{p.uid, reason}]
		if mended := len(e.configKeys) > 0 && words.Mentions(w.Message, `" not found`, "non-existent"); ok && !mended {
			return symptom{cause: clause("pod "+p.name+" has not started", w.Message), contended: words.Mentions(w.Message, "multi-attach")}
		}
	}
	return symptom{}
}

// mount is a ConfigMap or a Secret without which a pod cannot start.
type mount struct {
	resource kube.Resource
	ref      kube.Ref
	items    []corev1.KeyToPath
}

func (m mount) missingFrom(configKeys map[kube.Ref]map[string]bool) string {
	keys, known := configKeys[m.ref]
	if known && keys == nil {
		return fmt.Sprintf("%s %q not found", strings.ToLower(m.ref.Kind), m.ref.Name)
	}
	for _, item := range m.items {
		if known && !keys[item.Key] {
			return fmt.Sprintf("%s %q has no key %q", strings.ToLower(m.ref.Kind), m.ref.Name, item.Key)
		}
	}
	return ""
}

// mountsOf leaves out the volumes that no container uses, as a kubelet does, unless a mount is known to have failed.
func (s *diagnostics) mountsOf(p *pod) []mount {
	_, failed := s.warnings[warningKey{p.uid, failedMount}]
	var mounts []mount
	add := func(res kube.Resource, name string, items []corev1.KeyToPath, optional *bool) {
		if optional == nil || !*optional {
			mounts = append(mounts, mount{res, kube.Ref{Kind: res.Kind, Namespace: p.object.GetNamespace(), Name: name}, items})
		}
	}
	spec, used := decode[corev1.PodSpec](p.object.Object, "spec"), map[string]bool{}
	for _, c := range slices.Concat(spec.InitContainers, spec.Containers) {
		for _, m := range c.VolumeMounts {
			used[m.Name] = true
		}
	}
	for _, v := range spec.Volumes {
		switch {
		case !used[v.Name] && !failed, strings.HasPrefix(v.Name, "kube-api-access-"): // the cluster's own
		case v.ConfigMap != nil:
			add(kube.ConfigMaps, v.ConfigMap.Name, v.ConfigMap.Items, v.ConfigMap.Optional)
		case v.Secret != nil:
			add(kube.Secrets, v.Secret.SecretName, v.Secret.Items, v.Secret.Optional)
		case v.Projected != nil:
			for _, source := range v.Projected.Sources {
				if c := source.ConfigMap; c != nil {
					add(kube.ConfigMaps, c.Name, c.Items, c.Optional)
				}
				if c := source.Secret; c != nil {
					add(kube.Secrets, c.Name, c.Items, c.Optional)
				}
			}
		}
	}
	return mounts
}
