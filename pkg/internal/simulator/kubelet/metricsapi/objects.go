package metricsapi

import (
	"encoding/json"
	"net/netip"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	registration "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// The names differ from metrics-server's, except for the APIService's, which is fixed.
const (
	apiServiceName = version + "." + metrics.GroupName
	serviceName    = "kwokctl-metrics"
	roleName       = "kwokctl:aggregated-metrics-reader"

	// The domain is reserved, so that nothing real has it. Only the egress socket sees it.
	externalName = "metrics.kwokctl.invalid"
	port         = 443
)

// IsAddress reports whether the API server means this API by host:port.
// endpoint is as in Register.
func IsAddress(address string, endpoint netip.Addr) bool {
	return address == externalName+":443" || address == netip.AddrPortFrom(endpoint, port).String()
}

func isOurs(apiService *registration.APIService) bool {
	target := apiService.Spec.Service
	return target != nil && target.Namespace == metav1.NamespaceSystem && target.Name == serviceName
}

func apiService() (*registration.APIService, error) {
	object := &registration.APIService{
		TypeMeta:   metav1.TypeMeta{APIVersion: registration.SchemeGroupVersion.String(), Kind: "APIService"},
		ObjectMeta: metav1.ObjectMeta{Name: apiServiceName},
		Spec: registration.APIServiceSpec{
			Group: metrics.GroupName, Version: version, GroupPriorityMinimum: 100, VersionPriority: 100,
			Service: &registration.ServiceReference{Namespace: metav1.NamespaceSystem, Name: serviceName, Port: new(int32(port))},
			// The connection never leaves a socket in the cluster's private directory.
			InsecureSkipTLSVerify: true,
		},
	}
	// With this record, kubectl apply replaces our fields instead of merging with
	// them, and takes them over without a conflict when it applies server-side.
	applied, err := json.Marshal(struct {
		metav1.TypeMeta
		Metadata metav1.ObjectMeta           `json:"metadata"`
		Spec     registration.APIServiceSpec `json:"spec"`
	}{object.TypeMeta, object.ObjectMeta, object.Spec})
	object.Annotations = map[string]string{corev1.LastAppliedConfigAnnotation: string(applied)}
	return object, err
}

func role() *rbacv1.ClusterRole {
	const label = "rbac.authorization.k8s.io/aggregate-to-"
	return &rbacv1.ClusterRole{
		ObjectMeta: metav1.ObjectMeta{Name: roleName, Labels: map[string]string{label + "view": "true", label + "edit": "true", label + "admin": "true"}},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{metrics.GroupName}, Resources: []string{"pods", "nodes"}, Verbs: []string{"get", "list", "watch"}}},
	}
}

// service takes no cluster IP. As an external name it needs no endpoints
// either, but an API server that routes to endpoints refuses that type.
func service(withEndpoints bool) *corev1.Service {
	object := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: serviceName},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: externalName},
	}
	if withEndpoints {
		object.Spec = corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: port}}}
	}
	return object
}

func endpointSlice(endpoint netip.Addr) *discoveryv1.EndpointSlice {
	return &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: serviceName, Labels: map[string]string{discoveryv1.LabelServiceName: serviceName}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{endpoint.String()}}},
		Ports:       []discoveryv1.EndpointPort{{Port: new(int32(port))}},
	}
}

//nolint:staticcheck // Older API servers route by Endpoints.
func endpoints(endpoint netip.Addr) *corev1.Endpoints {
	return &corev1.Endpoints{
		ObjectMeta: metav1.ObjectMeta{Name: serviceName, Labels: map[string]string{discoveryv1.LabelSkipMirror: "true"}},
		Subsets:    []corev1.EndpointSubset{{Addresses: []corev1.EndpointAddress{{IP: endpoint.String()}}, Ports: []corev1.EndpointPort{{Port: port}}}},
	}
}
