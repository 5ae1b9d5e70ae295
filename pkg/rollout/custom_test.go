package rollout

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

// customObject is at generation 2.
func customObject(status string, patches ...string) *kube.Object {
	return object(append([]string{"{apiVersion: example.com/v1, kind: Thing, metadata: {name: one, uid: one, generation: 2}, status: {" + status + "}}"}, patches...)...)
}

// withConditions turns "Ready=True/Reason@2" into a condition with that type, status, reason and observedGeneration.
func withConditions(list ...string) string {
	for i, text := range list {
		text, generation, _ := strings.Cut(text, "@")
		text, reason, _ := strings.Cut(text, "/")
		kind, status, _ := strings.Cut(text, "=")
		list[i] = fmt.Sprintf("{type: %s, status: %q, reason: %q, observedGeneration: %s}", kind, status, reason, generation)
	}
	return "conditions: [" + strings.Join(list, ", ") + "]"
}

// The shapes follow each project's API types and controllers, and the samples in Argo CD's health checks.
func TestCustomStatuses(t *testing.T) {
	const degraded, unreadable State = "degraded", "unreadable"
	is := withConditions
	route := func(list ...string) string {
		return "parents: [{" + is("Accepted=True@2") + "}, {" + is(list...) + "}]"
	}
	for _, c := range []struct {
		name, status string
		want         State
	}{
		{"Argo Rollout, healthy", "observedGeneration: '2', phase: Healthy, " + is("Available=True", "Progressing=True/NewReplicaSetAvailable", "Healthy=True"), Ready},
		{"Argo Rollout, not seen", "observedGeneration: '1', phase: Healthy, " + is("Available=True"), Waiting},
		{"Argo Rollout, degraded before", "observedGeneration: '1', phase: Degraded, " + is("Available=True"), Waiting},
		{"Argo Rollout, under way", "observedGeneration: '2', phase: Progressing, " + is("Available=True", "Progressing=True/ReplicaSetUpdated"), Waiting},
		{"Argo Rollout, paused", "observedGeneration: '2', phase: Paused, " + is("Available=True", "Progressing=Unknown/RolloutPaused", "Paused=True"), Held},
		{"Argo Rollout, degraded", "observedGeneration: '2', phase: Degraded, " + is("Available=True"), degraded},
		{"Argo Rollout, aborted", "observedGeneration: '2', phase: Degraded, " + is("Available=True", "Progressing=False/RolloutAborted"), Failed},
		{"Argo Rollout 0.9, timed out", "observedGeneration: 7bcdbf7bd9, " + is("Available=True", "Progressing=False/ProgressDeadlineExceeded"), Failed},
		{"Argo Rollout 0.9, done", "observedGeneration: 7bcdbf7bd9, " + is("Available=True", "Progressing=True/NewReplicaSetAvailable"), Ready},

		{"cert-manager, issuing", is("Issuing=True/DoesNotExist@2", "Ready=False/DoesNotExist@2"), Waiting},
		{"cert-manager, issued", "revision: 1, " + is("Ready=True/Ready@2"), Ready},
		{"cert-manager, renewing", is("Issuing=True/Renewing@2", "Ready=True/Ready@2"), Ready},
		{"cert-manager, not seen", is("Ready=True/Ready@1"), Waiting},

		{"Crossplane, creating", is("Synced=True/ReconcileSuccess", "Ready=False/Creating"), Waiting},
		{"Crossplane, available", "atProvider: {id: x}, " + is("Synced=True/ReconcileSuccess@2", "Ready=True/Available@1"), Ready},
		{"Crossplane, update refused", is("Synced=False/ReconcileError", "Ready=True/Available"), Waiting},
		{"Sealed Secrets", "observedGeneration: 2, " + is("Synced=True"), Ready},
		{"Crossplane Provider", is("Installed=True", "Healthy=True"), Ready},
		{"Crossplane ProviderConfig", "users: 3", unreadable},

		{"CloudNativePG, new", "phase: Setting up primary, " + is("Ready=False/ClusterIsNotReady"), Waiting},
		{"CloudNativePG, healthy", "phase: Cluster in healthy state, " + is("Ready=True/ClusterIsReady", "ContinuousArchiving=True"), Ready},
		{"CloudNativePG, upgrading", "phase: Upgrading cluster, " + is("Ready=True/ClusterIsReady"), Waiting},
		{"CloudNativePG, failing over", "phase: Failing over, " + is("Ready=False/ClusterIsNotReady"), Waiting},
		{"CloudNativePG, lost", "phase: Cluster is unrecoverable and needs manual intervention, " + is("Ready=False"), Failed},

		{"Strimzi, creating", "observedGeneration: 0, " + is("NotReady=True/Creating"), Waiting},
		{"Strimzi, ready", "observedGeneration: 2, " + is("Warning=True/KafkaStorage", "Ready=True"), Ready},
		{"Strimzi, will try again", "observedGeneration: 2, " + is("NotReady=True/TimeoutException"), Waiting},
		{"Strimzi, paused", "observedGeneration: 2, " + is("ReconciliationPaused=True"), Held},

		{"Rook, updating", "phase: Progressing, state: Creating, " + is("Ready=True/ClusterCreated", "Progressing=True/ClusterProgressing"), Waiting},
		{"Rook, ready", "phase: Ready, state: Created, " + is("Ready=True/ClusterCreated"), Ready},
		{"Rook, external", "phase: Connected, state: Connected, " + is("Connected=True"), Ready},
		{"Rook pool, failure", "phase: Failure", degraded},

		{"Gateway, default status", is("Accepted=Unknown/Pending", "Programmed=Unknown/Pending"), Waiting},
		{"Gateway, no address", is("Accepted=True@2", "Programmed=False/AddressNotAssigned@2"), Waiting},
		{"Gateway, programmed", is("Accepted=True@2", "Programmed=True@2"), Ready},
		{"HTTPRoute, accepted", route("Accepted=True@2", "ResolvedRefs=True@2"), Ready},
		{"HTTPRoute, no backend", route("Accepted=True@2", "ResolvedRefs=False/BackendNotFound@2"), Waiting},
		{"HTTPRoute, one Gateway refuses", route("Accepted=False/NotAllowedByListeners@2"), Waiting},
		{"HTTPRoute, one Gateway lags", route("Accepted=True@1"), Waiting},

		{"Knative, deploying", "observedGeneration: 2, " + is("ConfigurationsReady=Unknown", "Ready=Unknown", "RoutesReady=True"), Waiting},
		{"Knative, ready", "observedGeneration: 2, " + is("ConfigurationsReady=True", "Ready=True", "RoutesReady=True"), Ready},
		{"Knative, revision failed", "observedGeneration: 2, " + is("ConfigurationsReady=False/RevisionFailed", "Ready=False/RevisionFailed"), degraded},

		{"External Secrets, synced", is("Ready=True/SecretSynced"), Ready},
		{"External Secrets, will try again", is("Ready=False/SecretSyncedError"), Waiting},

		{"Stalled", is("Stalled=True@2", "Ready=False@2"), Failed},
		{"Failed", is("Failed=True"), Failed},
		{"Failed for an earlier spec", is("Failed=True@1", "Ready=True@2"), Ready},
		{"Degraded", is("Available=True", "Degraded=True"), degraded},
		{"Degraded in an update", is("Available=True", "Degraded=True", "Progressing=True"), Waiting},
		{"at rest", is("Available=True", "Degraded=False", "Progressing=False"), Ready},
		{"a phase alone", "phase: Creating", Waiting},
		{"a state alone", "state: ready", Ready},
		{"a negated phase", "phase: Not Ready", Waiting},
		{"an unknown phase", "phase: Brewing", unreadable},
		{"a flag", "ready: true", Ready},
		{"a generation alone", "observedGeneration: 2", Ready},
		{"odd types", "phase: 3, conditions: [7, {type: Ready, status: true, reason: 5}]", Ready},
		{"conditions as a map", "conditions: {Ready: x}", unreadable},
	} {
		r := readStatus(customObject(c.status), false)
		got := r.state
		if r.mayPass {
			got = degraded
		} else if r.unreadable {
			got = unreadable
		}
		if got != c.want {
			t.Errorf("%s: %s (%s), want %s", c.name, got, r.message, c.want)
		}
	}
}

