package node

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubeletversion"
)

// declareFeatures sets what a kubelet of the node's version says of itself and its runtime. It does so once
// for each version, so a user's edit stays, and an API server that drops these fields causes no more writes.
func (d *draft) declareFeatures() {
	status := &d.Status
	reported := status.NodeInfo.KubeletVersion
	if d.record.Declared == reported {
		return
	}
	if d.record.Declared != "" {
		status.DeclaredFeatures, status.Features, status.RuntimeHandlers, status.NodeInfo.RunningInUserNamespace = nil, nil, nil, nil
	}
	d.record.Declared = reported
	version := kubeletversion.Parse(reported)
	if status.DeclaredFeatures == nil {
		status.DeclaredFeatures = version.Declared()
	}
	if status.Features == nil && version.Has(kubeletversion.RuntimeFeatures) {
		status.Features = &corev1.NodeFeatures{SupplementalGroupsPolicy: new(true)}
	}
	if status.RuntimeHandlers == nil && version.Has(kubeletversion.RuntimeHandlers) {
		status.RuntimeHandlers = []corev1.NodeRuntimeHandler{{Features: &corev1.NodeRuntimeHandlerFeatures{
			RecursiveReadOnlyMounts: new(true), UserNamespaces: new(version.Has(kubeletversion.UserNamespaces)),
		}}}
	}
	if status.NodeInfo.RunningInUserNamespace == nil && version.Has(kubeletversion.UserNamespaceStatus) {
		status.NodeInfo.RunningInUserNamespace = new(false)
	}
}
