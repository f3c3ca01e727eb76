package controlplane

import (
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/sharedcache"
)

// shareObjects has a component's informers, before they start, take the watch cache's objects.
func (h *Host) shareObjects(factory informers.SharedInformerFactory, connection *rest.Config) error {
	if !h.fastPaths {
		return nil
	}
	return sharedcache.Connect(factory, connection)
}

// InformerClient returns a client whose watches yield objects that the components here read
// too, or nil if there is none to share with. connection is a result of Connect.
func (h *Host) InformerClient(connection *rest.Config) (kubernetes.Interface, error) {
	if !h.fastPaths || h.apiServer.Load() == nil {
		return nil, nil
	}
	return sharedcache.NewClient(connection)
}
