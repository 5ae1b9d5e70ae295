package e2e

import (
	"net/http"
	"strings"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

// Gateways in front of an API server know fewer forms of a reply than it does.
func TestThroughAGatewayThatKnowsOnlyPlainReplies(t *testing.T) {
	t.Parallel()
	refuse := func(form string, code int) func(testenv.Request) testenv.Fault {
		return func(r testenv.Request) testenv.Fault {
			if strings.Contains(r.Header.Get("Accept"), form) {
				return testenv.Fault{Status: code}
			}
			return testenv.Fault{}
		}
	}
	answerAs := func(mediaType string) func(testenv.Request) testenv.Fault {
		return func(r testenv.Request) testenv.Fault {
			if strings.Contains(r.Header.Get("Accept"), mediaType) {
				r.Header.Set("Accept", mediaType)
			}
			return testenv.Fault{}
		}
	}
	for name, gateway := range map[string]func(testenv.Request) testenv.Fault{
		"406 for every other form": refuse(";as=", http.StatusNotAcceptable),
		"400 for metadata lists":   refuse("PartialObjectMetadataList", http.StatusBadRequest),
		"500 for metadata lists":   refuse("PartialObjectMetadataList", http.StatusInternalServerError),
		"plain JSON":               answerAs("application/json"),
		"whole objects":            answerAs("application/vnd.kubernetes.protobuf"),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := testenv.New(t)
			chart, behind := editionChart(e), e.Proxy(gateway)
			behind.Run("install", "web", chart, "--set", "v=a")
			behind.Run("upgrade", "web", chart, "--set", "v=b")
			expectEdition(t, e, "b")
			behind.Run("list").Says("web", "deployed")
			behind.Run("rollback", "web")
			expectRevisions(t, e, "1:superseded 2:superseded 3:deployed")
			behind.Run("uninstall", "web")
			expectNoEdition(t, e)
		})
	}
}

func TestLegacyDiscoveryShowsTemplatesTheSameAPIs(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	// Other tests add groups of their own.
	chart := e.Chart(testenv.Files{"templates/a.yaml": `{{ range .Capabilities.APIVersions }}{{ if regexMatch "^(v1|apps|batch|autoscaling)" . }}
# {{ . }}{{ end }}{{ end }}`})
	legacy := e.Proxy(func(r testenv.Request) testenv.Fault {
		r.Header.Set("Accept", "application/json")
		if r.Path == "/apis/node.k8s.io/v1" {
			return testenv.Fault{Status: http.StatusNotFound}
		}
		return testenv.Fault{}
	})
	want := e.Run("template", chart, "--dry-run=server").Says("# apps/v1/Scale").Stdout
	repoSame(t, "the APIs", legacy.Run("template", chart, "--dry-run=server").Stdout, want)
}
