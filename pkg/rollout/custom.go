package rollout

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	deploymentutil "k8s.io/kubectl/pkg/util/deployment"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/internal/words"
	"example.com/kubectl-release/pkg/kube"
)

// reading is what an object's status says about it.
type reading struct {
	state   State
	message string
	// mayPass marks a failure that its controller may still recover from, such as Degraded.
	mayPass bool
	// unanswered says that no controller has written a status for the present spec.
	unanswered bool
	// unreadable says that there is a status, with nothing in it that we know.
	unreadable bool
}

// customStatus is the part of a custom resource's status that follows common conventions.
type customStatus struct {
	fields     map[string]any
	conditions conditions
	phase      string // or state
	phaseText  string // such as "Its phase is Creating: waiting for a volume"
}

func parseCustomStatus(obj *kube.Object) customStatus {
	s := customStatus{fields: nested.Get[map[string]any](obj.Object, "status"), conditions: conditionsOf(obj)}
	// Gateway API's routes and policies have a list of conditions for each Gateway, and Prometheus' monitors for each server.
	for _, list := range []string{"parents", "ancestors", "bindings"} {
		for _, item := range nested.Items(s.fields, list) {
			s.conditions = append(s.conditions, conditionsIn(item)...)
		}
	}
	text := func(name string) string { return nested.Get[string](s.fields, name) }
	for _, name := range []string{"state", "phase"} {
		if text(name) != "" {
			s.phase = text(name)
			s.phaseText = clause("Its "+name+" is "+s.phase, cmp.Or(text("message"), text("phaseReason"), text("reason")))
		}
	}
	return s
}

// find returns the first condition of one of the types that match accepts.
func (s customStatus) find(match func(condition) bool, types ...string) (condition, bool) {
	for _, kind := range types {
		for _, c := range s.conditions {
			if c.Type == kind && match(c) {
				return c, true
			}
		}
	}
	return condition{}, false
}

// phaseIs reports whether the phase is one of the words, or a sentence that holds one, as CloudNativePG's are.
func (s customStatus) phaseIs(known ...string) bool {
	return slices.ContainsFunc(strings.Fields(strings.ToLower(s.phase)), func(word string) bool { return slices.Contains(known, word) })
}

// mainType is the type of the condition that summarizes the others, or "".
func (s customStatus) mainType() string {
	main, _ := s.find(func(condition) bool { return true },
		"Ready", "Available", "Healthy", "Programmed", "Established", "Succeeded", "Complete", "Completed", "Accepted",
		"Synced", "Reconciled", "Valid", "RecommendationProvided")
	return main.Type
}

// observedGeneration is the oldest generation that the status or a deciding condition names, or 0 if none does.
func (s customStatus) observedGeneration() int64 {
	observed := generationIn(s.fields)
	for _, c := range s.conditions {
		deciding := c.Type == s.mainType() || c.Type == "Synced" || c.Type == "Stalled" && c.holds()
		// Crossplane leaves Ready as it is while a resource stays ready, and renews only Synced.
		if c.Type != "Synced" && s.conditions.get("Synced").ObservedGeneration != 0 {
			deciding = false
		}
		if deciding && c.ObservedGeneration != 0 && (observed == 0 || c.ObservedGeneration < observed) {
			observed = c.ObservedGeneration
		}
	}
	return observed
}

// generationIn reads observedGeneration, which Argo Rollouts writes as a string. One that is no number reads as 0.
func generationIn(fields map[string]any) int64 {
	if number, err := strconv.ParseInt(nested.Get[string](fields, "observedGeneration"), 10, 64); err == nil {
		return number
	}
	return nested.Get[int64](fields, "observedGeneration")
}

// outOfDate returns the reading of a status that is about an earlier spec.
func outOfDate(obj *kube.Object, observed int64) (reading, bool) {
	message := fmt.Sprintf("Its status is out of date: no controller has answered generation %d.", obj.GetGeneration())
	return reading{state: Waiting, message: message, unanswered: true}, observed != 0 && observed < obj.GetGeneration()
}

const noStatus = "It has no status: no controller has answered."

// readCustom judges a custom resource. A sign of failure has priority over a sign of success, since controllers leave
// conditions such as Available true while old pods still serve.
func readCustom(obj *kube.Object) reading {
	if !hasStatus(obj) {
		return reading{state: Waiting, message: noStatus, unanswered: true}
	}
	s := parseCustomStatus(obj)
	if r, stale := outOfDate(obj, s.observedGeneration()); stale {
		return r
	}
	// A condition that was last set for an earlier spec is not evidence that the current spec fails.
	s.conditions = slices.DeleteFunc(s.conditions, func(c condition) bool {
		return c.Type != s.mainType() && c.ObservedGeneration != 0 && c.ObservedGeneration < obj.GetGeneration()
	})
	if r := cmp.Or(s.failure(), s.pause(), s.workInProgress(), s.degradation(), s.readiness(obj)); r.state != "" {
		return r
	}
	return reading{state: Waiting, message: sentence("Its status does not say whether it is ready", s.phaseText), unreadable: true}
}

