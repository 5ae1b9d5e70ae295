package kube

import (
	"context"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apidiscovery "k8s.io/api/apidiscovery/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// rootReply is what /api or /apis answers. Items is the aggregated form. The others are the legacy form, which is all
// that some proxies serve.
type rootReply struct {
	Items    []apidiscovery.APIGroupDiscovery `json:"items"`
	Versions []string                         `json:"versions"`
	Groups   []metav1.APIGroup                `json:"groups"`
}

// groupsAt returns the groups under /api or /apis.
func (c *Client) groupsAt(ctx context.Context, root string) ([]apidiscovery.APIGroupDiscovery, error) {
	var reply rootReply
	if err := c.getJSON(ctx, Request{Path: root, Accept: acceptDiscovery}, &reply); err != nil {
		return nil, err
	}
	if len(reply.Items) > 0 {
		return reply.Items, nil
	}
	groups := reply.legacyGroups()
	var requests errgroup.Group
	for _, group := range groups {
		for i := range group.Versions {
			requests.Go(func() error { return c.readResources(ctx, root, group.Name, &group.Versions[i]) })
		}
	}
	return groups, requests.Wait()
}

// legacyGroups returns the groups with their versions, the preferred one first, and no resources yet.
func (r rootReply) legacyGroups() []apidiscovery.APIGroupDiscovery {
	var groups []apidiscovery.APIGroupDiscovery
	add := func(name string, versions []string) {
		group := apidiscovery.APIGroupDiscovery{ObjectMeta: metav1.ObjectMeta{Name: name}}
		for _, version := range versions {
			group.Versions = append(group.Versions, apidiscovery.APIVersionDiscovery{Version: version})
		}
		groups = append(groups, group)
	}
	if len(r.Versions) > 0 {
		add("", r.Versions)
	}
	for _, group := range r.Groups {
		var versions []string
		for _, v := range group.Versions {
			if v.Version == group.PreferredVersion.Version {
				versions = slices.Insert(versions, 0, v.Version)
			} else {
				versions = append(versions, v.Version)
			}
		}
		add(group.Name, versions)
	}
	return groups
}

// readResources fills a version in. A named group that is out of service is marked stale, as aggregated discovery marks one
// whose server is down.
func (c *Client) readResources(ctx context.Context, root, group string, version *apidiscovery.APIVersionDiscovery) error {
	var list metav1.APIResourceList
	err := c.getJSON(ctx, Request{Path: path.Join(root, group, version.Version)}, &list)
	if group != "" && isOutOfService(err) {
		version.Freshness = apidiscovery.DiscoveryFreshnessStale
		return nil
	}
	version.Resources = aggregatedResources(list.APIResources)
	return err
}

// isOutOfService is false for connection errors and rate limits, which says nothing about one group.
func isOutOfService(err error) bool {
	return apierrors.IsServiceUnavailable(err) || apierrors.IsInternalError(err) || apierrors.IsNotFound(err) || apierrors.IsForbidden(err)
}

// aggregatedResources puts each entry such as deployments/status under its resource.
func aggregatedResources(legacy []metav1.APIResource) []apidiscovery.APIResourceDiscovery {
	subresources := map[string][]apidiscovery.APISubresourceDiscovery{}
	for _, r := range legacy {
		if parent, name, ok := strings.Cut(r.Name, "/"); ok {
			sub := apidiscovery.APISubresourceDiscovery{Subresource: name, ResponseKind: &metav1.GroupVersionKind{Kind: r.Kind}, Verbs: r.Verbs}
			subresources[parent] = append(subresources[parent], sub)
		}
	}
	var resources []apidiscovery.APIResourceDiscovery
	for _, r := range legacy {
		if strings.Contains(r.Name, "/") {
			continue
		}
		scope := apidiscovery.ScopeCluster
		if r.Namespaced {
			scope = apidiscovery.ScopeNamespace
		}
		resources = append(resources, apidiscovery.APIResourceDiscovery{
			Resource: r.Name, SingularResource: r.SingularName, ShortNames: r.ShortNames, Scope: scope, Verbs: r.Verbs,
			ResponseKind: &metav1.GroupVersionKind{Kind: r.Kind}, Subresources: subresources[r.Name],
		})
	}
	return resources
}