func TestCustomVerdicts(t *testing.T) {
	wait := func(status string, patches ...string) *scenario {
		return newScenario(Options{}, blocking(customObject(status, patches...)))
	}
	t.Run("degraded", func(t *testing.T) { wait("phase: Degraded").expect(t, Unsuccessful, 10, 10) })
	t.Run("degraded for a moment", func(t *testing.T) {
		sc := wait("phase: Degraded")
		sc.at(8, customObject("phase: Healthy"))
		sc.expect(t, "", 8, 8)
	})
	t.Run("no sign of a controller", func(t *testing.T) { wait("").expect(t, "", 5, 5) })
	t.Run("a finalizer", func(t *testing.T) {
		wait("", "metadata: {finalizers: [example.com/x]}").expect(t, NoProgress, 300, 300)
	})
	t.Run("another of its kind gets a status", func(t *testing.T) {
		other := "metadata: {name: two, uid: two}"
		sc := newScenario(Options{}, blocking(customObject("")), blocking(customObject("", other)))
		sc.at(1, customObject("phase: Ready", other))
		sc.at(60, customObject("phase: Ready"))
		sc.expect(t, "", 60, 60)
	})
	t.Run("unreadable to the end", func(t *testing.T) {
		sc := wait("")
		sc.at(0, customObject("users: 3"))
		if sc.expect(t, "", 300, 300); sc.trackers[0].progress.State != Held {
			t.Errorf("it is %s", sc.trackers[0].progress.State)
		}
	})
	t.Run("unreadable at the user's timeout", func(t *testing.T) {
		sc := newScenario(Options{Timeout: time.Minute}, blocking(customObject("")))
		sc.at(0, customObject("users: 3"))
		sc.expect(t, TimedOut, 60, 60)
	})
	t.Run("unreadable, and not changed", func(t *testing.T) { wait("users: 3").expect(t, "", 0, 0) })
	for _, status := range []string{"phase: Creating", "phase: Brewing", "members: 1"} {
		t.Run("an app crashes while its database has "+status, func(t *testing.T) {
			sc := newScenario(Options{}, blocking(workloadObject(statefulSet, "web")), Target{Object: customObject("")})
			sc.at(1, customObject(status))
			at := sc.crashes("web", 5, 1)
			sc.recovers(at, "web", 5)
			sc.expect(t, "", at, at+3)
		})
	}
	changed := func(status string) *scenario {
		return newScenario(Options{}, Target{Object: customObject(status), Before: customObject(status, "metadata: {generation: 1}"), Blocking: true})
	}
	t.Run("a failure from before the write", func(t *testing.T) {
		sc := changed("phase: Failed")
		sc.at(40, customObject("phase: Running"))
		sc.expect(t, "", 40, 40)
	})
	t.Run("a success from before the write", func(t *testing.T) {
		sc := changed("phase: Running")
		sc.at(2, customObject("phase: Failed"))
		sc.expect(t, Unsuccessful, 2, 2)
	})
}

