package webhook

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
)

// Referrer is a webhook configuration, CRD or APIService that has the API server call a Service.
type Referrer struct {
	Kind, Name string

	resource schema.GroupVersionResource
	service  types.NamespacedName
}

// Referrers lists the objects that refer to a Service.
func Referrers(ctx context.Context, client dynamic.Interface, service types.NamespacedName) ([]Referrer, error) {
	var referrers []Referrer
	for _, resource := range callerResources() {
		list, err := client.Resource(resource).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", resource.Resource, err)
		}
		for _, object := range list.Items {
			if slices.ContainsFunc(callersIn(&object), func(c caller) bool { return c.service == service }) {
				referrers = append(referrers, Referrer{Kind: object.GetKind(), Name: object.GetName(), resource: resource, service: service})
			}
		}
	}
	return referrers, nil
}

// Trust makes authority the CA bundle of the object's references to the Service.
func (r Referrer) Trust(ctx context.Context, client dynamic.Interface, authority []byte) error {
	err := writeBundles(ctx, client.Resource(r.resource), r.Name, func(c caller) []byte {
		if c.skipsTLSVerify() || c.service != r.service {
			return c.bundle()
		}
		return authority
	})
	if err != nil {
		return fmt.Errorf("set the CA bundle of %s %s: %w", r.Kind, r.Name, err)
	}
	return nil
}

// Hosts are the names by which a Service is called. The API server checks the first.
func Hosts(service types.NamespacedName) []string {
	name := service.Name + "." + service.Namespace + ".svc"
	return []string{name, name + ".cluster.local"}
}
