package lint

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes/scheme"

	"example.com/kubectl-release/pkg/chart"
)

func (l *linter) crd(document chart.Document) {
	objects, err := document.Objects()
	if err != nil {
		l.add(Error, "", "%v", err)
	}
	for _, object := range objects {
		kind := (&unstructured.Unstructured{Object: object}).GroupVersionKind()
		if kind.Group != "apiextensions.k8s.io" || kind.Kind != "CustomResourceDefinition" {
			l.add(Error, inChart(document.Source), "crds/ is for CustomResourceDefinitions, and this file holds a %s", kind.Kind)
		}
	}
}

func (l *linter) objects(document chart.Document) {
	file := inChart(document.Source)
	objects, err := document.Objects()
	if err != nil {
		l.add(Warning, "", "%v", err)
	}
	for _, fields := range objects {
		object := &unstructured.Unstructured{Object: fields}
		kind, name := object.GetKind(), object.GetName()
		if problems := nameProblems(kind, name); len(problems) > 0 && object.GetGenerateName() == "" {
			l.add(Warning, file, "%s %q: the name is not valid: %s", kind, name, problems[0])
		}
		if notice := l.deprecation(object.GroupVersionKind()); notice != "" {
			l.add(Warning, file, "%s", notice)
		}
		selector, _, _ := unstructured.NestedFieldNoCopy(fields, "spec", "selector")
		terms, _ := selector.(map[string]any)
		isWorkload := object.GroupVersionKind().Group == "apps" && slices.Contains([]string{"Deployment", "ReplicaSet", "DaemonSet", "StatefulSet"}, kind)
		if isWorkload && terms["matchLabels"] == nil && terms["matchExpressions"] == nil {
			l.add(Error, file, "%s %q needs spec.selector with matchLabels or matchExpressions", kind, name)
		}
	}
}

func nameProblems(kind, name string) []string {
	switch kind {
	case "Service":
		return validation.IsDNS1035Label(name)
	case "Namespace":
		return validation.IsDNS1123Label(name)
	case "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding", "CertificateSigningRequest":
		return content.IsPathSegmentName(name)
	}
	return validation.IsDNS1123Subdomain(name)
}

// lifecycle is what Kubernetes generates for the types of its alpha and beta APIs.
type lifecycle interface {
	APILifecycleDeprecated() (major, minor int)
	APILifecycleRemoved() (major, minor int)
}

func (l *linter) deprecation(kind schema.GroupVersionKind) string {
	object, _ := scheme.Scheme.New(kind) // custom kinds give nil
	stages, ok := object.(lifecycle)
	if !ok {
		return ""
	}
	_, deprecated := stages.APILifecycleDeprecated()
	_, removed := stages.APILifecycleRemoved()
	if current, _ := strconv.Atoi(strings.TrimSuffix(l.KubeVersion.OrDefault().Minor, "+")); current < deprecated {
		return ""
	}
	notice := fmt.Sprintf("%s %s is deprecated in v1.%d+, unavailable in v1.%d+", kind.GroupVersion(), kind.Kind, deprecated, removed)
	if replaced, ok := object.(interface {
		APILifecycleReplacement() schema.GroupVersionKind
	}); ok {
		successor := replaced.APILifecycleReplacement()
		notice += fmt.Sprintf("; use %s %s", successor.GroupVersion(), successor.Kind)
	}
	return notice
}