func annotated(success, failure string) string {
	return fmt.Sprintf("metadata: {annotations: {%s: %q, %s: %q}}", successAnnotation, success, failureAnnotation, failure)
}

func TestReadinessExpressions(t *testing.T) {
	status := customObject("phase: Up and running, count: 2, done: true, none: null, " + withConditions("A=True", "B=False")).Object["status"].(map[string]any)
	for text, want := range map[string]bool{
		`{.phase} == "Up and running"`: true, `{.status.phase}=='Up and running'`: true, `{.phase} == Up`: false, `{.phase} != Up`: true,
		`{.count} == 2.0`: true, `{.count} >= 2`: true, `{.count} > 2`: false, `{.count} < 10`: true, `{.count} <= 1`: false, `{.count} != 2`: false,
		`{.done} == true`: true, `{.phase} > 1`: false, `{.absent} != x`: false, `{.none} != x`: false, `{.count[3]} == 1`: false,
		`{.conditions[?(@.type=="B")].status} == "False"`: true, `{.conditions[*].status} == True`: true,
	} {
		x, err := parseExpression(text)
		if err != nil || x.holds(status) != want {
			t.Errorf("%s: %v, want %v", text, err, want)
		}
	}
}

func TestReadinessAnnotations(t *testing.T) {
	both := annotated(`["{.a} == 1", "{.b} == 1"]`, `["{.c} == 1"]`)
	for status, want := range map[string]State{"": Waiting, "phase: Ready": Waiting, "b: 1, phase: Failed": Ready, "a: 1, c: 1": Failed, "a: 1, observedGeneration: 1": Waiting} {
		if r := readStatus(customObject(status, both), false); r.state != want {
			t.Errorf("%s: %s, want %s", status, r.state, want)
		}
	}
	for _, bad := range []string{
		``, `[]`, `{.a} == 1`, `[1]`, `[".a == 1"]`, `["{.a}"]`, `["{.a} = 1"]`, `["{.a} =="]`, `["{.a} > x"]`, `["{.a[} == 1"]`, `["{range .a} == 1"]`,
		`["{.a} == 'x"]`, `["{.a} == 1 && {.b} == 1"]`, `["` + strings.Repeat("x", 20000) + `"]`,
	} {
		if _, err := CheckReadinessAnnotations(customObject("", annotated(bad, "[]"))); err == nil || !strings.Contains(err.Error(), "annotation "+successAnnotation) {
			t.Errorf("%.40s: got %v", bad, err)
		}
	}
	lone := customObject("phase: Ready", both, "metadata: {annotations: {"+failureAnnotation+": null}}")
	if warning, err := CheckReadinessAnnotations(lone); err != nil || !strings.Contains(warning, failureAnnotation) || Report(lone).State != Ready {
		t.Errorf("with one annotation: %q, %v, %s", warning, err, Report(lone).State)
	}
}

func FuzzReadinessExpression(f *testing.F) {
	for _, seed := range []string{`{.a} == 1`, `{.list[?(@.a=="x")].b} != 'y'`, `{..a} > 2`, `{.list[-1:]} <= 0`, `{['a']} == "`} {
		f.Add(seed)
	}
	status := customObject("a: 1, list: [{a: x, b: z}, null, [2]]").Object["status"].(map[string]any)
	f.Fuzz(func(t *testing.T, text string) {
		if x, err := parseExpression(text); err == nil && x.holds(status) != x.holds(status) { //nolint:staticcheck // a JSONPath keeps state
			t.Errorf("%q gives two answers", text)
		}
	})
}
