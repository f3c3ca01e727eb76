package dump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

// requestTimeout bounds the wait for a webhook or an aggregated API that hangs.
const requestTimeout = 30 * time.Second

// Objects writes all stored objects but events as a stream of YAML documents.
// A kind that cannot be listed, as when its webhook is down, is named in a
// comment and in the result.
func Objects(ctx context.Context, connection *rest.Config, mask Mask, out io.Writer) (unlisted []string, err error) {
	connection = quiet(connection)
	client, err := dynamic.NewForConfig(connection)
	if err != nil {
		return nil, err
	}
	stored, err := storedResources(ctx, connection)
	if discovery.IsGroupDiscoveryFailedError(err) {
		unlisted = append(unlisted, mask.Text(err.Error()))
	} else if err != nil {
		return nil, err
	}
	for _, resource := range stored {
		if resource.GroupResource() == corev1.Resource("events") {
			continue
		}
		var writeErr error
		err := resources.Each(ctx, client.Resource(resource).List, metav1.ListOptions{}, func(object *unstructured.Unstructured) error {
			writeErr = writeObject(out, object, mask)
			return writeErr
		})
		if fatal := errors.Join(writeErr, context.Cause(ctx)); fatal != nil {
			return nil, fatal
		}
		if err != nil {
			unlisted = append(unlisted, mask.Text(fmt.Sprintf("%s: %v", resource.GroupResource(), err)))
		}
	}
	for _, problem := range unlisted {
		if _, err := fmt.Fprintf(out, "# Not listed: %q\n", problem); err != nil {
			return nil, err
		}
	}
	return unlisted, nil
}

func quiet(connection *rest.Config) *rest.Config {
	connection = rest.CopyConfig(connection)
	connection.WarningHandler, connection.Timeout = rest.NoWarnings{}, requestTimeout
	return connection
}

// storedResources lists the preferred version of each resource. If only some groups fail, it returns the others with the error.
func storedResources(ctx context.Context, connection *rest.Config) ([]schema.GroupVersionResource, error) {
	client, err := discovery.NewDiscoveryClientForConfig(connection)
	if err != nil {
		return nil, err
	}
	served, err := resources.Discover(ctx, client)
	if len(served.Failed) > 0 {
		err = &discovery.ErrGroupDiscoveryFailed{Groups: served.Failed}
	}
	var stored []schema.GroupVersionResource
	for _, r := range served.Resources {
		// A resource that cannot be watched is computed, as metrics are.
		if r.Supports("list", "watch") && r.Group != "events.k8s.io" {
			stored = append(stored, r.GVR())
		}
	}
	slices.SortStableFunc(stored, func(a, b schema.GroupVersionResource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource))
	})
	return slices.CompactFunc(stored, func(a, b schema.GroupVersionResource) bool { return a.GroupResource() == b.GroupResource() }), err
}

func writeObject(out io.Writer, object *unstructured.Unstructured, mask Mask) error {
	// Managed fields list a Secret's keys, and are half of an object's size.
	object.SetManagedFields(nil)
	unstructured.RemoveNestedField(object.Object, "metadata", "annotations", corev1.LastAppliedConfigAnnotation)
	emptySecrets(object.Object)
	mask.redact(object.Object)
	text, err := yaml.Marshal(object.Object)
	if err == nil {
		_, err = fmt.Fprintf(out, "---\n%s", text)
	}
	return err
}

// emptySecrets cleans decoded JSON in place. Custom resources may hold whole Secrets, too.
func emptySecrets(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			emptySecrets(item)
		}
	case map[string]any:
		if value["kind"] == "Secret" {
			delete(value, "data")
			delete(value, "stringData")
			// Tools other than kubectl keep their copy of it there as well.
			unstructured.RemoveNestedField(value, "metadata", "annotations")
		}
		for _, item := range value {
			emptySecrets(item)
		}
	}
}
