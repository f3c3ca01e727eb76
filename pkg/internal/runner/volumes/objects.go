package volumes

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
)

// objects has the ConfigMaps or the Secrets that one pod projects. Each is read once, so that
// the pod's start waits for no watch, and then comes from a watch of its own.
type objects[T corev1.ConfigMap | corev1.Secret] struct {
	namespace, resource string
	read                func(ctx context.Context, name string, options metav1.GetOptions) (*T, error)
	newInformer         func(name string) cache.SharedIndexInformer
	// first has what was read, which is nil for a missing object.
	first     map[string]*T
	informers map[string]cache.SharedIndexInformer
}

func configMapsOf(client kubernetes.Interface, namespace string) *objects[corev1.ConfigMap] {
	return &objects[corev1.ConfigMap]{
		namespace: namespace, resource: "configmap", first: map[string]*corev1.ConfigMap{},
		read: client.CoreV1().ConfigMaps(namespace).Get,
		newInformer: func(name string) cache.SharedIndexInformer {
			return coreinformers.NewFilteredConfigMapInformer(client, namespace, 0, nil, only(metav1.ObjectNameField, name))
		},
	}
}

func secretsOf(client kubernetes.Interface, namespace string) *objects[corev1.Secret] {
	return &objects[corev1.Secret]{
		namespace: namespace, resource: "secret", first: map[string]*corev1.Secret{},
		read: client.CoreV1().Secrets(namespace).Get,
		newInformer: func(name string) cache.SharedIndexInformer {
			return coreinformers.NewFilteredSecretInformer(client, namespace, 0, nil, only(metav1.ObjectNameField, name))
		},
	}
}

// only restricts an informer to the objects with one value of a field.
func only(field, value string) func(*metav1.ListOptions) {
	return func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(field, value).String()
		// A list at version 0 may be older than what has been read already.
		if options.ResourceVersion == "0" {
			options.ResourceVersion = ""
		}
	}
}

// get returns an empty object for an optional one that is missing.
func (o *objects[T]) get(ctx context.Context, name string, optional bool) (*T, error) {
	object, known := o.first[name]
	if informer := o.informers[name]; informer != nil && informer.HasSynced() {
		item, _, err := informer.GetStore().GetByKey(o.namespace + "/" + name)
		if err != nil {
			return nil, err
		}
		object, _ = item.(*T)
	} else if !known {
		var err error
		if object, err = o.read(ctx, name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			object = nil
		} else if err != nil {
			return nil, err
		}
		o.first[name] = object
	}
	switch {
	case object != nil:
		return object, nil
	case optional:
		return new(T), nil
	}
	return nil, apierrors.NewNotFound(corev1.Resource(o.resource), name)
}

// watch follows the objects that have been asked for, until ctx ends.
func (o *objects[T]) watch(ctx context.Context, running *sync.WaitGroup, changed func()) {
	o.informers = map[string]cache.SharedIndexInformer{}
	for name := range o.first {
		informer := o.newInformer(name)
		// This fails only for an informer that has stopped.
		_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(any) { changed() },
			UpdateFunc: func(_, _ any) { changed() },
			DeleteFunc: func(any) { changed() },
		})
		o.informers[name] = informer
		running.Go(func() { informer.RunWithContext(ctx) })
	}
}
