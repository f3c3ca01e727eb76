// Package metricsapi is the metrics.k8s.io API of a simulated cluster, and its
// registration with the API server.
package metricsapi

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet"
)

// This is the version that every kubectl and autoscaler can use.
const (
	version      = "v1beta1"
	groupVersion = metrics.GroupName + "/" + version
	root         = "/apis/" + groupVersion
)

// NewHandler serves the API. It does no authorization: its only client, the API server, has done that.
// /apis returns 404, which makes the aggregator of any release ask for the version's own list of resources.
func NewHandler(connect kubelet.Connect, meter *usage.Meter) http.Handler {
	routes := http.NewServeMux()
	verbs := metav1.Verbs{"get", "list"}
	discovery := func(w http.ResponseWriter, r *http.Request) {
		// The availability check reads no body, so one would cost each of its requests a new connection.
		if r.Header.Get("X-Remote-User") == "system:kube-aggregator" && r.Header.Get("Accept") == "" {
			return
		}
		write(w, http.StatusOK, &metav1.APIResourceList{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: groupVersion,
			APIResources: []metav1.APIResource{
				{Name: "nodes", Kind: "NodeMetrics", Verbs: verbs},
				{Name: "pods", Kind: "PodMetrics", Verbs: verbs, Namespaced: true},
			},
		})
	}
	routes.HandleFunc("GET "+root, discovery)
	routes.HandleFunc("GET "+root+"/{$}", discovery)
	// The aggregator logs an error every minute unless it gets these.
	for path, document := range map[string]string{
		"/openapi/v2": `{"swagger":"2.0","info":{"title":"` + metrics.GroupName + `","version":"` + version + `"},"paths":{}}`,
		"/openapi/v3": `{"paths":{}}`,
	} {
		routes.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) {
			write(w, http.StatusOK, &runtime.Unknown{Raw: []byte(document), ContentType: runtime.ContentTypeJSON})
		})
	}
	for _, path := range []string{"/nodes", "/nodes/{name}"} {
		routes.Handle(root+path, reader{connect, meter, "nodes", readNodes})
	}
	for _, path := range []string{"/pods", "/namespaces/{namespace}/pods", "/namespaces/{namespace}/pods/{name}"} {
		routes.Handle(root+path, reader{connect, meter, "pods", readPods})
	}
	return routes
}

// reading is what a request found, in the forms that it may be asked for.
type reading struct {
	list runtime.Object
	rows []row
}

type row struct {
	name   string
	usage  corev1.ResourceList
	object runtime.Object
}

// reader serves one resource.
type reader struct {
	connect  kubelet.Connect
	meter    *usage.Meter
	resource string
	read     func(*http.Request, sample, metav1.ListOptions) (reading, error)
}

func (h reader) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := h.answer(r)
	if err == nil {
		write(w, http.StatusOK, answer)
		return
	}
	var known apierrors.APIStatus
	if !errors.As(err, &known) {
		known = apierrors.NewInternalError(err)
	}
	status := known.Status()
	status.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
	write(w, int(status.Code), &status)
}

func (h reader) answer(r *http.Request) (runtime.Object, error) {
	resource := schema.GroupResource{Group: metrics.GroupName, Resource: h.resource}
	query, name := r.URL.Query(), r.PathValue("name")
	if r.Method != http.MethodGet {
		return nil, apierrors.NewMethodNotSupported(resource, strings.ToLower(r.Method))
	}
	if watch, _ := strconv.ParseBool(query.Get("watch")); watch {
		return nil, apierrors.NewMethodNotSupported(resource, "watch")
	}
	chosen := metav1.ListOptions{LabelSelector: query.Get("labelSelector"), FieldSelector: query.Get("fieldSelector")}
	if name != "" {
		chosen = metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", name).String()}
	}
	sample, err := newSample(r.Context(), h.connect, h.meter)
	if err != nil {
		return nil, err
	}
	found, err := h.read(r, sample, chosen)
	switch {
	case err != nil:
		return nil, err
	case name != "" && len(found.rows) == 0:
		return nil, apierrors.NewNotFound(resource, name)
	case strings.Contains(r.Header.Get("Accept"), "as=Table"):
		return table(found.rows), nil
	case name != "":
		return found.rows[0].object, nil
	}
	return found.list, nil
}

func readNodes(r *http.Request, s sample, chosen metav1.ListOptions) (reading, error) {
	nodes, err := s.nodes(r.Context(), chosen)
	found := reading{list: &metrics.NodeMetricsList{TypeMeta: kind("NodeMetricsList"), Items: nodes}}
	for _, node := range nodes {
		node.TypeMeta = kind("NodeMetrics")
		found.rows = append(found.rows, row{node.Name, node.Usage, &node})
	}
	return found, err
}

func readPods(r *http.Request, s sample, chosen metav1.ListOptions) (reading, error) {
	pods, err := s.pods(r.Context(), r.PathValue("namespace"), chosen)
	found := reading{list: &metrics.PodMetricsList{TypeMeta: kind("PodMetricsList"), Items: pods}}
	for _, pod := range pods {
		pod.TypeMeta = kind("PodMetrics")
		total := noUsage()
		addUp(total, pod.Containers)
		found.rows = append(found.rows, row{pod.Name, total, &pod})
	}
	return found, err
}

func table(rows []row) *metav1.Table {
	result := &metav1.Table{
		TypeMeta: metav1.TypeMeta{APIVersion: metav1.SchemeGroupVersion.String(), Kind: "Table"},
		ColumnDefinitions: []metav1.TableColumnDefinition{
			{Name: "Name", Type: "string", Format: "name"},
			{Name: "CPU", Type: "string", Format: "quantity"},
			{Name: "Memory", Type: "string", Format: "quantity"},
			{Name: "Window", Type: "string", Format: "duration"},
		},
		Rows: make([]metav1.TableRow, len(rows)),
	}
	for index, row := range rows {
		result.Rows[index] = metav1.TableRow{
			Cells:  []any{row.name, row.usage.Cpu().String(), row.usage.Memory().String(), window.String()},
			Object: runtime.RawExtension{Object: row.object},
		}
	}
	return result
}

func kind(name string) metav1.TypeMeta { return metav1.TypeMeta{APIVersion: groupVersion, Kind: name} }

// write answers in JSON, which clients that prefer protobuf also accept.
func write(w http.ResponseWriter, code int, object runtime.Object) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(object)
}
