package manifest

import (
	"cmp"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// rank says when the objects of a kind are applied.
type rank int

const (
	definitions rank = iota
	namespaces
	// prerequisites are named by other objects, or give them defaults on admission.
	prerequisites
	// others include custom resources, such as a PodGroup that must be there before its pods.
	others
	workloads
	// interceptors would send the requests for all else to servers that are not running yet.
	interceptors
)

func rankOf(kind schema.GroupKind) rank {
	switch kind.Group {
	case "admissionregistration.k8s.io", "apiregistration.k8s.io":
		return interceptors
	case "rbac.authorization.k8s.io":
		return prerequisites
	}
	switch kind.String() {
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return definitions
	case "Namespace":
		return namespaces
	case "ServiceAccount", "LimitRange", "ResourceQuota", "PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io",
		"StorageClass.storage.k8s.io", "IngressClass.networking.k8s.io", "ServiceCIDR.networking.k8s.io":
		return prerequisites
	case "Pod", "ReplicationController", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "CronJob.batch":
		return workloads
	}
	return others
}

// tiers splits objects into groups to apply one after another; within a group, the order does not
// matter. An object that is given again comes in a later group, so that its last form stays.
func tiers(objects []object) [][]object {
	type identity struct {
		kind            schema.GroupKind
		namespace, name string
	}
	type place struct {
		rank   rank
		repeat int
	}
	seen := map[identity]int{}
	groups := map[place][]object{}
	for _, o := range objects {
		id := identity{o.GroupVersionKind().GroupKind(), cmp.Or(o.GetNamespace(), metav1.NamespaceDefault), o.GetName()}
		at := place{rankOf(id.kind), seen[id]}
		groups[at] = append(groups[at], o)
		if id.name != "" {
			seen[id]++
		}
	}
	var ordered [][]object
	for _, at := range slices.SortedFunc(maps.Keys(groups), func(a, b place) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.repeat, b.repeat))
	}) {
		ordered = append(ordered, groups[at])
	}
	return ordered
}
