package podnet

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/kubelet/forward"
)

const (
	// customSliceSelector leaves out the slices that the EndpointSlice controller derives from selectors.
	customSliceSelector = discoveryv1.LabelManagedBy + "!=endpointslice-controller.k8s.io"
	byService           = "service"
)

// service is a Service with its listeners. The Network's mutex guards it.
type service struct {
	object *corev1.Service
	// life ends the Service's connections when it is deleted or its forward-to target changes.
	life      context.Context
	end       context.CancelFunc
	listeners map[frontend]context.CancelFunc
	// displaced is true while another Service has one of its frontends.
	displaced bool
	// sessions are by the client's address.
	sessions map[netip.Addr]session
}

func nameOf(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

func ownerOf(slice *discoveryv1.EndpointSlice) types.NamespacedName {
	return types.NamespacedName{Namespace: slice.Namespace, Name: slice.Labels[discoveryv1.LabelServiceName]}
}

func forwardTarget(object *corev1.Service) string { return object.Annotations[forward.Annotation] }

func selects(object *corev1.Service, pod *corev1.Pod) bool {
	if object.Namespace != pod.Namespace || len(object.Spec.Selector) == 0 || object.Spec.Type == corev1.ServiceTypeExternalName {
		return false
	}
	for key, wanted := range object.Spec.Selector {
		if value, found := pod.Labels[key]; !found || value != wanted {
			return false
		}
	}
	return true
}

// deleted returns the object of an informer's delete event.
func deleted[Object runtime.Object](event any) Object {
	if tombstone, missed := event.(cache.DeletedFinalStateUnknown); missed {
		event = tombstone.Obj
	}
	return event.(Object)
}

func (n *Network) watchServices() cache.Controller {
	apply := func(object *corev1.Service, change func(*corev1.Service)) {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		if isNewer(object.ResourceVersion, n.servicesVersion) {
			n.servicesVersion = object.ResourceVersion
		}
		change(object)
	}
	services := n.client.CoreV1().Services(metav1.NamespaceAll)
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &corev1.Service{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				return services.List(ctx, options)
			},
			WatchFuncWithContext: services.Watch,
		},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    func(current any) { apply(current.(*corev1.Service), n.setService) },
			UpdateFunc: func(_, current any) { apply(current.(*corev1.Service), n.setService) },
			DeleteFunc: func(event any) { apply(deleted[*corev1.Service](event), n.dropService) },
		},
	})
	return informer
}

func (n *Network) watchCustomSlices() cache.Controller {
	changed := func(slice *discoveryv1.EndpointSlice) {
		n.mutex.Lock()
		defer n.mutex.Unlock()
		if owner := n.services[ownerOf(slice)]; owner != nil {
			n.syncListeners(owner)
		}
	}
	all := n.client.DiscoveryV1().EndpointSlices(metav1.NamespaceAll)
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: &discoveryv1.EndpointSlice{},
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
				options.LabelSelector = customSliceSelector
				return all.List(ctx, options)
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				options.LabelSelector = customSliceSelector
				return all.Watch(ctx, options)
			},
		},
		Indexers: cache.Indexers{byService: func(slice any) ([]string, error) {
			return []string{ownerOf(slice.(*discoveryv1.EndpointSlice)).String()}, nil
		}},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc: func(current any) { changed(current.(*discoveryv1.EndpointSlice)) },
			UpdateFunc: func(previous, current any) {
				changed(previous.(*discoveryv1.EndpointSlice))
				changed(current.(*discoveryv1.EndpointSlice))
			},
			DeleteFunc: func(event any) { changed(deleted[*discoveryv1.EndpointSlice](event)) },
		},
	})
	n.customSlices = store.(cache.Indexer)
	return informer
}

func (n *Network) customSlicesOf(object *corev1.Service) []*discoveryv1.EndpointSlice {
	items, _ := n.customSlices.ByIndex(byService, nameOf(object).String()) // The index exists.
	var found []*discoveryv1.EndpointSlice
	for _, item := range items {
		found = append(found, item.(*discoveryv1.EndpointSlice))
	}
	return found
}

