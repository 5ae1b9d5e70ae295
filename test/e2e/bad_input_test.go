package e2e

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"k8s.io/client-go/rest"

	"example.com/kubectl-release/test/sandbox"
	"example.com/kubectl-release/test/testenv"
)

// refusedBriefly checks for exit code 1 and a short error, with the given words, on stderr alone.
func refusedBriefly(t *testing.T, r testenv.Result, words ...string) {
	t.Helper()
	r.Exits(1).Says("Error: ").Says(words...).Omits("goroutine ", "Usage:", "memcache.go")
	if r.Stdout != "" || strings.Count(r.Stderr, "\n") > 12 {
		t.Errorf("want a short error and no result:\n%s", r)
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	web := examplePath(t, "web")
	e.Run("install", "web", web, "--wait=false")
	brokenTemplate := e.Chart(testenv.Files{"templates/map.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n data: [\n"})
	for name, c := range map[string]struct{ args, says []string }{
		"missing chart":         {[]string{"install", "new", "./nowhere"}, []string{"nowhere"}},
		"missing values":        {[]string{"upgrade", "web", web, "-f", "nowhere.yaml"}, []string{"nowhere.yaml"}},
		"broken values":         {[]string{"upgrade", "web", web, "-f", e.File("tab.yaml", "image:\n\ttag: a\n")}, []string{"tab.yaml", "2"}},
		"broken template":       {[]string{"install", "new", brokenTemplate}, []string{"templates/map.yaml", "data: ["}},
		"broken manifest":       {[]string{"install", "new", e.File("open.yaml", "kind: [\n")}, []string{"open.yaml"}},
		"schema, by flag":       {[]string{"upgrade", "web", web, "--set", "replicas=-1"}, []string{"replicas", "--set"}},
		"schema, by file":       {[]string{"install", "new", web, "-f", e.File("many.yaml", "message: a\nreplicas: many\n")}, []string{"replicas", "many.yaml:2"}},
		"upgrade of nothing":    {[]string{"upgrade", "nothing", web}, []string{"nothing", "--install"}},
		"rollback of nothing":   {[]string{"rollback", "nothing"}, []string{"nothing", "list"}},
		"uninstall of nothing":  {[]string{"uninstall", "nothing"}, []string{"nothing", "list"}},
		"status of nothing":     {[]string{"status", "nothing"}, []string{"nothing", "list"}},
		"history of nothing":    {[]string{"history", "nothing"}, []string{"nothing", "list"}},
		"unknown revision":      {[]string{"rollback", "web", "7"}, []string{"7", "history"}},
		"name in use":           {[]string{"install", "web", web}, []string{"web", "upgrade"}},
		"no name":               {[]string{"install", web}, []string{"--generate-name"}},
		"invalid name":          {[]string{"install", "My_App", web}, []string{"My_App"}},
		"missing namespace":     {[]string{"install", "new", web, "-n", e.Namespace + "-x"}, []string{e.Namespace + "-x", "--create-namespace"}},
		"unknown context":       {[]string{"install", "new", web, "--context", "elsewhere"}, []string{"elsewhere"}},
		"misspelt flag":         {[]string{"upgrade", "web", web, "--dryrun"}, []string{"--dryrun", "--help"}},
		"timeout with no units": {[]string{"upgrade", "web", web, "--timeout", "300"}, []string{"--timeout", "300"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := e.For(t).Proxy(nil)
			refusedBriefly(t, p.Try(c.args...), c.says...)
			if writes := p.Writes(); len(writes) > 0 {
				t.Errorf("it wrote: %v", writes)
			}
		})
	}
}

func TestBadInputWithNoCluster(t *testing.T) {
	t.Parallel()
	e := testenv.Offline(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	listener.Close()
	if err := sandbox.WriteKubeconfig(e.Kubeconfig, &rest.Config{Host: "https://" + address, BearerToken: "none"}, ""); err != nil {
		t.Fatal(err)
	}
	for _, args := range [][]string{{"install", "web", examplePath(t, "web")}, {"uninstall", "web"}, {"list"}} {
		refusedBriefly(t, e.Try(args...), address, "--context")
	}
	refusedBriefly(t, e.Try("list", "--kubeconfig", "nowhere"), "nowhere")
}

func TestBadInputWithNoRights(t *testing.T) {
	t.Parallel()
	e := testenv.New(t)
	web := examplePath(t, "web")
	const all = "get,list,watch,create,update,patch,delete"
	expired := e.Proxy(func(testenv.Request) testenv.Fault { return testenv.Fault{Status: http.StatusUnauthorized} })
	refusedBriefly(t, expired.Try("install", "web", web), "credentials")
	refusedBriefly(t, e.AsRole().Try("install", "web", web), "secrets", "auth can-i")
	refusedBriefly(t, e.AsRole(testenv.Allow("get,list,watch", "*")).Try("install", "web", web), "cannot create")
	refusedBriefly(t, e.AsRole(testenv.Allow("get,list,watch", "*"), testenv.Allow(all, "secrets,configmaps,services")).Try("install", "web", web),
		"Deployment/web", "cannot create")
	for _, kind := range []string{"secrets", "configmaps", "services", "deployments"} {
		e.Expect(kind, "{.items[*].metadata.name}", "")
	}
}
