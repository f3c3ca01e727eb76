package simulator

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/loadbalancer"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/stages"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/volume"
)

// addWorkloadControllers adds those of volumes and load balancers, if the options ask for them.
func (c *controllers) addWorkloadControllers(client kubernetes.Interface, nodes cache.SharedIndexInformer, options Options) (err error) {
	player := func(kind string) *stages.Player { return c.stages.Player(corev1.SchemeGroupVersion.WithKind(kind)) }
	if options.Volumes {
		if c.volumes, err = volume.NewController(client, nodes, player("PersistentVolumeClaim"), player("PersistentVolume"),
			options.Logger.With("controller", "volume")); err != nil {
			return err
		}
		c.leaderInformers = append(c.leaderInformers, c.volumes.Informers()...)
	}
	if options.LoadBalancers {
		services := coreinformers.NewTypedFilteredServiceInformer(client, metav1.NamespaceAll, 0, nil, workloop.ListLatest)
		c.leaderInformers = append(c.leaderInformers, services)
		c.loadBalancers, err = loadbalancer.NewController(client.CoreV1(), services, player("Service"),
			slices.Concat(options.NodeCIDRs, options.PodCIDRs, options.ServiceCIDRs, options.RealAddresses), options.Logger.With("controller", "loadbalancer"))
	}
	return err
}
