// Package v1alpha1 holds the kinds of kubernetes-sigs/kwok, as kwokctl reads them from files and from the API.
//
// +groupName=kwok.x-k8s.io
// +kubebuilder:object:generate=true
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The API group of this package, its version and its kinds.
const (
	Group      = "kwok.x-k8s.io"
	Version    = "v1alpha1"
	APIVersion = Group + "/" + Version

	StageKind                = "Stage"
	MetricKind               = "Metric"
	ResourceUsageKind        = "ResourceUsage"
	ClusterResourceUsageKind = "ClusterResourceUsage"
	LogsKind                 = "Logs"
	ClusterLogsKind          = "ClusterLogs"
	ExecKind                 = "Exec"
	ClusterExecKind          = "ClusterExec"
	AttachKind               = "Attach"
	ClusterAttachKind        = "ClusterAttach"
	PortForwardKind          = "PortForward"
	ClusterPortForwardKind   = "ClusterPortForward"
)

// AddToScheme registers the kinds of this package.
func AddToScheme(scheme *runtime.Scheme) error {
	version := schema.GroupVersion{Group: Group, Version: Version}
	scheme.AddKnownTypes(version,
		&Stage{}, &StageList{},
		&Metric{}, &MetricList{},
		&ResourceUsage{}, &ResourceUsageList{},
		&ClusterResourceUsage{}, &ClusterResourceUsageList{},
		&Logs{}, &LogsList{},
		&ClusterLogs{}, &ClusterLogsList{},
		&Exec{}, &ExecList{},
		&ClusterExec{}, &ClusterExecList{},
		&Attach{}, &AttachList{},
		&ClusterAttach{}, &ClusterAttachList{},
		&PortForward{}, &PortForwardList{},
		&ClusterPortForward{}, &ClusterPortForwardList{},
	)
	metav1.AddToGroupVersion(scheme, version)
	return nil
}
