package snapshot

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// phase says when the objects of a kind are restored.
type phase int

const (
	definitions phase = iota
	namespaces
	// prerequisites are what pods and Services refer to.
	prerequisites
	others
	// lastPhase has webhooks and APIServices, whose servers are not running, and the quotas and
	// policies that could reject other objects if the file is given to kubectl.
	lastPhase
)

func phaseOf(kind schema.GroupKind) phase {
	switch kind.String() {
	case kindCRD:
		return definitions
	case kindNamespace:
		return namespaces
	case "ServiceAccount", kindPriorityClass, "RuntimeClass.node.k8s.io", "ServiceCIDR.networking.k8s.io":
		return prerequisites
	case "LimitRange", "ResourceQuota", kindAPIService:
		return lastPhase
	}
	if kind.Group == "admissionregistration.k8s.io" {
		return lastPhase
	}
	return others
}

// The kinds that get special handling, as schema.GroupKind prints them.
const (
	kindAPIService    = "APIService.apiregistration.k8s.io"
	kindAutoscaler    = "HorizontalPodAutoscaler.autoscaling"
	kindClaim         = "PersistentVolumeClaim"
	kindCRD           = "CustomResourceDefinition.apiextensions.k8s.io"
	kindJob           = "Job.batch"
	kindNamespace     = "Namespace"
	kindNode          = "Node"
	kindPod           = "Pod"
	kindPriorityClass = "PriorityClass.scheduling.k8s.io"
	kindSecret        = "Secret"
	kindService       = "Service"
	kindStatefulSet   = "StatefulSet.apps"
)

// waves splits the selected entries of one phase into groups to restore one
// after another, so that an object comes after those whose UIDs it holds,
// unless they form a cycle.
func (f *File) waves(selected func(entry) bool) [][]int {
	const unseen, visiting = 0, -1
	depths := make([]int, len(f.entries))
	var depthOf func(index int) int
	depthOf = func(index int) int {
		if depths[index] == unseen {
			depths[index] = visiting
			deepest := 0
			for _, uid := range f.entries[index].references {
				if other, found := f.byUID[uid]; found && selected(f.entries[other]) {
					deepest = max(deepest, depthOf(other))
				}
			}
			depths[index] = deepest + 1
		}
		return depths[index]
	}
	byDepth := map[int][]int{}
	for index, entry := range f.entries {
		if selected(entry) {
			depth := depthOf(index)
			byDepth[depth] = append(byDepth[depth], index)
		}
	}
	var waves [][]int
	for _, depth := range slices.SortedFunc(maps.Keys(byDepth), cmp.Compare) {
		waves = append(waves, byDepth[depth])
	}
	return waves
}

// IsClusterManaged recognises the objects that each cluster creates itself. Another
// cluster's addresses, CA or default roles would break it.
func IsClusterManaged(kind schema.GroupKind, object *metav1.ObjectMeta) bool {
	name := object.Namespace + "/" + object.Name
	switch kind.String() {
	case kindService, "Endpoints", "EndpointSlice.discovery.k8s.io":
		return name == "default/kubernetes" || name == "kube-system/kwokctl-metrics"
	case "ConfigMap":
		return object.Name == "kube-root-ca.crt" || name == "kube-system/extension-apiserver-authentication" ||
			name == "kube-system/kube-apiserver-legacy-service-account-token-tracking"
	case "Lease.coordination.k8s.io":
		return object.Namespace == "kube-node-lease" || object.Labels["apiserver.kubernetes.io/identity"] != ""
	case "IPAddress.networking.k8s.io":
		return object.Labels["ipaddress.kubernetes.io/managed-by"] == "ipallocator.k8s.io"
	case "ServiceCIDR.networking.k8s.io":
		return object.Name == "kubernetes"
	case kindPriorityClass:
		return strings.HasPrefix(object.Name, "system-")
	case kindAPIService:
		return object.Labels["kube-aggregator.kubernetes.io/automanaged"] != "" ||
			strings.Contains(object.Annotations["kubectl.kubernetes.io/last-applied-configuration"], `"name":"kwokctl-metrics"`)
	}
	return object.Annotations["apf.kubernetes.io/autoupdate-spec"] == "true" ||
		object.Labels["kubernetes.io/bootstrapping"] == "rbac-defaults" && object.Annotations["rbac.authorization.kubernetes.io/autoupdate"] == "true"
}
