package manifest

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

// Caller has the API server call the servers of webhooks. That is the only test of both the route and the certificate.
type Caller struct{ applier *applier }

// NewCaller needs a cluster that runs admission plugins.
func NewCaller(ctx context.Context, config *rest.Config) (*Caller, error) {
	a, err := newApplier(config)
	if err == nil {
		a.served, err = resources.Discover(ctx, a.discovery)
	}
	return &Caller{a}, err
}

// Call returns why the API server gets no answer from a webhook's server, or nothing. Any HTTP response is an
// answer. The request is a dry run to a path of our own, so that no handler of the user's has to deal with it.
func (c *Caller) Call(ctx context.Context, service admissionv1.ServiceReference, caBundle []byte) (problem string, err error) {
	service.Path = new("/kwokctl-probe")
	server, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&admissionv1.WebhookClientConfig{Service: &service, CABundle: caBundle})
	if err != nil {
		return "", err
	}
	// Mutating webhooks are called in order. The marker's own comes second, and fails the request if the server admits it.
	p := webhookProbe(webhookKind("Mutating"))
	marker := p.markers[0]
	second := marker.Object["webhooks"].([]any)[0].(map[string]any)
	first := runtime.DeepCopyJSON(second)
	first["name"], first["clientConfig"], first["timeoutSeconds"] = "server."+marker.GetName()+".kwokctl.dev", server, int64(5)
	marker.Object["webhooks"] = []any{first, second}

	noAnswer := regexp.MustCompile(`failed calling webhook "server\.[^"]+": (?:failed to call webhook: Post "[^"]+"|could not get REST client): (.*)`)
	p.succeeded = func(_ *unstructured.Unstructured, rejection error) bool {
		if rejection == nil || !strings.Contains(rejection.Error(), marker.GetName()) {
			return false
		}
		if match := noAnswer.FindStringSubmatch(rejection.Error()); match != nil {
			problem = match[1]
		}
		return true
	}
	err = c.applier.runProbe(ctx, p)
	return problem, err
}

// AwaitCaches waits until admission has seen every earlier change of a webhook, such as a new caBundle.
func (c *Caller) AwaitCaches(ctx context.Context) error {
	for _, kind := range []string{"Mutating", "Validating"} {
		if err := c.applier.runProbe(ctx, webhookProbe(webhookKind(kind))); err != nil {
			return fmt.Errorf("wait for the webhooks to be in force: %w", err)
		}
	}
	return nil
}

func webhookKind(prefix string) object {
	return object{Unstructured: fromYAML(`{apiVersion: %s/v1, kind: %sWebhookConfiguration}`, admissionGroup, prefix)}
}
