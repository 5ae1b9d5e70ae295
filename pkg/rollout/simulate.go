package rollout

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/kubectl-release/pkg/kube"
)

// maxSimulated is the most replicas that Simulate takes.
const maxSimulated = 10000

// Simulation describes a Deployment's rolling update.
type Simulation struct {
	Replicas       int
	MaxSurge       string // a number or a percentage; 25% if empty
	MaxUnavailable string // same format as MaxSurge
	Fail           bool   // the new pods never become available, and the rollout is undone
}

// Simulate steps through a rolling update with no cluster, by the rules of the Deployment controller, at one step
// a second. Pods that are created together become available together.
func Simulate(s Simulation) ([]Event, error) {
	w, err := s.workload()
	if err != nil {
		return nil, err
	}
	m := model{workload: w, Progress: Progress{
		Ref: kube.Ref{Group: kube.Deployments.Group, Kind: deployment, Name: "web"}, From: "1", To: "2",
		Budget: w.budget(), Pods: Pods{Old: s.Replicas},
	}}
	m.roll(!s.Fail)
	if s.Fail {
		m.end(Failed, "Stuck: no new pod becomes available, so no more old pods are stopped.")
		// The old ReplicaSet becomes the new one again.
		m.From, m.To, m.Pods, m.waves = "2", "3", Pods{New: m.Pods.Old, OldUnready: m.Pods.Starting}, nil
		m.roll(true)
	}
	m.end(Ready, completeSentence(w))
	return m.events, nil
}

// workload checks the simulation as the API server would check a Deployment.
func (s Simulation) workload() (*workload, error) {
	if s.Replicas < 1 || s.Replicas > maxSimulated {
		return nil, fmt.Errorf("replicas must be from 1 to %d, not %d", maxSimulated, s.Replicas)
	}
	surge, surgeNumber, surgeErr := parseLimit("maxSurge", s.MaxSurge)
	unavailable, number, err := parseLimit("maxUnavailable", s.MaxUnavailable)
	switch {
	case surgeErr != nil || err != nil:
		return nil, cmp.Or(surgeErr, err)
	case unavailable.Type == intstr.String && number > 100:
		return nil, fmt.Errorf("maxUnavailable must be at most 100%%, not %s", s.MaxUnavailable)
	case surgeNumber == 0 && number == 0:
		return nil, errors.New("maxSurge and maxUnavailable cannot both be 0: no pod could start, and none could stop")
	}
	w := &workload{kind: deployment, spec: workloadSpec{Replicas: &s.Replicas}}
	w.spec.Strategy.RollingUpdate.MaxSurge, w.spec.Strategy.RollingUpdate.MaxUnavailable = &surge, &unavailable
	return w, nil
}

func parseLimit(name, text string) (limit intstr.IntOrString, number uint64, err error) {
	text = cmp.Or(strings.TrimSpace(text), "25%")
	digits, percent := strings.CutSuffix(text, "%")
	if number, err = strconv.ParseUint(digits, 10, 32); err != nil || number > maxSimulated {
		return limit, 0, fmt.Errorf("%s must be a whole number up to %d or a percentage, such as 1 or 25%%, not %q", name, maxSimulated, text)
	}
	if percent {
		return intstr.FromString(text), number, nil
	}
	return intstr.FromInt32(int32(number)), number, nil
}

// model is a Deployment in a simulation.
type model struct {
	Progress
	workload *workload
	waves    []int // the starting pods, by when they were created
	timeline Timeline
	elapsed  time.Duration
	events   []Event
}

// roll runs one rollout until nothing more can happen.
func (m *model) roll(healthy bool) {
	m.State, m.timeline, m.elapsed = Waiting, Timeline{}, 0
	for ; ; m.elapsed += time.Second {
		now := m.Pods
		m.timeline.record(m.elapsed, now)
		moved := m.step(healthy)
		if !moved && healthy {
			return
		}
		event := Event{Progress: m.Progress, Elapsed: m.elapsed, Blocking: true}
		event.Pods, event.Message = now, waitingSentence(m.Budget, now, false)
		if m.events = append(m.events, event); !moved {
			m.elapsed += time.Second
			return
		}
	}
}

// step makes the next change, and reports whether there was one. The controller acts before any pod does.
func (m *model) step(healthy bool) bool {
	p := &m.Pods
	switch up, down := m.Budget.mayStart(*p), m.Budget.mayStop(*p); {
	case up > 0:
		p.Starting, m.waves = p.Starting+up, append(m.waves, up)
	case down > 0:
		unready := min(down, p.OldUnready)
		p.OldUnready, p.Old, p.Terminating = p.OldUnready-unready, p.Old-(down-unready), p.Terminating+down
	case p.Terminating > 0:
		p.Terminating = 0
	case healthy && len(m.waves) > 0:
		p.New, p.Starting, m.waves = p.New+m.waves[0], p.Starting-m.waves[0], m.waves[1:]
	default:
		return false
	}
	return true
}

func (m *model) end(state State, message string) {
	m.State, m.Message = state, message
	m.events = append(m.events, Event{Progress: m.Progress, Elapsed: m.elapsed, Blocking: true, Timeline: m.timeline.until(m.elapsed)})
}