func (c condition) sentence() string { return sentence(c.Type+" is "+c.Status, c.Reason, c.Message) }

// failure finds a failure that the controller reports as final.
func (s customStatus) failure() reading {
	if c, found := s.find(condition.holds, "Stalled", "Failed", "InvalidSpec"); found {
		return reading{state: Failed, message: c.sentence()}
	}
	gaveUp := func(c condition) bool {
		return !c.holds() && (c.Reason == deploymentutil.TimedOutReason || c.Reason == "RolloutAborted")
	}
	if c, found := s.find(gaveUp, "Progressing"); found {
		return reading{state: Failed, message: sentence(cmp.Or(s.phaseText, c.sentence()))}
	}
	if s.phaseIs("failed", "unrecoverable") {
		return reading{state: Failed, message: sentence(s.phaseText)}
	}
	if s.phaseIs("degraded", "error", "failure", "invalid", "rejected", "unhealthy") {
		return reading{state: Failed, message: sentence(s.phaseText), mayPass: true}
	}
	return reading{}
}

func (s customStatus) pause() reading {
	if c, found := s.find(condition.holds, "ReconciliationPaused"); found {
		return reading{state: Held, message: c.sentence()}
	}
	if s.phaseIs("paused", "suspended") {
		return reading{state: Held, message: sentence(s.phaseText)}
	}
	return reading{}
}

func (s customStatus) workInProgress() reading {
	if s.phaseIs("pending", "creating", "progressing", "initializing", "provisioning", "starting", "updating", "upgrading", "upgrade",
		"reconciling", "deploying", "installing", "applying", "connecting", "waiting", "setting", "restarted", "progress", "not", "notready") {
		return reading{state: Waiting, message: sentence(s.phaseText)}
	}
	// Controllers that follow the Deployment's example leave Progressing true when they are done.
	busy := func(c condition) bool {
		done := words.Mentions(c.Reason, "available", "complete", "succe") && !words.Mentions(c.Reason, "unavailable", "incomplete", "notavailable")
		return c.holds() && (c.Type != "Progressing" || !done && !s.phaseIsReady())
	}
	if c, found := s.find(busy, "Reconciling", "Progressing", "NotReady"); found {
		return reading{state: Waiting, message: c.sentence()}
	}
	return reading{}
}

// degradation counts only when no work is in progress, since some operators are Degraded all through an update.
func (s customStatus) degradation() reading {
	if c, found := s.find(condition.holds, "Degraded", "Failure"); found {
		return reading{state: Failed, message: c.sentence(), mayPass: true}
	}
	// Knative says so in this way. Other controllers give reasons that end in Failed to errors that they retry.
	if c := s.conditions.get("Ready"); c.Reason == "RevisionFailed" && !c.holds() {
		return reading{state: Failed, message: c.sentence(), mayPass: true}
	}
	return reading{}
}

func (s customStatus) phaseIsReady() bool {
	return s.phaseIs("ready", "running", "healthy", "active", "available", "succeeded", "success", "successful", "complete", "completed",
		"bound", "established", "deployed", "installed", "provisioned", "connected", "synced", "accepted", "valid", "online", "ok")
}

func (s customStatus) readiness(obj *kube.Object) reading {
	ready := reading{state: Ready, message: "Ready."}
	unmet := func(c condition) bool { return !c.holds() }
	if c, found := s.find(unmet, "Synced", "Reconciled", "Accepted", "ResolvedRefs", s.mainType()); found {
		return reading{state: Waiting, message: c.sentence()}
	}
	flag, hasFlag := s.fields["ready"].(bool)
	readyReplicas, hasReplicas := s.fields["readyReplicas"].(int64)
	wanted, wantsReplicas := nested.Get[any](obj.Object, "spec", "replicas").(int64)
	switch {
	case s.mainType() != "":
		return ready
	case hasFlag && !flag:
		return reading{state: Waiting, message: "Its status says that it is not ready."}
	case hasFlag, s.phaseIsReady():
		return ready
	case s.phase != "":
		return reading{}
	case hasReplicas && wantsReplicas && readyReplicas < wanted:
		return reading{state: Waiting, message: fmt.Sprintf("Only %d of %d replicas are ready.", readyReplicas, wanted)}
	case hasReplicas && wantsReplicas:
		return ready
	case len(s.fields) == 1 && generationIn(s.fields) != 0: // its controller reports only that it has seen the spec
		return ready
	}
	return reading{}
}
