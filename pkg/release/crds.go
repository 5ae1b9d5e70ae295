package release

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"sync"

	"example.com/kubectl-release/pkg/apply"
	"example.com/kubectl-release/pkg/chart"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// The files in crds/ are often many times larger than all the rest of a chart, and seldom change. A record
// therefore notes which live CRD each of them matched. While neither the file nor that CRD's generation has
// changed, there is nothing to decode, download or merge.

// crdDocuments is a chart's crds/ folder, sorted by whether a plan must look at it.
type crdDocuments struct {
	toPlan  []apply.Manifest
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

// states returns what to record once the plan's CRDs have been applied.
func (d crdDocuments) states(plan *apply.Plan) []history.CRDState {
	states := d.inPlace
	for _, c := range plan.Changes {
		live, digest := c.Current(), d.digests[c.Ref.Name]
		if c.FromCRDs && c.Resource == kube.CRDs && digest != "" && (c.Done || c.Action == apply.Unchanged) {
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
