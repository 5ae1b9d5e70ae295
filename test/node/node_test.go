package node

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"example.com/kubectl-release/test/testenv"
)

func TestTheGuestReachesOnlyTheSandbox(t *testing.T) {
	e := testenv.OnRealNode(t)
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer other.Close()
	// An emulator that is not restricted leads 10.0.2.2 to this machine's loopback.
	addresses := fmt.Sprintf("10.0.2.100:5000 10.0.2.100:%[1]d 10.0.2.2:%[1]d", other.Listener.Addr().(*net.TCPAddr).Port)
	try := script("for a in " + addresses + "; do wget -q -O /dev/null http://$a/v2/ 2>/dev/null && echo open || echo closed; done")
	e.Create(withOwnImages(e, "{apiVersion: v1, kind: Pod, metadata: {name: try}, spec: {hostNetwork: true, restartPolicy: Never, "+container(newImage, try)+"}}"))
	e.Await("pod/try", "{.status.phase}", "Succeeded")
	if log := e.Kubectl("logs", "try"); log != "open\nclosed\nclosed\n" {
		t.Errorf("of %s, only the first should be open:\n%s", addresses, log)
	}
}
