package virtualtime

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"sync"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	certificatesv1beta1 "k8s.io/api/certificates/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"
	"k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/cmd/kube-controller-manager/names"
	"k8s.io/kubernetes/pkg/controller/certificates"
	"k8s.io/kubernetes/pkg/controller/certificates/signer"
	"k8s.io/kubernetes/pkg/controller/resourcequota"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

// WithoutFlexVolumes names no directory of FlexVolume plugins. Upstream then fails to make it, logs that, and starts no watcher.
func WithoutFlexVolumes(shared *app.ControllerContext) {
	shared.ComponentConfig.PersistentVolumeBinderController.VolumeConfiguration.FlexVolumePluginDir = ""
}

// EndGracePeriodsOnTime keeps the node controller from needing one more pass. Its passes are an exact number of seconds apart
// only on a virtual clock, where one would fall on the last instant of a grace period, and not just after it.
func EndGracePeriodsOnTime(shared *app.ControllerContext) {
	nodes := &shared.ComponentConfig.NodeLifecycleController
	nodes.NodeMonitorGracePeriod.Duration--
	nodes.NodeStartupGracePeriod.Duration--
}

// signers are upstream's signers of certificate requests, without their watchers of the CA's files.
type signers []*certificates.CertificateController

func (signers) Name() string { return names.CertificateSigningRequestSigningController }

func (s signers) Run(ctx context.Context) {
	const workers = 5
	var running sync.WaitGroup
	for _, controller := range s {
		running.Go(func() { controller.Run(ctx, workers) })
	}
	running.Wait()
}

// NewSigners builds the controller that signs certificate requests.
func NewSigners(ctx context.Context, shared app.ControllerContext) (app.Controller, error) {
	settings := shared.ComponentConfig.CSRSigningController
	client, err := shared.NewClient("certificate-controller")
	if err != nil {
		return nil, err
	}
	var built signers
	for name, files := range map[string][2]string{
		certificatesv1.KubeletServingSignerName:             {settings.KubeletServingSignerConfiguration.CertFile, settings.KubeletServingSignerConfiguration.KeyFile},
		certificatesv1.KubeAPIServerClientKubeletSignerName: {settings.KubeletClientSignerConfiguration.CertFile, settings.KubeletClientSignerConfiguration.KeyFile},
		certificatesv1.KubeAPIServerClientSignerName:        {settings.KubeAPIServerClientSignerConfiguration.CertFile, settings.KubeAPIServerClientSignerConfiguration.KeyFile},
		certificatesv1beta1.LegacyUnknownSignerName:         {settings.LegacyUnknownSignerConfiguration.CertFile, settings.LegacyUnknownSignerConfiguration.KeyFile},
	} {
		certFile, keyFile := cmp.Or(files[0], settings.ClusterSigningCertFile), cmp.Or(files[1], settings.ClusterSigningKeyFile)
		if certFile == "" {
			continue
		}
		upstream, err := signer.NewCSRSigningController(ctx, "csrsigning-"+filepath.Base(name), name, backdatingClient{client, certFile, keyFile},
			shared.InformerFactory.Certificates().V1().CertificateSigningRequests(), certFile, keyFile, settings.ClusterSigningDuration.Duration)
		if err != nil {
			return nil, err
		}
		// Upstream's Run starts the watcher too, and the controller alone is private.
		built = append(built, *private.Field[*certificates.CertificateController](upstream, "certificateController"))
	}
	return built, nil
}

// SyncedKinds narrows the quota controller's discovery to the kinds whose informers have synced, after
// starting them. It would otherwise wait for them under a lock that its workers want, which stops the clock for ever.
func SyncedKinds(ctx context.Context, shared app.ControllerContext, discover resourcequota.NamespacedResourcesFunc,
	ignored map[schema.GroupResource]struct{},
) resourcequota.NamespacedResourcesFunc {
	const syncTimeout = 5 * time.Second
	return func() ([]*metav1.APIResourceList, error) {
		lists, err := discover()
		quotable, _ := resourcequota.GetQuotableResources(func() ([]*metav1.APIResourceList, error) { return lists, nil })
		unsynced := map[schema.GroupVersionResource]cache.SharedIndexInformer{}
		for resource := range quotable {
			if _, skip := ignored[resource.GroupResource()]; skip {
				continue
			}
			if generic, err := shared.ObjectOrMetadataInformerFactory.ForResource(resource); err == nil && !generic.Informer().HasSynced() {
				unsynced[resource] = generic.Informer()
			}
		}
		if len(unsynced) == 0 {
			return lists, err
		}
		shared.ObjectOrMetadataInformerFactory.Start(ctx.Done())
		waiting, cancel := context.WithTimeout(ctx, syncTimeout)
		defer cancel()
		for resource, informer := range unsynced {
			if cache.WaitFor(waiting, "", informer.HasSyncedChecker()) || informer.HasSynced() {
				continue
			}
			for _, list := range lists {
				if list.GroupVersion == resource.GroupVersion().String() {
					list.APIResources = slices.DeleteFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource })
				}
			}
		}
		return lists, err
	}
}
