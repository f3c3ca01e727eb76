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
	// MetricsServer is no program of a cluster, but kwok's name for what our metrics API does.
	MetricsServer = "metrics-server"
)
