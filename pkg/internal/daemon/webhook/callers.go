// Package webhook handles the objects that make the API server call a Service.
// It sets their CA bundles, and stubs the admission webhooks and aggregated APIs that nothing serves.
package webhook

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"
)

// skippableResources are those whose calls the stub can answer.
func skippableResources() []schema.GroupVersionResource {
	admission := schema.GroupVersion{Group: "admissionregistration.k8s.io", Version: "v1"}
	return []schema.GroupVersionResource{
		admission.WithResource("mutatingwebhookconfigurations"),
		admission.WithResource("validatingwebhookconfigurations"),
		{Group: "apiregistration.k8s.io", Version: "v1", Resource: "apiservices"},
	}
}

func callerResources() []schema.GroupVersionResource {
	return append(skippableResources(), schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
}

// caller is one reference to a Service.
type caller struct {
	// webhook is empty for all but admission webhooks.
	webhook string
	// api is empty for all but APIServices.
	api     schema.GroupVersion
	service types.NamespacedName
	path    string
	// config is the part of the object that holds service and caBundle, which is alike in all four kinds.
	config map[string]any
}

func callersIn(object *unstructured.Unstructured) []caller {
	var callers []caller
	add := func(holder any, path ...string) {
		fields, _ := holder.(map[string]any)
		nested, _, _ := unstructured.NestedFieldNoCopy(fields, path...)
		config, _ := nested.(map[string]any)
		if service, found := config["service"].(map[string]any); found {
			callers = append(callers, caller{
				webhook: text(fields, "name"), path: text(service, "path"), config: config,
				api:     schema.GroupVersion{Group: text(config, "group"), Version: text(config, "version")},
				service: types.NamespacedName{Namespace: text(service, "namespace"), Name: text(service, "name")},
			})
		}
	}
	add(object.Object, "spec")
	add(object.Object, "spec", "conversion", "webhook", "clientConfig")
	webhooks, _ := object.Object["webhooks"].([]any)
	for _, webhook := range webhooks {
		add(webhook, "clientConfig")
	}
	return callers
}

func text(fields map[string]any, key string) string {
	value, _ := fields[key].(string)
	return value
}

func (c caller) bundle() []byte {
	bundle, _ := base64.StdEncoding.DecodeString(text(c.config, "caBundle")) // The API server encoded it.
	return bundle
}

// skipsTLSVerify is true of an APIService that checks no certificate, and so may have no bundle.
func (c caller) skipsTLSVerify() bool {
	skips, _ := c.config["insecureSkipTLSVerify"].(bool)
	return skips
}

// setBundles reports whether it changed the object.
func setBundles(object *unstructured.Unstructured, wanted func(caller) []byte) bool {
	changed := false
	for _, caller := range callersIn(object) {
		if bundle := wanted(caller); !bytes.Equal(bundle, caller.bundle()) {
			caller.config["caBundle"], changed = base64.StdEncoding.EncodeToString(bundle), true
		}
	}
	return changed
}

// writeBundles gives each caller in an object the bundle that is wanted for it.
func writeBundles(ctx context.Context, objects dynamic.ResourceInterface, name string, wanted func(caller) []byte) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		object, err := objects.Get(ctx, name, metav1.GetOptions{})
		if err != nil || !setBundles(object, wanted) {
			return err
		}
		if _, err := objects.Update(ctx, object, metav1.UpdateOptions{}); err != nil {
			return err
		}
		// As the field's manager we would be in conflict with the next server-side apply, such as a helm upgrade.
		managers, err := json.Marshal(object.GetManagedFields())
		if err == nil {
			_, err = objects.Patch(ctx, name, types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"managedFields":%s}}`, managers), metav1.PatchOptions{})
		}
		return err
	})
}
