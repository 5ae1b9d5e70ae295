package merge

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestManagedBy(t *testing.T) {
	in := Input{Live: parse(`{apiVersion: v1, kind: Service, metadata: {finalizers: [ours, theirs]},
  spec: {clusterIP: a, selector: {a: a}, ports: [{port: 53, protocol: TCP, name: a, nodePort: 1}, {port: 53, protocol: UDP}]}}`)}
	editedBy("helm", `{"f:metadata": {"f:finalizers": {'v:"ours"': {}}}}`)(&in)
	editedBy("helm", `{"f:spec": {"f:selector": {}, "f:ports": {'k:{"port":53,"protocol":"TCP"}': {".": {}, "f:name": {}}}}}`)(&in)
	editedBy("other", `{"f:spec": {"f:clusterIP": {}}}`)(&in)
	editedBy("broken", `{"k:[": {}}`)(&in)
	want := parse(`{apiVersion: v1, kind: Service, metadata: {finalizers: [ours]}, spec: {selector: {a: a}, ports: [{port: 53, protocol: TCP, name: a}]}}`)
	if diff := cmp.Diff(want, ManagedBy(in.Live, "helm")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if got := ManagedBy(in.Live, "broken"); got != nil {
		t.Errorf("an entry that cannot be read owns %v", got)
	}
}
