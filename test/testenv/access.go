package testenv

import (
	"crypto/rand"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"example.com/kubectl-release/test/sandbox/wire"
)

// Request is a request as it reached a Proxy.
type Request = wire.Request

// Fault is what a Proxy does to one request.
type Fault = wire.Fault

// Proxy is an Env whose programs go through a proxy that records their requests.
type Proxy struct {
	*Env
	*wire.Proxy
}

// Proxy starts a proxy. decide, if not nil, chooses each request's fault, as in Inject.
func (e *Env) Proxy(decide func(Request) Fault) *Proxy {
	e.t.Helper()
	proxy, err := wire.NewProxy(e.Config, e.cluster.Certificate)
	check(e.t, err)
	proxy.Inject(decide)
	e.t.Cleanup(proxy.Close)
	return &Proxy{Env: e.at(proxy.URL), Proxy: proxy}
}

// Distant returns an Env whose programs are a round trip of the given time away from the server.
func (e *Env) Distant(roundTrip time.Duration) *Env {
	e.t.Helper()
	address, err := wire.Link(e.t.Context(), e.Config.Host, roundTrip)
	check(e.t, err)
	return e.at(address)
}

func (e *Env) at(address string) *Env {
	e.t.Helper()
	config := rest.CopyConfig(e.Config)
	config.Host = address
	return e.through(config)
}

// Allow returns a rule for AsRole. Both lists are separated by commas, and the resources are of any API
// group: Allow("get,list", "secrets,deployments").
func Allow(verbs, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{Verbs: strings.Split(verbs, ","), APIGroups: []string{"*"}, Resources: strings.Split(resources, ",")}
}

// AsRole returns an Env whose programs have only these rights, in this namespace.
func (e *Env) AsRole(rules ...rbacv1.PolicyRule) *Env {
	e.t.Helper()
	ctx, create := e.t.Context(), metav1.CreateOptions{}
	name := metav1.ObjectMeta{Name: "user-" + strings.ToLower(rand.Text()[:6])}
	accounts := e.Client.CoreV1().ServiceAccounts(e.Namespace)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: name}, create)
	check(e.t, err)
	// A right to something that does not exist shows when the authorizer has seen the Role.
	rules = append([]rbacv1.PolicyRule{Allow("get", "probes")}, rules...)
	_, err = e.Client.RbacV1().Roles(e.Namespace).Create(ctx, &rbacv1.Role{ObjectMeta: name, Rules: rules}, create)
	check(e.t, err)
	_, err = e.Client.RbacV1().RoleBindings(e.Namespace).Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: name.Name},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Name: name.Name, Namespace: e.Namespace}},
	}, create)
	check(e.t, err)
	e.Eventually("the Role to take effect", func() bool {
		review, err := e.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
			Spec: authorizationv1.SubjectAccessReviewSpec{
				User:               "system:serviceaccount:" + e.Namespace + ":" + name.Name,
				ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: e.Namespace, Verb: "get", Resource: "probes"},
			},
		}, create)
		return err == nil && review.Status.Allowed
	})
	return e.AsServiceAccount(name.Name)
}

// AsServiceAccount returns an Env whose programs have a token of that account in this namespace.
func (e *Env) AsServiceAccount(name string) *Env {
	e.t.Helper()
	token, err := e.Client.CoreV1().ServiceAccounts(e.Namespace).CreateToken(e.t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	check(e.t, err)
	config := rest.CopyConfig(e.Config)
	config.BearerToken = token.Status.Token
	return e.through(config)
}
