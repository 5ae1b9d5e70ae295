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

// symptom is a problem of a target that may be temporary.
type symptom struct {
	reason Reason // empty for what is reported but never judged
	cause  string
	// count completes the cause in a verdict. It is kept apart, so that a display does not print a line each time it
	// rises.
	count string
	pod   *pod
	// due is when it becomes a verdict; zero if that is not expected now.
	due time.Time
	// stuck says that the target is not just slow, so that others have no reason to wait for it.
	stuck bool
	// contended says that other pods may hold what this one lacks.
	contended bool
	// demand is set if a quota has refused the pod.
	demand demand
}

func (s symptom) isDue(now time.Time) bool { return !s.due.IsZero() && !now.Before(s.due) }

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
	// resumedAt is when the last outage ended.
	resumedAt time.Time
	// graceFrom is when the last other target stopped starting, or the wait began or resumed. What may depend on
	// another target gets its grace period from then on.
	graceFrom time.Time
	// dependenciesUp is when a crash last had a possible cause elsewhere, and zero if it never had: another target
	// that was starting, lacked a ConfigMap or could not create pods, or a peer among the target's own pods.
	dependenciesUp time.Time
	// retries says that the pods are allowed to fail, as a Job's are.
	retries bool
	// pulled holds the containers that have run in some new pod, which proves that their images can be pulled.
	pulled map[string]bool
}

// worst returns the most urgent symptom among the pods, and how many others have one of its kind.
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
		if s := e.container(p, &p.containers[i]); s.worse(worst) {
			worst = s
		}
	}
	return worst
}

func (e examiner) container(p *pod, c *container) symptom {
	switch fault := c.fault(); {
	case fault == ImagePull:
		return e.pull(p, c)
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

// crash is a verdict only once a run that began with all its dependencies up has failed too, or is long overdue.
func (e examiner) crash(c *container) symptom {
	s := symptom{reason: CrashLoop, cause: "container " + c.Name + " has exited", stuck: c.RestartCount >= enoughRestarts-1}
	if s.stuck || c.waiting() == "CrashLoopBackOff" {
		s.cause = "container " + c.Name + " keeps crashing"
	}
	if exit := c.lastExit(); exit != nil {
		s.cause = clause(s.cause, exitText(exit))
	}
	from := latest(e.graceFrom, e.dependenciesUp)
	switch {
	case e.retries || c.State.Running != nil:
	case c.RestartCount >= enoughRestarts && c.restartedAt.After(latest(e.dependenciesUp, e.resumedAt).Add(briefGrace)):
		s.due = from.Add(crashGrace)
	default:
		s.due = latest(c.since, from).Add(max(longCrashGrace, restartDelay(c.RestartCount)))
	}
	return s
}

func exitText(exit *corev1.ContainerStateTerminated) string {
	switch exit.Reason {
	case "", "Error":
		return fmt.Sprint("exit code ", exit.ExitCode)
	case oomKilled:
		return fmt.Sprintf("out of memory, exit code %d (%s)", exit.ExitCode, exit.Reason)
	}
	return fmt.Sprintf("exit code %d (%s)", exit.ExitCode, exit.Reason)
}

const oomKilled = "OOMKilled"

// volumes judges by the ConfigMaps and Secrets themselves. The Event about a failed mount remains after its cause is
// fixed.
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
func (d *diagnostics) mountsOf(p *pod) []mount {
	_, failed := d.warnings[warningKey{p.uid, failedMount}]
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
