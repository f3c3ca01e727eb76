package scale

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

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
