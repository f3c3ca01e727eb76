package manifest

import (
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
	// autoscalers look for their target at once, and after a failure not again for a while.
	autoscalers
	// interceptors are webhooks and APIServices. They come last, as they send requests to servers that are not running yet.
	interceptors
)

func rankOf(o object) rank {
	kind := o.GroupVersionKind().GroupKind()
	switch kind.Group {
	case admissionGroup, "apiregistration.k8s.io":
		return interceptors
	case "rbac.authorization.k8s.io":
		return prerequisites
	}
	switch kind.String() {
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return definitions
	case "Namespace":
		return namespaces
	case "ServiceAccount", "LimitRange", "ResourceQuota", "PersistentVolume", "PriorityClass.scheduling.k8s.io", "RuntimeClass.node.k8s.io",
		"StorageClass.storage.k8s.io", "IngressClass.networking.k8s.io", "ServiceCIDR.networking.k8s.io":
		return prerequisites
	case "Pod", "ReplicationController", "Deployment.apps", "ReplicaSet.apps", "StatefulSet.apps", "DaemonSet.apps", "Job.batch", "CronJob.batch":
		return workloads
	}
	// KEDA's ScaledObject and others name their target as an HPA does.
	if _, scales, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "scaleTargetRef"); scales || kind.String() == "VerticalPodAutoscaler.autoscaling.k8s.io" {
		return autoscalers
	}
	return others
}

// tiers splits objects into groups to apply one after another; within a group, the order does not
// matter. A repeated object goes into a later group, so that the last one wins.
func tiers(objects []object) [][]object {
	type identity struct {
		kind            schema.GroupKind
		namespace, name string
	}
	type position struct {
		rank   rank
		repeat int
	}
	seen := map[identity]int{}
	groups := map[position][]object{}
	for _, o := range objects {
		id := identity{o.GroupVersionKind().GroupKind(), cmp.Or(o.GetNamespace(), metav1.NamespaceDefault), o.GetName()}
		at := position{rankOf(o), seen[id]}
		groups[at] = append(groups[at], o)
		if id.name != "" {
			seen[id]++
		}
	}
	var ordered [][]object
	for _, at := range slices.SortedFunc(maps.Keys(groups), func(a, b position) int {
		return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(a.repeat, b.repeat))
	}) {
		ordered = append(ordered, groups[at])
	}
	return ordered
}

// moveNeededForward moves a CRD or a Namespace to the first bundle that cannot be applied without it.
func moveNeededForward(bundles []*Bundle) {
	// first has the index of the first bundle that needs or defines each.
	first := map[definition]int{}
	for index, bundle := range bundles {
		var kept []object
		for _, o := range bundle.objects {
			defined := o.defines()
			if at, found := first[defined]; found && at < index && !bundles[at].defines(defined) {
				bundles[at].objects = append(bundles[at].objects, o)
			} else {
				kept = append(kept, o)
			}
			for _, needed := range []definition{defined, {kind: o.GroupVersionKind().GroupKind()}, {kind: paramKind(o).GroupKind()}, {namespace: o.GetNamespace()}} {
				if _, found := first[needed]; !found && needed != (definition{}) {
					first[needed] = index
				}
			}
		}
		bundle.objects = kept
	}
}

// definition is a kind or a namespace.
type definition struct {
	kind      schema.GroupKind
	namespace string
}

// defines returns what a CRD or a Namespace defines. It is the zero value for other objects and for built-in namespaces.
func (o object) defines() definition {
	switch name := o.GetName(); {
	case rankOf(o) == definitions:
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		return definition{kind: schema.GroupKind{Group: group, Kind: kind}}
	case o.is("Namespace") && !slices.Contains([]string{metav1.NamespaceDefault, metav1.NamespaceSystem, metav1.NamespacePublic, corev1.NamespaceNodeLease}, name):
		return definition{namespace: name}
	}
	return definition{}
}

func (b *Bundle) defines(wanted definition) bool {
	return slices.ContainsFunc(b.objects, func(o object) bool { return o.defines() == wanted })
}
