package volumes

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	certificatesinformers "k8s.io/client-go/informers/certificates/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"
	"k8s.io/kubernetes/pkg/kubelet/podcertificate"
	"k8s.io/utils/clock"
	"k8s.io/utils/ptr"
)

// issuerIdleLimit is how long an issuer lasts unused. A pod that is deleted while it waits for a certificate has no Set to close.
const issuerIdleLimit = 10 * time.Minute

func (m *Manager) trustAnchors(ctx context.Context, source *corev1.ClusterTrustBundleProjection) ([]byte, error) {
	optional := ptr.Deref(source.Optional, false)
	if source.Name != nil {
		return m.trustBundles.GetTrustAnchorsByName(ctx, *source.Name, optional)
	}
	return m.trustBundles.GetTrustAnchorsBySigner(ctx, ptr.Deref(source.SignerName, ""), source.LabelSelector, optional)
}

// issuer makes and renews the PodCertificateRequests of one pod. It outlasts a
// SetUp that fails, because it holds the keys until a signer has answered.
type issuer struct {
	certificates podcertificate.Manager
	stop         context.CancelFunc
	usedAt       time.Time
}

// certificateFiles returns the files of a podCertificate source, or an error until its certificate is issued.
func (m *Manager) certificateFiles(ctx context.Context, pod *corev1.Pod, p *projection, index int, mode int32) (payload, error) {
	key, chain, err := m.issuerOf(pod).GetPodCertificateCredentialBundle(ctx, pod.Namespace, pod.Name, string(pod.UID), p.name, index)
	if err != nil {
		return nil, err
	}
	source := p.source.Sources[index].PodCertificate
	files := payload{
		source.KeyPath:              {Data: key, Mode: mode},
		source.CertificateChainPath: {Data: chain, Mode: mode},
		source.CredentialBundlePath: {Data: slices.Concat(key, chain), Mode: mode},
	}
	delete(files, "")
	return files, nil
}

func (m *Manager) issuerOf(pod *corev1.Pod) podcertificate.Manager {
	m.issuersLock.Lock()
	defer m.issuersLock.Unlock()
	if m.issuers[pod.UID] == nil {
		m.issuers[pod.UID] = m.startIssuer(pod)
	}
	m.issuers[pod.UID].usedAt = time.Now()
	return m.issuers[pod.UID].certificates
}

func (m *Manager) startIssuer(pod *corev1.Pod) *issuer {
	ctx, stop := context.WithCancel(m.lifetime)
	client := m.options.Client
	requests := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithNamespace(pod.Namespace), informers.WithTweakListOptions(only("spec.podName", pod.Name)))
	nodes := informers.NewSharedInformerFactoryWithOptions(client, 0, informers.WithTweakListOptions(only(metav1.ObjectNameField, pod.Spec.NodeName)))
	// A denial reaches the user as the error of SetUp.
	noEvents := &record.FakeRecorder{}
	certificates := podcertificate.NewIssuingManager(client, onePod{pod}, noEvents,
		withoutTombstones{requests.Certificates().V1().PodCertificateRequests()}, nodes.Core().V1().Nodes(), types.NodeName(pod.Spec.NodeName), clock.RealClock{})
	requests.Start(ctx.Done())
	nodes.Start(ctx.Done())
	go certificates.Run(ctx)
	return &issuer{certificates: certificates, stop: stop}
}

func (m *Manager) stopIssuer(pod types.UID) {
	m.issuersLock.Lock()
	defer m.issuersLock.Unlock()
	if running := m.issuers[pod]; running != nil {
		running.stop()
		delete(m.issuers, pod)
	}
}

func (m *Manager) stopAbandonedIssuers() {
	m.issuersLock.Lock()
	defer m.issuersLock.Unlock()
	for pod, running := range m.issuers {
		if time.Since(running.usedAt) > issuerIdleLimit {
			running.stop()
			delete(m.issuers, pod)
		}
	}
}

// onePod is the list of a node's pods, as an issuer sees it.
type onePod struct{ pod *corev1.Pod }

func (o onePod) GetPodByUID(uid types.UID) (*corev1.Pod, bool) { return o.pod, uid == o.pod.UID }

func (o onePod) GetPods() []*corev1.Pod { return []*corev1.Pod{o.pod} }

// withoutTombstones passes on the last known request when a watch has missed its deletion.
// Upstream's handler panics on the tombstone, which would end the daemon.
type withoutTombstones struct {
	certificatesinformers.PodCertificateRequestInformer
}

func (w withoutTombstones) Informer() cache.SharedIndexInformer {
	return unwrappingInformer{w.PodCertificateRequestInformer.Informer()}
}

type unwrappingInformer struct{ cache.SharedIndexInformer }

func (u unwrappingInformer) AddEventHandler(handler cache.ResourceEventHandler) (cache.ResourceEventHandlerRegistration, error) {
	return u.SharedIndexInformer.AddEventHandler(cache.ResourceEventHandlerDetailedFuncs{
		AddFunc:    handler.OnAdd,
		UpdateFunc: handler.OnUpdate,
		DeleteFunc: func(object any) {
			if tombstone, missed := object.(cache.DeletedFinalStateUnknown); missed {
				object = tombstone.Obj
			}
			handler.OnDelete(object)
		},
	})
}
