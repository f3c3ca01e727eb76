package readiness

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

const resourceFleets = "nodefleets"

// fleetSources is empty for a cluster that has no NodeFleet kind.
func (o *Objects) fleetSources(client Client, served resources.Catalog) []source {
	fleets, found := served.ForKind(schema.FromAPIVersionAndKind(v1alpha1.APIVersion, v1alpha1.NodeFleetKind))
	if o.fleetsServed = found; !found {
		return nil
	}
	store := func(o *Objects, object runtime.Object) {
		o.Fleets = append(o.Fleets, object.(*unstructured.Unstructured))
	}
	return []source{newSource(source{resource: resourceFleets, optional: true, store: store}, client.Dynamic.Resource(fleets.GVR()))}
}

// fleetOf returns the UID of the fleet that made a node, or "".
func fleetOf(node *corev1.Node) types.UID {
	if owner := metav1.GetControllerOfNoCopy(node); owner != nil && owner.Kind == v1alpha1.NodeFleetKind && owner.APIVersion == v1alpha1.APIVersion {
		return owner.UID
	}
	return ""
}

// nodesOfDeletedFleets are about to go, although they and their pods are still Ready.
func (o *Objects) nodesOfDeletedFleets() sets.Set[string] {
	if !o.fleetsServed || slices.Contains(o.Hidden, resourceFleets) {
		return nil
	}
	keepNodes, leaving := sets.New[types.UID](), sets.New[string]()
	for _, fleet := range o.Fleets {
		if fleet.GetDeletionTimestamp() == nil || slices.Contains(fleet.GetFinalizers(), metav1.FinalizerOrphanDependents) {
			keepNodes.Insert(fleet.GetUID())
		}
	}
	for _, node := range o.Nodes {
		if fleet := fleetOf(node); fleet != "" && !keepNodes.Has(fleet) {
			leaving.Insert(node.Name)
		}
	}
	return leaving
}

// addFleets adds those whose nodes are coming or going, as pods that are Ready now may yet be
// evicted. If the scope is narrowed, only the fleets that its pods are on count.
func (s *survey) addFleets() {
	scope := s.objects.Scope
	narrowed := scope.Namespace != "" || scope.Selector != nil && !scope.Selector.Empty()
	var hosts sets.Set[types.UID]
	for _, fleet := range s.objects.Fleets {
		change, changing := fleetChange(fleet)
		if !changing {
			continue
		}
		if narrowed && hosts == nil {
			hosts = s.hostFleets()
		}
		if !narrowed || hosts.Has(fleet.GetUID()) {
			s.record(&workload{Workload: Workload{Kind: v1alpha1.NodeFleetKind, Name: fleet.GetName(), Wanted: 1}, uid: fleet.GetUID(), custom: true, blocker: change})
		}
	}
}

func (s *survey) hostFleets() sets.Set[types.UID] {
	nodes, fleets := sets.New[string](), sets.New[types.UID]()
	for _, w := range s.workloads {
		for _, pod := range w.pods {
			nodes.Insert(pod.Spec.NodeName)
		}
	}
	for _, node := range s.objects.Nodes {
		if nodes.Has(node.Name) {
			fleets.Insert(fleetOf(node))
		}
	}
	return fleets
}

func fleetChange(fleet *unstructured.Unstructured) (change finding, changing bool) {
	status := func(field string) int64 {
		value, _, _ := unstructured.NestedInt64(fleet.Object, "status", field)
		return value
	}
	ready, _ := findCondition(fleet, v1alpha1.ConditionReady)
	switch {
	case fleet.GetDeletionTimestamp() != nil:
		return finding{}, false
	case status("observedGeneration") < fleet.GetGeneration():
		return notObserved, true
	case ready.Reason == v1alpha1.ReasonRollingUpdate, status("outdatedReplicas") > 0:
		return finding{InProgress, "replacing its nodes", ready.Message}, true
	case status("drainingReplicas") > 0:
		return finding{InProgress, "draining nodes", ready.Message}, true
	case ready.Reason == v1alpha1.ReasonScaling:
		return finding{InProgress, "creating nodes", ready.Message}, true
	}
	return finding{}, false
}
