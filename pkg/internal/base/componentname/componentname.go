// Package componentname holds the names of a cluster's components, as users write them.
package componentname

// The components.
const (
	Etcd                  = "etcd"
	KubeApiserver         = "kube-apiserver"
	InsecureProxy         = "kube-apiserver-insecure-proxy"
	KubeControllerManager = "kube-controller-manager"
	KubeScheduler         = "kube-scheduler"
	KwokController        = "kwok-controller"
	Prometheus            = "prometheus"
	// MetricsServer is kwok's name for the component that our built-in metrics API replaces.
	MetricsServer = "metrics-server"
)
