package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	apidiscovery "k8s.io/api/apidiscovery/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
)

// Aggregated discovery lists every resource in two requests. It is beta from Kubernetes 1.27 and stable from 1.30.
const acceptDiscovery = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList," +
	"application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json"

// Discovery is what a cluster serves.
type Discovery struct {
	Version version.Info

	groups       []apidiscovery.APIGroupDiscovery
	byKind       map[schema.GroupKind][]Resource // the preferred version first
	subresources map[Resource][]apidiscovery.APISubresourceDiscovery
	down         map[string]bool // groups with an aggregated server that does not answer
}

// Discover returns what the cluster serves. The answer is kept until Rediscover.
func (c *Client) Discover(ctx context.Context) (*Discovery, error) {
	c.discoveryMu.Lock()
	defer c.discoveryMu.Unlock()
	if c.discovery != nil {
		return c.discovery, nil
	}
	var info version.Info
	var core, named []apidiscovery.APIGroupDiscovery
	var group errgroup.Group
	group.Go(func() (err error) {
		named, err = c.groupsAt(ctx, "/apis")
		return err
	})
	group.Go(func() (err error) {
		core, err = c.groupsAt(ctx, "/api")
		return err
	})
	group.Go(func() error { return c.getJSON(ctx, Request{Path: "/version"}, &info) })
	if err := group.Wait(); err != nil {
		return nil, err
	}
	if len(core) == 0 {
		return nil, fmt.Errorf("%s does not answer like a Kubernetes API server: /api lists no version", c.config.Host)
	}
	c.discovery = newDiscovery(info, append(core, named...))
	return c.discovery, nil
}

// Rediscover asks the cluster again, as is needed after a CRD has been added.
func (c *Client) Rediscover(ctx context.Context) (*Discovery, error) {
	c.discoveryMu.Lock()
	c.discovery = nil
	c.discoveryMu.Unlock()
	return c.Discover(ctx)
}

// Serves reports whether the cluster says, at this moment, that it serves a resource of a named group.
func (c *Client) Serves(ctx context.Context, res Resource) bool {
	var list metav1.APIResourceList
	err := c.getJSON(ctx, Request{Path: "/apis/" + res.APIVersion()}, &list)
	return err == nil && slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == res.Plural })
}

func (c *Client) getJSON(ctx context.Context, req Request, into any) error {
	body, err := c.DoOrPlain(ctx, req)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, into); err != nil {
		return fmt.Errorf("%s does not answer like a Kubernetes API server: %w", c.config.Host, err)
	}
	return nil
}

func newDiscovery(info version.Info, groups []apidiscovery.APIGroupDiscovery) *Discovery {
	d := &Discovery{Version: info, groups: groups, byKind: map[schema.GroupKind][]Resource{}, down: map[string]bool{}}
	for _, group := range groups {
		for _, v := range group.Versions {
			if v.Freshness == apidiscovery.DiscoveryFreshnessStale {
				d.down[group.Name] = true
			}
		}
	}
	d.subresources = map[Resource][]apidiscovery.APISubresourceDiscovery{}
	d.each(func(res Resource, r apidiscovery.APIResourceDiscovery) {
		if len(r.Subresources) > 0 {
			d.subresources[res] = r.Subresources
		}
		kind := res.GVK().GroupKind()
		d.byKind[kind] = append(d.byKind[kind], res)
	})
	return d
}

func (d *Discovery) each(visit func(Resource, apidiscovery.APIResourceDiscovery)) {
	for _, group := range d.groups {
		for _, v := range group.Versions {
			for _, r := range v.Resources {
				if v.Freshness != apidiscovery.DiscoveryFreshnessStale && r.ResponseKind != nil && r.ResponseKind.Kind != "" {
					visit(Resource{group.Name, v.Version, r.ResponseKind.Kind, r.Resource, r.Scope == apidiscovery.ScopeNamespace}, r)
				}
			}
		}
	}
}

// Resource finds a kind in exactly the given version.
func (d *Discovery) Resource(gvk schema.GroupVersionKind) (Resource, bool) {
	for _, res := range d.byKind[gvk.GroupKind()] {
		if res.Version == gvk.Version {
			return res, true
		}
	}
	return Resource{}, false
}

// Preferred finds a kind in the version that the server prefers.
func (d *Discovery) Preferred(kind schema.GroupKind) (Resource, bool) {
	if versions := d.byKind[kind]; len(versions) > 0 {
		return versions[0], true
	}
	return Resource{}, false
}

// Down reports whether a group is registered but its server does not answer, so that a missing kind proves nothing.
func (d *Discovery) Down(group string) bool { return d.down[group] }

// WithStatus returns the kinds that have a status subresource, which is there for a controller to write.
func (d *Discovery) WithStatus() map[schema.GroupKind]bool {
	kinds := map[schema.GroupKind]bool{}
	for res := range d.subresources {
		if d.HasSubresource(res, "status") {
			kinds[res.GVK().GroupKind()] = true
		}
	}
	return kinds
}

// HasSubresource reports whether a resource has a subresource such as status or scale.
func (d *Discovery) HasSubresource(res Resource, name string) bool {
	return slices.ContainsFunc(d.subresources[res], func(sub apidiscovery.APISubresourceDiscovery) bool { return sub.Subresource == name })
}

// Find resolves a kind as users type it: Deployment, deployments, deploy or deployments.apps.
func (d *Discovery) Find(typed string) (Resource, bool) {
	name, group, qualified := strings.Cut(strings.ToLower(typed), ".")
	var found []Resource
	d.each(func(res Resource, r apidiscovery.APIResourceDiscovery) {
		named := name == res.Plural || name == strings.ToLower(res.Kind) || slices.Contains(r.ShortNames, name)
		if named && (!qualified || group == res.Group) {
			found = append(found, res)
		}
	})
	if len(found) == 0 {
		return Resource{}, false
	}
	return found[0], true
}

// APIVersions lists each served group/version and group/version/Kind, as charts see them in .Capabilities.
func (d *Discovery) APIVersions() []string {
	var all []string
	d.each(func(res Resource, r apidiscovery.APIResourceDiscovery) {
		all = append(all, res.APIVersion(), res.APIVersion()+"/"+res.Kind)
		for _, sub := range r.Subresources {
			if sub.ResponseKind != nil {
				all = append(all, res.APIVersion()+"/"+sub.ResponseKind.Kind)
			}
		}
	})
	slices.Sort(all)
	return slices.Compact(all)
}
