package node

import (
	"testing"
	"time"

	"example.com/kubectl-release/test/testenv"
)

func TestVerdicts(t *testing.T) {
	eachScenario(t, func(t *testing.T, e *testenv.Env, s scenario, upgrading func()) {
		const image = "{.spec.template.spec.containers[0].image}"
		before, ref := s.before(t)
		e.Run("install", "web", e.Manifest(withOwnImages(e, before)))
		oldImage := e.Field(ref, image)
		manifests := []string{withOwnImages(e, s.hook)}
		for _, manifest := range s.after {
			manifests = append(manifests, withOwnImages(e, manifest))
		}

		upgrading()
		start := time.Now()
		result := e.Try("upgrade", "web", e.Manifest(manifests...))
		t.Logf("exit code %d after %s", result.Code, time.Since(start).Round(time.Second))
		if len(s.causes) == 0 {
			result.Exits(0)
			if e.Field(ref, image) == oldImage {
				t.Errorf("%s has its old image:\n%s", ref, result)
			}
		} else {
			result.Exits(1).Says(s.causes...)
			e.Expect(ref, image, oldImage)
		}
		// Whichever version is left must be up by now.
		e.Expect(ref, "{.status.readyReplicas}", e.Field(ref, "{.spec.replicas}"))
	})
}
