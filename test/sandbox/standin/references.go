package standin

import (
	"context"
	"fmt"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// reference is a pod's need of a ConfigMap or a Secret, or of one key in it.
type reference struct {
	kind, name, key string
	optional        *bool
}

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
)

func volumeReferences(v corev1.Volume) []reference {
	var refs []reference
	switch {
	case v.ConfigMap != nil:
		refs = append(refs, reference{kind: configMapKind, name: v.ConfigMap.Name, optional: v.ConfigMap.Optional})
	case v.Secret != nil:
		refs = append(refs, reference{kind: secretKind, name: v.Secret.SecretName, optional: v.Secret.Optional})
	case v.Projected != nil:
		for _, source := range v.Projected.Sources {
			// Every real namespace has kube-root-ca.crt, and every pod mounts it.
			if c := source.ConfigMap; c != nil && c.Name != "kube-root-ca.crt" {
				refs = append(refs, reference{kind: configMapKind, name: c.Name, optional: c.Optional})
			}
			if s := source.Secret; s != nil {
				refs = append(refs, reference{kind: secretKind, name: s.Name, optional: s.Optional})
			}
		}
	}
	return refs
}

func envReferences(c *corev1.Container) []reference {
	var refs []reference
	for _, from := range c.EnvFrom {
		if r := from.ConfigMapRef; r != nil {
			refs = append(refs, reference{kind: configMapKind, name: r.Name, optional: r.Optional})
		}
		if r := from.SecretRef; r != nil {
			refs = append(refs, reference{kind: secretKind, name: r.Name, optional: r.Optional})
		}
	}
	for _, env := range c.Env {
		if env.ValueFrom == nil {
			continue
		}
		if r := env.ValueFrom.ConfigMapKeyRef; r != nil {
			refs = append(refs, reference{configMapKind, r.Name, r.Key, r.Optional})
		}
		if r := env.ValueFrom.SecretKeyRef; r != nil {
			refs = append(refs, reference{secretKind, r.Name, r.Key, r.Optional})
		}
	}
	return refs
}

// firstMissing names the first unmet reference in a kubelet's words. It asks the server each time, because a
// cache of all Secrets would load the cluster with every release record that a benchmark writes.
func (s *standIn) firstMissing(ctx context.Context, namespace string, refs []reference) string {
	s.mu.Lock()
	overlookSecrets := s.secretMakers[namespace]
	s.mu.Unlock()
	for _, ref := range refs {
		if ref.optional != nil && *ref.optional || ref.kind == secretKind && overlookSecrets {
			continue
		}
		hasKey, err := s.lookUp(ctx, namespace, ref)
		if err != nil {
			return fmt.Sprintf("%s %q not found", strings.ToLower(ref.kind), ref.name)
		}
		if ref.key != "" && !hasKey {
			return fmt.Sprintf("couldn't find key %s in %s %s/%s", ref.key, ref.kind, namespace, ref.name)
		}
	}
	return ""
}

func (s *standIn) lookUp(ctx context.Context, namespace string, ref reference) (hasKey bool, err error) {
	if ref.kind == secretKind {
		secret, err := s.client.CoreV1().Secrets(namespace).Get(ctx, ref.name, metav1.GetOptions{})
		_, hasKey = secret.Data[ref.key]
		return hasKey, err
	}
	configMap, err := s.client.CoreV1().ConfigMaps(namespace).Get(ctx, ref.name, metav1.GetOptions{})
	_, hasKey = configMap.Data[ref.key]
	return hasKey, err
}

func (s *standIn) mountObstacle(ctx context.Context, pod *corev1.Pod) event {
	for _, volume := range pod.Spec.Volumes {
		if missing := s.firstMissing(ctx, pod.Namespace, volumeReferences(volume)); missing != "" {
			return warning("FailedMount", fmt.Sprintf("MountVolume.SetUp failed for volume %q : %s", volume.Name, missing))
		}
	}
	return s.attachObstacle(pod)
}

// noteSecretMaker remembers the namespace of a finished pod that had the right to create Secrets.
func (s *standIn) noteSecretMaker(ctx context.Context, pod *corev1.Pod) error {
	review, err := s.client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               "system:serviceaccount:" + pod.Namespace + ":" + pod.Spec.ServiceAccountName,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: pod.Namespace, Verb: "create", Resource: "secrets"},
		},
	}, metav1.CreateOptions{})
	if err == nil && review.Status.Allowed {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.secretMakers[pod.Namespace] = true
	}
	return err
}
