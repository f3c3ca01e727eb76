package podnet

import (
	"context"
	"net/netip"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"
)

// runningPod is a pod that has a sandbox.
type runningPod struct {
	// object is the newest version seen. The Network's mutex guards it.
	object    *corev1.Pod
	addresses []netip.Addr
	// life ends the pod's watch and its connections, which would otherwise hang once its interface is gone.
	life context.Context
	end  context.CancelFunc
}

// Add makes a pod that has a sandbox reachable at its status.podIPs. It may be called again for the same pod.
func (n *Network) Add(pod *corev1.Pod) {
	var addresses []netip.Addr
	for _, ip := range pod.Status.PodIPs {
		addresses = append(addresses, parseAddresses(ip.IP)...)
	}
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if known := n.pods[pod.UID]; known != nil {
		if slices.Equal(known.addresses, addresses) {
			return
		}
		known.end()
	}
	added := &runningPod{object: pod, addresses: addresses}
	added.life, added.end = context.WithCancel(n.life)
	n.pods[pod.UID] = added
	n.syncServicesOf(pod)
	go n.watchPod(added.life, pod)
}

// Remove closes the connections to a pod, and takes it out of its Services.
func (n *Network) Remove(uid types.UID) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if pod := n.pods[uid]; pod != nil {
		pod.end()
		delete(n.pods, uid)
		n.syncServicesOf(pod.object)
	}
}

// watchPod follows one pod, so that the simulated pods cost nothing.
func (n *Network) watchPod(ctx context.Context, pod *corev1.Pod) {
	informer := coreinformers.NewFilteredPodInformer(n.client, pod.Namespace, 0, nil, func(options *metav1.ListOptions) {
		options.FieldSelector = fields.OneTermEqualSelector(metav1.ObjectNameField, pod.Name).String()
	})
	// This fails only for an informer that has stopped.
	_, _ = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(current any) { n.updatePod(current.(*corev1.Pod)) },
		UpdateFunc: func(_, current any) { n.updatePod(current.(*corev1.Pod)) },
	})
	informer.RunWithContext(ctx)
}

func (n *Network) updatePod(current *corev1.Pod) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if pod := n.pods[current.UID]; pod != nil && isNewer(current.ResourceVersion, pod.object.ResourceVersion) {
		previous := pod.object
		pod.object = current
		n.syncServicesOf(previous, current)
	}
}

// podAt returns a running pod with an address, or nil. The caller holds the mutex.
func (n *Network) podAt(address netip.Addr) *runningPod {
	for _, pod := range n.pods {
		if slices.Contains(pod.addresses, address) {
			return pod
		}
	}
	return nil
}

// selectedBy returns the running pods of a Service. The caller holds the mutex.
func (n *Network) selectedBy(object *corev1.Service) []*runningPod {
	var selected []*runningPod
	for _, pod := range n.pods {
		if selects(object, pod.object) {
			selected = append(selected, pod)
		}
	}
	return selected
}

// isNewer compares resource versions. Any version is newer than none.
func isNewer(version, than string) bool {
	order, err := resourceversion.CompareResourceVersion(version, than)
	return err != nil || order > 0
}

// parseAddresses leaves out what is no address, such as a headless Service's "None".
func parseAddresses(texts ...string) []netip.Addr {
	var addresses []netip.Addr
	for _, text := range texts {
		if address, err := netip.ParseAddr(text); err == nil {
			addresses = append(addresses, address.Unmap())
		}
	}
	return addresses
}
