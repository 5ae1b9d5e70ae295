package rollout

import (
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
// has succeeded. Without Events, it is the wait of a user who may not list them.
func replay(t *testing.T, lines []recordedLine, withEvents bool) (Failure, time.Duration) {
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
	for now := began; now.Sub(began) < time.Hour; {
		for len(lines) > 0 && !lines[0].At.After(now) {
			sc.deliver(lines[0].Object, lines[0].Type == "DELETED", now)
			lines = lines[1:]
		}
		sc.noteMissingMounts()
		if failed := sc.evaluate(sc.open, now); failed != nil {
			return *failed.failure, now.Sub(began)
		}
		if !sc.waiting() {
			return Failure{}, now.Sub(began)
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

// recordedVerdict is how a recording must end, and between which seconds. No reason means success.
type recordedVerdict struct {
	reason           Reason
	cause            string
	earliest, latest float64
}

// recordedVerdicts goes by a recording's name, less the version of its kubelet.
var recordedVerdicts = map[string]recordedVerdict{}

func TestRecordingsFromARealNode(t *testing.T) {
	paths, _ := filepath.Glob("testdata/recordings/*.jsonl.gz")
	if len(paths) == 0 {
		t.Fatal("there are no recordings")
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".jsonl.gz")
		t.Run(name, func(t *testing.T) {
			scenarioName, _, _ := strings.Cut(name, "-kubelet-")
			want, known := recordedVerdicts[scenarioName]
			if !known {
				t.Error("add its verdict to recordedVerdicts")
			}
			lines := readRecording(t, path)
			failure, took := replay(t, lines, true)
			if failure.Reason != want.reason || !strings.Contains(failure.Cause, want.cause) || took.Seconds() < want.earliest || took.Seconds() > want.latest {
				t.Errorf("ended after %s with %q %s; want %+v", took, failure.Reason, failure.Cause, want)
			}
			if failure, took := replay(t, lines, false); failure.Reason != want.reason {
				t.Errorf("without Events, ended after %s with %q %s; want %q", took, failure.Reason, failure.Cause, want.reason)
			}
		})
	}
}
