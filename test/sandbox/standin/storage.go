package standin

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const provisioner = "sandbox.example.com/storage"

func (s *standIn) createClasses(ctx context.Context) error {
	for _, class := range []*storagev1.StorageClass{
		{ObjectMeta: metav1.ObjectMeta{Name: "standard", Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"}}},
		{ObjectMeta: metav1.ObjectMeta{Name: "on-first-use"}, VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer)},
	} {
		class.Provisioner, class.AllowVolumeExpansion = provisioner, new(true)
		if _, err := s.client.StorageV1().StorageClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return nil
}

// provisions says whether the claim's class is ours and binds in the given mode.
func (s *standIn) provisions(claim *corev1.PersistentVolumeClaim, mode storagev1.VolumeBindingMode) bool {
	if claim.Spec.StorageClassName == nil {
		return false
	}
	class, err := s.classes.Get(*claim.Spec.StorageClassName)
	return err == nil && class.Provisioner == provisioner && *class.VolumeBindingMode == mode
}

func (s *standIn) syncClaim(ctx context.Context, claim *corev1.PersistentVolumeClaim) (time.Duration, error) {
	if claim.Spec.VolumeName == "" {
		if s.provisions(claim, storagev1.VolumeBindingImmediate) {
			return forever, s.provision(ctx, claim)
		}
		return recheck, nil // its class may be on its way
	}
	bound := claim.DeepCopy()
	bound.Status.Phase, bound.Status.AccessModes, bound.Status.Capacity = corev1.ClaimBound, claim.Spec.AccessModes, claim.Spec.Resources.Requests
	if equality.Semantic.DeepEqual(bound.Status, claim.Status) {
		return forever, nil
	}
	_, err := s.client.CoreV1().PersistentVolumeClaims(claim.Namespace).UpdateStatus(ctx, bound, metav1.UpdateOptions{})
	return forever, err
}

func (s *standIn) provision(ctx context.Context, claim *corev1.PersistentVolumeClaim) error {
	claim = claim.DeepCopy()
	claim.Spec.VolumeName = "pvc-" + string(claim.UID)
	_, err := s.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Update(ctx, claim, metav1.UpdateOptions{FieldManager: "kube-controller-manager"})
	return err
}

// claimObstacle says why a pod's claims keep it from being scheduled, and provisions those that waited for it.
func (s *standIn) claimObstacle(ctx context.Context, pod *corev1.Pod) (string, error) {
	for _, name := range claimNames(pod) {
		claim, err := s.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
		switch {
		case err != nil:
			return fmt.Sprintf("persistentvolumeclaim %q not found", name), nil
		case claim.DeletionTimestamp != nil:
			return fmt.Sprintf("persistentvolumeclaim %q is being deleted", name), nil
		case slices.Contains(claim.Spec.AccessModes, corev1.ReadWriteOncePod) && len(s.earlierUsers(pod, name)) > 0:
			return "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode", nil
		case claim.Spec.VolumeName != "" || s.provisions(claim, storagev1.VolumeBindingImmediate):
		case s.provisions(claim, storagev1.VolumeBindingWaitForFirstConsumer):
			if err := s.provision(ctx, claim); err != nil {
				return "", err
			}
		default:
			return "pod has unbound immediate PersistentVolumeClaims", nil
		}
	}
	return "", nil
}

// earlierUsers returns the node of each pod that was placed before this one and uses the claim.
func (s *standIn) earlierUsers(pod *corev1.Pod, claim string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	own, placed := s.placements[pod.UID]
	var nodes []string
	for _, other := range s.placements {
		if (!placed || other.order < own.order) && slices.Contains(other.claims, pod.Namespace+"/"+claim) {
			nodes = append(nodes, other.node)
		}
	}
	return nodes
}

// attachObstacle reports a ReadWriteOnce claim that is in use on another node.
func (s *standIn) attachObstacle(pod *corev1.Pod) event {
	for _, name := range claimNames(pod) {
		claim, err := s.claims.PersistentVolumeClaims(pod.Namespace).Get(name)
		if err != nil || !slices.Equal(claim.Spec.AccessModes, []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}) {
			continue
		}
		if slices.ContainsFunc(s.earlierUsers(pod, name), func(node string) bool { return node != pod.Spec.NodeName }) {
			return warning("FailedAttachVolume", fmt.Sprintf(
				"Multi-Attach error for volume %q Volume is already exclusively attached to one node and can't be attached to another", claim.Spec.VolumeName))
		}
	}
	return event{}
}
