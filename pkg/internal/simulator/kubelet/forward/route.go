// Package forward sends the API server's calls for an annotated Service to a
// process outside the cluster. It passes bytes on, so TLS runs from end to end.
package forward

import (
	"context"
	"fmt"
	"net"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/kwokctl/kwokctl/pkg/internal/base/splice"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// Annotation holds the HOST:PORT that gets a Service's calls.
const Annotation = "kwokctl.dev/forward-to"

// targetOf is where a Service's calls go, or empty if nothing serves it.
func targetOf(service *corev1.Service) string { return service.Annotations[Annotation] }

// Router handles connections to Services. It has no cache, so a new annotation applies immediately.
type Router struct {
	// Life ends every forwarded connection.
	Life    context.Context
	Policy  simconfig.ForwardPolicy
	Connect func() (kubernetes.Interface, error)
	// Unserved handles the connections to a Service that has no target.
	Unserved func(context.Context, types.NamespacedName) (func(net.Conn), error)
}

// Route is an egress.Route.
func (r Router) Route(ctx context.Context, address string) (func(net.Conn), error) {
	client, err := r.Connect()
	if err != nil {
		return nil, err
	}
	service, err := findService(ctx, client, address)
	if service == nil {
		return nil, err
	}
	name := types.NamespacedName{Namespace: service.Namespace, Name: service.Name}
	if targetOf(service) == "" {
		return r.Unserved(ctx, name)
	}
	process, err := Dial(ctx, r.Policy, client.CoreV1(), targetOf(service), "the annotation")
	if err != nil {
		return nil, fmt.Errorf("cannot forward Service %s to %.100q, which its annotation %s names: %w", name, targetOf(service), Annotation, err)
	}
	return func(caller net.Conn) {
		ctx, end := context.WithCancel(r.Life)
		defer end()
		context.AfterFunc(ctx, func() { _, _ = caller.Close(), process.Close() })
		// The API server reuses connections, which would go on to the old target.
		go func() {
			defer end()
			awaitChange(ctx, client, service)
		}()
		// Hide CloseWrite, so that a paused process cannot keep an abandoned call and its watch open.
		type noHalfClose struct{ net.Conn }
		splice.Join(noHalfClose{caller}, noHalfClose{process})
	}, nil
}

// awaitChange returns once the Service is deleted or has another target, or the watch fails.
func awaitChange(ctx context.Context, client kubernetes.Interface, service *corev1.Service) {
	source := &cache.ListWatch{WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, service.Name).String()
		return client.CoreV1().Services(service.Namespace).Watch(ctx, options)
	}}
	_, _ = watchtools.Until(ctx, service.ResourceVersion, source, func(event watch.Event) (bool, error) {
		current, ok := event.Object.(*corev1.Service)
		return !ok || event.Type == watch.Deleted || targetOf(current) != targetOf(service), nil
	})
}
