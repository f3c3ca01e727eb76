package scale

import (
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// discover asks for the one group and version, so that a broken APIService elsewhere does not matter.
func discover(ctx context.Context, client kubernetes.Interface, kind schema.GroupVersionKind) (metav1.APIResource, error) {
	path := "/apis/" + kind.GroupVersion().String()
	if kind.Group == "" {
		path = "/api/" + kind.Version
	}
	var served metav1.APIResourceList
	err := client.Discovery().RESTClient().Get().AbsPath(path).Do(ctx).Into(&served)
	if err != nil && !apierrors.IsNotFound(err) {
		return metav1.APIResource{}, fmt.Errorf("look up kind %s: %w", kind.Kind, err)
	}
	i := slices.IndexFunc(served.APIResources, func(resource metav1.APIResource) bool {
		return resource.Kind == kind.Kind && !strings.Contains(resource.Name, "/")
	})
	if i < 0 {
		return metav1.APIResource{}, fmt.Errorf("the cluster has no kind %s in %s: install its CustomResourceDefinition, or correct the template", kind.Kind, kind.GroupVersion())
	}
	return served.APIResources[i], nil
}

func dynamicCollection(connection *rest.Config, resource schema.GroupVersionResource, namespace string) (collection, error) {
	whole, err := dynamic.NewForConfig(connection)
	if err != nil {
		return collection{}, err
	}
	partial, err := metadata.NewForConfig(connection)
	if err != nil {
		return collection{}, err
	}
	members := partial.Resource(resource).Namespace(namespace)
	return collection{
		list: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			return members.List(ctx, options)
		},
		create: func(ctx context.Context, obj object) error {
			_, err := whole.Resource(resource).Namespace(namespace).Create(ctx, obj.(*unstructured.Unstructured), metav1.CreateOptions{})
			return err
		},
		remove: func(ctx context.Context, name string, options metav1.DeleteOptions) error {
			// A Job or a ReplicationController would leave its pods behind.
			options.PropagationPolicy = new(metav1.DeletePropagationBackground)
			return members.Delete(ctx, name, options)
		},
	}, nil
}
