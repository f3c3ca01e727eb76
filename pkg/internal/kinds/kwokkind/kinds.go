// Package kwokkind lists kwok's kinds, and says where a cluster reads each from: configuration files or the API.
package kwokkind

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
)

// Object is a pointer to an object of one of the kinds.
type Object interface {
	metav1.Object
	runtime.Object
}

// Kind describes one kind.
type Kind struct {
	Name, Plural string
	Namespaced   bool
	// Empty is a new object, to decode into.
	Empty Object
}

// All returns the kinds.
func All() []Kind {
	return []Kind{
		{v1alpha1.StageKind, "stages", false, &v1alpha1.Stage{}},
		{v1alpha1.MetricKind, "metrics", false, &v1alpha1.Metric{}},
		{v1alpha1.ResourceUsageKind, "resourceusages", true, &v1alpha1.ResourceUsage{}},
		{v1alpha1.ClusterResourceUsageKind, "clusterresourceusages", false, &v1alpha1.ClusterResourceUsage{}},
		{v1alpha1.LogsKind, "logs", true, &v1alpha1.Logs{}},
		{v1alpha1.ClusterLogsKind, "clusterlogs", false, &v1alpha1.ClusterLogs{}},
		{v1alpha1.ExecKind, "execs", true, &v1alpha1.Exec{}},
		{v1alpha1.ClusterExecKind, "clusterexecs", false, &v1alpha1.ClusterExec{}},
		{v1alpha1.AttachKind, "attaches", true, &v1alpha1.Attach{}},
		{v1alpha1.ClusterAttachKind, "clusterattaches", false, &v1alpha1.ClusterAttach{}},
		{v1alpha1.PortForwardKind, "portforwards", true, &v1alpha1.PortForward{}},
		{v1alpha1.ClusterPortForwardKind, "clusterportforwards", false, &v1alpha1.ClusterPortForward{}},
	}
}

// Names returns the names of the kinds.
func Names() []string {
	var names []string
	for _, kind := range All() {
		names = append(names, kind.Name)
	}
	return names
}

// Named finds a kind by its exact name.
func Named(name string) (Kind, bool) {
	return find(func(kind Kind) bool { return kind.Name == name })
}

func kindOf[T Object]() Kind {
	kind, _ := find(func(kind Kind) bool { _, is := kind.Empty.(T); return is })
	return kind
}

func find(wanted func(Kind) bool) (Kind, bool) {
	kinds := All()
	if index := slices.IndexFunc(kinds, wanted); index >= 0 {
		return kinds[index], true
	}
	return Kind{}, false
}
