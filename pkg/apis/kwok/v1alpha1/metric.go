package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Metric defines an endpoint in Prometheus' format.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Accepted,type=string,JSONPath=`.status.conditions[?(@.type=="Accepted")].status`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Metric struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   MetricSpec `json:"spec"`
	Status Status     `json:"status,omitempty,omitzero"`
}

// MetricList is a list of Metric objects.
//
// +kubebuilder:object:root=true
type MetricList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Metric `json:"items"`
}

// MetricSpec defines an endpoint.
type MetricSpec struct {
	// Path begins with /metrics. {nodeName} in it stands for any node; without it, the Metric must have a node's name.
	// +kubebuilder:validation:MinLength=1
	Path string `json:"path"`
	// Metrics are computed at each scrape.
	Metrics []Series `json:"metrics"`
}

// Series defines one metric family.
type Series struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	Help string `json:"help,omitempty"`
	// +kubebuilder:validation:Enum=gauge;counter;histogram
	Kind string `json:"kind"`
	// Dimension is node, pod or container: each of them gets its own series. The default is node.
	// +kubebuilder:validation:Enum=node;pod;container
	Dimension string        `json:"dimension,omitempty"`
	Labels    []SeriesLabel `json:"labels,omitempty"`
	// Value is CEL, for a gauge or a counter.
	Value string `json:"value,omitempty"`
	// Buckets are for a histogram.
	Buckets []Bucket `json:"buckets,omitempty"`
}

// SeriesLabel is a label of a series.
type SeriesLabel struct {
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`
	// Value is CEL that gives a string.
	Value string `json:"value"`
}

// Bucket is one bucket of a histogram.
type Bucket struct {
	// Le is the upper bound.
	// +kubebuilder:validation:Minimum=0
	Le float64 `json:"le"`
	// Value is CEL that gives the count of this bucket alone.
	Value string `json:"value"`
	// Hidden omits the bucket, and adds its count to the next one that is shown.
	Hidden bool `json:"hidden,omitempty"`
}
