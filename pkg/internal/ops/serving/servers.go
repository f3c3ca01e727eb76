package serving

import (
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/servicepods"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
)

// server is a Service that the API server calls.
type server struct {
	// user is the webhook, CRD or APIService that names the Service.
	user     string
	service  admissionv1.ServiceReference
	caBundle []byte
	// api is set for an APIService, as GROUP/VERSION, and unavailable says why it is not Available.
	api, unavailable string
	// pods selects those of the Service.
	pods labels.Selector
}

// caller has the fields of all four kinds that name a server.
type caller struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Webhooks []webhook         `json:"webhooks"`
	Spec     struct {
		Conversion struct {
			Webhook webhook `json:"webhook"`
		} `json:"conversion"`
		Service *admissionv1.ServiceReference `json:"service"`
		Group   string                        `json:"group"`
		Version string                        `json:"version"`
	} `json:"spec"`
	Status struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

type webhook struct {
	Name         string                          `json:"name"`
	ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
}

func (c caller) servers() []server {
	var servers []server
	add := func(user string, config admissionv1.WebhookClientConfig) {
		if config.Service != nil {
			servers = append(servers, server{user: user, service: *config.Service, caBundle: config.CABundle})
		}
	}
	for _, w := range c.Webhooks {
		add(fmt.Sprintf("the webhook %s of %s", w.Name, c.Metadata.Name), w.ClientConfig)
	}
	add("the conversion webhook of "+c.Metadata.Name, c.Spec.Conversion.Webhook.ClientConfig)
	if c.Spec.Service != nil {
		s := server{user: "the APIService " + c.Metadata.Name, service: *c.Spec.Service, api: c.Spec.Group + "/" + c.Spec.Version, unavailable: "it is not Available yet"}
		switch available := meta.FindStatusCondition(c.Status.Conditions, "Available"); {
		case available == nil:
		case available.Status == metav1.ConditionTrue:
			s.unavailable = ""
		default:
			s.unavailable = available.Reason + ": " + available.Message
		}
		servers = append(servers, s)
	}
	return servers
}

// servers lists those whose pods really run.
func (c *Cluster) servers(ctx context.Context) ([]server, error) {
	var servers []server
	selectors := map[string]labels.Selector{}
	for _, path := range []string{
		"admissionregistration.k8s.io/v1/mutatingwebhookconfigurations", "admissionregistration.k8s.io/v1/validatingwebhookconfigurations",
		"apiextensions.k8s.io/v1/customresourcedefinitions", "apiregistration.k8s.io/v1/apiservices",
	} {
		var list struct {
			Items []caller `json:"items"`
		}
		body, err := c.client.Discovery().RESTClient().Get().AbsPath("/apis", path).SetHeader("Accept", "application/json").DoRaw(ctx)
		if err == nil {
			err = json.Unmarshal(body, &list)
		}
		if err != nil {
			return nil, fmt.Errorf("list %s: %w", path, err)
		}
		for _, item := range list.Items {
			for _, s := range item.servers() {
				key := s.service.Namespace + "/" + s.service.Name
				if _, known := selectors[key]; !known {
					if selectors[key], err = c.runningPodsOf(ctx, s.service); err != nil {
						return nil, err
					}
				}
				if s.pods = selectors[key]; s.pods != nil {
					servers = append(servers, s)
				}
			}
		}
	}
	return servers, nil
}

// runningPodsOf returns a Service's selector if it leads to pods that really run, and else nil.
func (c *Cluster) runningPodsOf(ctx context.Context, reference admissionv1.ServiceReference) (labels.Selector, error) {
	service, err := c.client.CoreV1().Services(reference.Namespace).Get(ctx, reference.Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, err
	case len(service.Spec.Selector) == 0 || service.Annotations[forward.Annotation] != "":
		return nil, nil
	}
	specs, err := servicepods.Selected(ctx, c.client, service)
	if !slices.ContainsFunc(specs.Expected, c.runs) {
		return nil, err
	}
	return labels.SelectorFromSet(service.Spec.Selector), nil
}

func (c *Cluster) runs(spec corev1.PodSpec) bool {
	return slices.ContainsFunc(spec.Containers, func(container corev1.Container) bool { return c.options.Runs(container.Image) })
}
