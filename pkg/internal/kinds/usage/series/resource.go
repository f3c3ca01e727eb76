package series

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
)

// ResourceMetric has the series of a kubelet's /metrics/resource, where generated nodes' annotation points.
func ResourceMetric() *v1alpha1.Metric {
	ofPod := []v1alpha1.SeriesLabel{{Name: "namespace", Value: "pod.metadata.namespace"}, {Name: "pod", Value: "pod.metadata.name"}}
	ofContainer := append([]v1alpha1.SeriesLabel{{Name: "container", Value: "container.name"}}, ofPod...)
	all := []v1alpha1.Series{
		{Name: "scrape_error", Help: "Always 0: a scrape that fails has no series.", Kind: "gauge", Value: "0"},
		{
			Name: "container_start_time_seconds", Help: "When the container last started, or else its pod was created, as a Unix time.",
			Kind: "gauge", Dimension: "container", Labels: ofContainer,
			Value: `(pod.status.containerStatuses.filter(s, s.name == container.name && has(s.state.running)).map(s, s.state.running.startedAt)
				+ [pod.metadata.creationTimestamp])[0].UnixSecond()`,
		},
	}
	for _, of := range []struct {
		dimension, receiver, rest string
		labels                    []v1alpha1.SeriesLabel
	}{
		{"container", "pod", ", container.name", ofContainer}, {"pod", "pod", "", ofPod}, {"node", "node", "", nil},
	} {
		all = append(all, v1alpha1.Series{
			Name: of.dimension + "_cpu_usage_seconds_total", Help: "Simulated CPU time of the " + of.dimension + " since its first scrape.",
			Kind: "counter", Dimension: of.dimension, Labels: of.labels, Value: of.receiver + `.CumulativeUsage("cpu"` + of.rest + ")",
		}, v1alpha1.Series{
			Name: of.dimension + "_memory_working_set_bytes", Help: "Simulated memory of the " + of.dimension + ".",
			Kind: "gauge", Dimension: of.dimension, Labels: of.labels, Value: of.receiver + `.Usage("memory"` + of.rest + ")",
		})
	}
	return &v1alpha1.Metric{
		ObjectMeta: metav1.ObjectMeta{Name: "metrics-resource"},
		Spec:       v1alpha1.MetricSpec{Path: "/metrics/nodes/" + nodePlaceholder + "/metrics/resource", Metrics: all},
	}
}
