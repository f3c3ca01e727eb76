package sharedcache

import (
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// Connect gives a factory that upstream made, and has not started, the client of NewClient.
func Connect(factory informers.SharedInformerFactory, config *rest.Config) error {
	// A factory exposes its client only to the constructor of a new informer.
	var theirs *kubernetes.Clientset
	factory.InformerFor(&metav1.Status{}, func(client kubernetes.Interface, _ time.Duration) cache.SharedIndexInformer {
		theirs, _ = client.(*kubernetes.Clientset)
		return cache.NewSharedIndexInformer(emptySource{}, &metav1.Status{}, 0, nil)
	})
	if theirs == nil {
		return errors.New("upstream's informer factory has changed")
	}
	ours, err := NewClient(config)
	if err == nil {
		*theirs = *ours
	}
	return err
}

// emptySource is the source of an informer that stays empty.
type emptySource struct{}

func (emptySource) List(metav1.ListOptions) (runtime.Object, error)   { return &metav1.List{}, nil }
func (emptySource) Watch(metav1.ListOptions) (watch.Interface, error) { return watch.NewFake(), nil }
func (emptySource) IsWatchListSemanticsUnSupported() bool             { return true }
