package rollout

import (
	"cmp"
	"compress/gzip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/kubectl-release/pkg/kube"
)

// recordedLine is a watch event from a real node or, with the type APPLIED, a write that the wait is for.
type recordedLine struct {
	At             time.Time
	Type           string
	Object, Before *kube.Object
}

func readRecording(t *testing.T, path string) []recordedLine {
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var lines []recordedLine
	for decoder := json.NewDecoder(unpacked); decoder.More(); {
		var line recordedLine
		if err := decoder.Decode(&line); err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
	return lines
}

// replay judges a recording as the watcher would: after each change, and at each tick. With no failure, the wait
// has succeeded. Without Events, it is the wait of a user who may not list them. The delay runs from the first
// problem that was shown or, for a success, from when kubectl rollout status would have ended. So it does not depend
// on how slow the recorded node was to start a pod.
func replay(t *testing.T, lines []recordedLine, withEvents bool) (failure Failure, delay time.Duration) {
	var targets []Target
	var began time.Time
	for _, line := range lines {
		if line.Type == "APPLIED" {
			targets, began = append(targets, Target{Object: line.Object, Before: line.Before, Blocking: true}), line.At
		}
	}
	sc := newScenarioAt(began, Options{WaitForJobs: true}, targets...)
	if !withEvents {
		sc.pullState[targets[0].Object.GetNamespace()] = unavailable
	}
	lines = slices.DeleteFunc(slices.Clone(lines), func(line recordedLine) bool {
		isEarlierVersion := slices.ContainsFunc(targets, func(target Target) bool {
			return target.Object.GetUID() == line.Object.GetUID() && line.Object.GetGeneration() < target.Object.GetGeneration()
		})
		return line.Type == "APPLIED" || isEarlierVersion || line.Object.GetKind() == "Event" && !withEvents
	})
	var firstProblem, lastIncomplete time.Time
	for now := began; now.Sub(began) < time.Hour; {
		for len(lines) > 0 && !lines[0].At.After(now) {
			sc.deliver(lines[0].Object, lines[0].Type == "DELETED", now)
			lines = lines[1:]
		}
		sc.noteMissingMounts()
		failed := sc.evaluate(sc.open, now)
		for _, tracker := range sc.trackers {
			if tracker.progress.Problem != "" {
				firstProblem = cmp.Or(firstProblem, now)
			}
			if w := tracker.workload; w == nil || !w.observed() || !complete(w) {
				lastIncomplete = now
			}
		}
		if failed != nil {
			if p := failed.symptom.pod; p != nil && slices.ContainsFunc(p.containers, func(c container) bool { return c.RestartCount > enoughRestarts }) {
				t.Errorf("the verdict came after more than %d restarts", enoughRestarts)
			}
			return *failed.failure, now.Sub(cmp.Or(firstProblem, began))
		}
		if !sc.waiting() {
			return Failure{}, now.Sub(lastIncomplete)
		}
		now = now.Add(tick)
		if len(lines) > 0 && lines[0].At.Before(now) {
			now = lines[0].At
		}
	}
	t.Fatal("the wait never ended")
	return Failure{}, 0
}

// noteMissingMounts stands in for the watches of mounted ConfigMaps, none of which exists in a recording.
func (sc *scenario) noteMissingMounts() {
	for _, t := range sc.trackers {
		if p := firstPod(t.counts.fresh, (*pod).beingCreated); p != nil {
			for _, m := range sc.mountsOf(p) {
				sc.updateConfig(m.ref, kube.Update{})
			}
		}
	}
}

// recordedVerdict is how a recording must end. No reason means success.
type recordedVerdict struct {
	reason Reason
	cause  string
	within time.Duration // the longest delay
}

// recordedVerdicts goes by a recording's name, less the version of its kubelet.
func recordedVerdicts() map[string]recordedVerdict {
	atOnce, settled := recordedVerdict{within: time.Second}, recordedVerdict{within: defaultSettle + time.Second}
	// The recorded node is slow to restart a container, so replay also checks the number of restarts.
	crashes := func(cause string) recordedVerdict { return recordedVerdict{CrashLoop, cause, 130 * time.Second} }
	return map[string]recordedVerdict{
		"healthy-with-probe":         atOnce,
		"long-startup-probe":         atOnce,
		"healthy-without-probes":     settled,
		"slow-pull":                  settled,
		"very-slow-pull":             settled,
		"failed-pull-then-slow-pull": settled,
		"crash-until-database":       settled,
		"crash-until-slow-database":  settled,

		"exit-after-1s":           crashes("exit code 1"),
		"exit-after-2s":           crashes("exit code 1"),
		"exit-after-4s":           crashes("exit code 1"),
		"crash-loop":              crashes("exit code 1"),
		"crashing-init-container": crashes("container setup"),
		"bad-command":             crashes("StartError"),
		"out-of-memory":           crashes("out of memory"),

		"image-not-found":          {ImagePull, "not found", 31 * time.Second},
		"invalid-image-name":       {ImagePull, "invalid reference format", 3 * time.Second},
		"missing-configmap":        {MissingConfig, `configmap "absent" not found`, 31 * time.Second},
		"missing-configmap-volume": {MissingConfig, `configmap "absent" not found`, 31 * time.Second},
		"never-ready":              {NoProgress, "progress deadline of 90s", 110 * time.Second},
		"failed-hook":              {Unsuccessful, "BackoffLimitExceeded", time.Minute},
		"rejected-sysctl":          {Rejected, "SysctlForbidden", 11 * time.Second},
		"rejected-out-of-cpu":      {Rejected, "OutOfcpu", 11 * time.Second},
	}
}

func TestRecordingsFromARealNode(t *testing.T) {
	paths, _ := filepath.Glob("testdata/recordings/*.jsonl.gz")
	if len(paths) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl.gz")
		t.Run(name, func(t *testing.T) {
			scenarioName, _, _ := strings.Cut(name, "-kubelet-")
			want, known := recordedVerdicts()[scenarioName]
			if !known {
				t.Fatal("add its verdict to recordedVerdicts")
			}
			lines := readRecording(t, path)
			failure, took := replay(t, lines, true)
			if failure.Reason != want.reason || !strings.Contains(failure.Cause, want.cause) || took > want.within {
				t.Errorf("ended after %s with %q %s; want %+v", took, failure.Reason, failure.Cause, want)
			}
			if failure, took := replay(t, lines, false); failure.Reason != want.reason {
				t.Errorf("without Events, ended after %s with %q %s; want %q", took, failure.Reason, failure.Cause, want.reason)
			}
		})
	}
}
