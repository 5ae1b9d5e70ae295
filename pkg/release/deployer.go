package release

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"example.com/kubectl-release/internal/nested"
	"example.com/kubectl-release/pkg/history"
	"example.com/kubectl-release/pkg/kube"
)

// askWhoDeploys starts to ask the cluster for its name for the user. It is called before the operation waits for
// its first read, so the answer is there when the record needs it.
func (r *Release) askWhoDeploys(ctx context.Context, opts Options) {
	if r.user == nil && opts.DryRun == NoDryRun {
		r.user = inBackground(func() (string, error) { return userName(ctx, r.client) })
	}
}

// deployer is who runs the operation, as far as that is known.
func (r *Release) deployer() history.Deployer {
	deployer := history.Deployer{Job: r.Secrets.Text(r.Job)}
	if r.user != nil {
		deployer.User, _ = r.user() // a cluster need not answer, and no deploy depends on it
	}
	return deployer
}

// userName sends a SelfSubjectReview, which stores nothing and which every user may create.
func userName(ctx context.Context, client *kube.Client) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	body, err := client.Do(ctx, kube.Request{
		Method: http.MethodPost, Path: "/apis/authentication.k8s.io/v1/selfsubjectreviews", Once: true,
		Body: []byte(`{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}`),
	})
	if err != nil {
		return "", err
	}
	var review map[string]any
	err = json.Unmarshal(body, &review)
	return nested.Get[string](review, "status", "userInfo", "username"), err
}
