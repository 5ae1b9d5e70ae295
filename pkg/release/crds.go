package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"sync"

	"example.com/kubectl-release/pkg/apply/plan"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// The files in crds/ are often many times larger than all the rest of a chart, and seldom change. A record
// therefore notes which live CRD each of them matched. While neither the file nor that CRD's generation has
// changed, there is nothing to decode, download or merge.

// crdDocuments is a chart's crds/ folder, sorted by whether a plan must look at it.
type crdDocuments struct {
	toPlan  []plan.Manifest
	inPlace []history.CRDState
	digests map[string]string // of the documents behind toPlan, by the name of their CRD
}

// findCRDsInPlace returns those of the deployed revision's CRD states that still hold.
func (r *Release) findCRDsInPlace(ctx context.Context, s *snapshot) map[string]history.CRDState {
	inPlace := map[string]history.CRDState{}
	if !s.settled() {
		return inPlace
	}
	var mu sync.Mutex
	var reads sync.WaitGroup
	for _, state := range s.Good.Extra.CRDs {
		reads.Go(func() {
			live, err := r.client.GetMetadata(ctx, kube.CRDs, "", state.Name)
			if err == nil && live.GetUID() == state.UID && live.GetGeneration() == state.Generation {
				mu.Lock()
				defer mu.Unlock()
				inPlace[state.Digest] = state
			}
		})
	}
	reads.Wait()
	return inPlace
}

func (r *Release) sortCRDs(s *snapshot, documents []chart.Document) (crdDocuments, error) {
	crds := crdDocuments{digests: map[string]string{}}
	known, _ := s.crdsInPlace()
	var changed []chart.Document
	for _, document := range documents {
		if state, ok := known[digestOf(document)]; ok {
			crds.inPlace = append(crds.inPlace, state)
		} else {
			changed = append(changed, document)
		}
	}
	var err error
	if crds.toPlan, err = r.decoder.manifests(changed); err != nil {
		return crds, err
	}
	for _, document := range changed {
		objects, _ := r.decoder.decode(document) // decoded above
		for _, m := range objects {
			name := m.Object.GetName()
			// Where two documents give one CRD, or one gives several, each plan has to see them all.
			if _, twice := crds.digests[name]; twice || len(objects) > 1 {
				crds.digests[name] = ""
			} else {
				crds.digests[name] = digestOf(document)
			}
		}
	}
	return crds, nil
}

// states returns the CRDs that a run has applied or found as wanted. A CRD whose update was skipped is not included.
func (d crdDocuments) states(p *plan.Plan, journal plan.Journal) []history.CRDState {
	states := slices.Clip(d.inPlace)
	for _, c := range p.Filter(func(c *plan.Change) bool { return c.FromCRDs && c.Resource == kube.CRDs }) {
		live, matches := journal.Applied(c)
		if c.Action == plan.Unchanged {
			live, matches = c.Live, true
		}
		if digest := d.digests[c.Ref.Name]; matches && digest != "" {
			states = append(states, history.CRDState{Digest: digest, Name: c.Ref.Name, UID: live.GetUID(), Generation: live.GetGeneration()})
		}
	}
	return states
}

func crdNames(states []history.CRDState) []string {
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = state.Name
	}
	return names
}

func digestOf(document chart.Document) string {
	sum := sha256.Sum256([]byte(document.Content))
	return hex.EncodeToString(sum[:])
}
