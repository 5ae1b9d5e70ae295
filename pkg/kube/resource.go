package kube

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Resource says where the API server keeps the objects of one kind, in one version.
type Resource struct {
	Group      string
	Version    string
	Kind       string
	Plural     string
	Namespaced bool
}

// Resources that every supported cluster serves, so that using them needs no discovery.
var (
	Secrets             = Resource{"", "v1", "Secret", "secrets", true}
	ConfigMaps          = Resource{"", "v1", "ConfigMap", "configmaps", true}
	Pods                = Resource{"", "v1", "Pod", "pods", true}
	Events              = Resource{"", "v1", "Event", "events", true}
	Nodes               = Resource{"", "v1", "Node", "nodes", false}
	Namespaces          = Resource{"", "v1", "Namespace", "namespaces", false}
	Claims              = Resource{"", "v1", "PersistentVolumeClaim", "persistentvolumeclaims", true}
	Quotas              = Resource{"", "v1", "ResourceQuota", "resourcequotas", true}
	Deployments         = Resource{"apps", "v1", "Deployment", "deployments", true}
	ReplicaSets         = Resource{"apps", "v1", "ReplicaSet", "replicasets", true}
	StatefulSets        = Resource{"apps", "v1", "StatefulSet", "statefulsets", true}
	DaemonSets          = Resource{"apps", "v1", "DaemonSet", "daemonsets", true}
	ControllerRevisions = Resource{"apps", "v1", "ControllerRevision", "controllerrevisions", true}
	Jobs                = Resource{"batch", "v1", "Job", "jobs", true}
	Autoscalers         = Resource{"autoscaling", "v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", true}
	CRDs                = Resource{"apiextensions.k8s.io", "v1", "CustomResourceDefinition", "customresourcedefinitions", false}
)

// GVK returns the group, version and kind of the resource's objects.
func (r Resource) GVK() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// APIVersion returns the apiVersion field of the resource's objects.
func (r Resource) APIVersion() string { return r.GVK().GroupVersion().String() }

// Path returns the URL path of one object or, with no name, of the collection. With no namespace, the
// collection spans all of them.
func (r Resource) Path(namespace, name string) string {
	path := "/apis/" + r.Group + "/" + r.Version
	if r.Group == "" {
		path = "/api/" + r.Version
	}
	if r.Namespaced && namespace != "" {
		path += "/namespaces/" + namespace
	}
	path += "/" + r.Plural
	if name != "" {
		path += "/" + name
	}
	return path
}