// listSlices reads EndpointSlices from the API.
func (n *Network) listSlices(ctx context.Context, namespace, selector string) ([]*discoveryv1.EndpointSlice, error) {
	list, err := n.client.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector})
	if err != nil {
		return nil, err
	}
	var found []*discoveryv1.EndpointSlice
	for index := range list.Items {
		found = append(found, &list.Items[index])
	}
	return found, nil
}

// setService needs the mutex, as do dropService and syncServicesOf.
func (n *Network) setService(object *corev1.Service) {
	known := n.services[nameOf(object)]
	if known != nil && !isNewer(object.ResourceVersion, known.object.ResourceVersion) {
		return
	}
	if known != nil && (known.object.UID != object.UID || forwardTarget(known.object) != forwardTarget(object)) {
		n.dropService(known.object)
		known = nil
	}
	if known == nil {
		known = &service{listeners: map[frontend]context.CancelFunc{}, sessions: map[netip.Addr]session{}}
		known.life, known.end = context.WithCancel(n.life)
		n.services[nameOf(object)] = known
	}
	known.object = object
	n.syncListeners(known)
}

func (n *Network) dropService(object *corev1.Service) {
	if known := n.services[nameOf(object)]; known != nil && known.object.UID == object.UID {
		delete(n.services, nameOf(object))
		n.closeListeners(known, nil)
		known.end()
	}
}

// syncServicesOf syncs the Services that may have any version of a pod as an endpoint.
func (n *Network) syncServicesOf(versions ...*corev1.Pod) {
	for _, known := range n.services {
		if slices.ContainsFunc(versions, func(pod *corev1.Pod) bool { return selects(known.object, pod) }) {
			n.syncListeners(known)
		}
	}
	for _, slice := range n.customSlices.List() {
		if owner := n.services[ownerOf(slice.(*discoveryv1.EndpointSlice))]; owner != nil {
			n.syncListeners(owner)
		}
	}
}

// catchUp applies the Services, just read from the API, that the informer has yet to deliver.
func (n *Network) catchUp(current ...corev1.Service) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, object := range current {
		// An older one has been delivered, and may have been deleted since.
		if isNewer(object.ResourceVersion, n.servicesVersion) {
			n.setService(&object)
		}
	}
}

// refreshService reads a Service from the API, and reports whether it exists.
func (n *Network) refreshService(ctx context.Context, name types.NamespacedName) (bool, error) {
	object, err := n.client.CoreV1().Services(name.Namespace).Get(ctx, name.Name, metav1.GetOptions{})
	if err == nil {
		n.catchUp(*object)
	} else if apierrors.IsNotFound(err) {
		return false, nil
	}
	return err == nil, err
}

func (n *Network) refreshServices(ctx context.Context, namespace string) error {
	list, err := n.client.CoreV1().Services(namespace).List(ctx, metav1.ListOptions{})
	if err == nil {
		n.catchUp(list.Items...)
	}
	return err
}

// serviceNamed returns nils for a Service that is not known.
func (n *Network) serviceNamed(name types.NamespacedName) (*service, *corev1.Service) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if known := n.services[name]; known != nil {
		return known, known.object
	}
	return nil, nil
}

// servicesWhere returns the known Services that match. It holds the mutex while it calls matches.
func (n *Network) servicesWhere(matches func(*corev1.Service) bool) []*corev1.Service {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	var found []*corev1.Service
	for _, known := range n.services {
		if matches(known.object) {
			found = append(found, known.object)
		}
	}
	return found
}

func (n *Network) servicesAt(address netip.Addr) []*corev1.Service {
	text := address.String()
	return n.servicesWhere(func(object *corev1.Service) bool { return slices.Contains(object.Spec.ClusterIPs, text) })
}
