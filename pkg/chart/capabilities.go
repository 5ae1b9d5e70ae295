package chart

import (
	"cmp"
	"fmt"
	"runtime"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"example.com/kubectl-release/pkg/chart/internal/common"
)

// HelmVersion is the release of Helm whose rendering, flags and records we match.
const HelmVersion = "v4.3.2"

// helmKubeMinor is the minor version of the Kubernetes libraries in that release.
const helmKubeMinor = "37"

// Capabilities is what templates see as .Capabilities. The zero value stands for no cluster.
type Capabilities struct {
	KubeVersion KubeVersion
	APIVersions []string
}

// KubeVersion is a cluster's version, as /version gives it.
type KubeVersion struct {
	Version, Major, Minor string
	// normalized, if set, stands for Version when a chart's kubeVersion is checked.
	normalized string
}

// OrDefault returns v or, if it is not set, the version that Helm assumes when it has no cluster to ask.
func (v KubeVersion) OrDefault() KubeVersion {
	const assumed = "v1." + helmKubeMinor + ".0"
	return cmp.Or(v, KubeVersion{Version: assumed, Major: "1", Minor: helmKubeMinor, normalized: assumed})
}

// ParseKubeVersion reads a version that a user names. A vendor's suffix then does not count as a prerelease.
func ParseKubeVersion(text string) (KubeVersion, error) {
	parsed, err := version.ParseGeneric(text)
	if err != nil {
		return KubeVersion{}, fmt.Errorf("%q is not a Kubernetes version such as 1.34.0", text)
	}
	return KubeVersion{"v" + strings.TrimPrefix(text, "v"), fmt.Sprint(parsed.Major()), fmt.Sprint(parsed.Minor()), "v" + parsed.String()}, nil
}

// DefaultAPIVersions returns the APIs that Helm assumes when it has no cluster to ask.
func DefaultAPIVersions() []string {
	return strings.Fields(`v1
		admissionregistration.k8s.io/v1 admissionregistration.k8s.io/v1alpha1 admissionregistration.k8s.io/v1beta1
		internal.apiserver.k8s.io/v1alpha1 apps/v1 apps/v1beta1 apps/v1beta2 authentication.k8s.io/v1
		authentication.k8s.io/v1alpha1 authentication.k8s.io/v1beta1 authorization.k8s.io/v1 authorization.k8s.io/v1beta1
		autoscaling/v1 autoscaling/v2 batch/v1 batch/v1beta1 certificates.k8s.io/v1 certificates.k8s.io/v1beta1
		certificates.k8s.io/v1alpha1 coordination.k8s.io/v1alpha2 coordination.k8s.io/v1beta1 coordination.k8s.io/v1
		discovery.k8s.io/v1 discovery.k8s.io/v1beta1 events.k8s.io/v1 events.k8s.io/v1beta1 extensions/v1beta1
		flowcontrol.apiserver.k8s.io/v1 flowcontrol.apiserver.k8s.io/v1beta1 flowcontrol.apiserver.k8s.io/v1beta2
		flowcontrol.apiserver.k8s.io/v1beta3 lifecycle.k8s.io/v1alpha1 networking.k8s.io/v1 networking.k8s.io/v1beta1 node.k8s.io/v1
		node.k8s.io/v1alpha1 node.k8s.io/v1beta1 policy/v1 policy/v1beta1 rbac.authorization.k8s.io/v1
		rbac.authorization.k8s.io/v1beta1 rbac.authorization.k8s.io/v1alpha1 resource.k8s.io/v1 resource.k8s.io/v1beta2
		resource.k8s.io/v1beta1 resource.k8s.io/v1alpha3 scheduling.k8s.io/v1alpha3 scheduling.k8s.io/v1beta1
		scheduling.k8s.io/v1 storage.k8s.io/v1beta1 storage.k8s.io/v1 storage.k8s.io/v1alpha1
		storagemigration.k8s.io/v1 storagemigration.k8s.io/v1beta1 apiextensions.k8s.io/v1beta1 apiextensions.k8s.io/v1`)
}

func (c Capabilities) forTemplates() *common.Capabilities {
	v := c.KubeVersion.OrDefault()
	if c.APIVersions == nil {
		c.APIVersions = DefaultAPIVersions()
	}
	return &common.Capabilities{
		KubeVersion: common.NewKubeVersion(v.Version, v.normalized, v.Major, v.Minor),
		APIVersions: append(common.VersionSet{}, c.APIVersions...), // sortAlpha would sort the caller's list
		// Charts test the commit and the tree state to tell Helm 3 and later from Helm 2, so none is empty.
		HelmVersion: common.BuildInfo{
			Version: HelmVersion, GitCommit: strings.Repeat("0", 40), GitTreeState: "clean",
			GoVersion: runtime.Version(), KubeClientVersion: "v1." + helmKubeMinor,
		},
	}
}
