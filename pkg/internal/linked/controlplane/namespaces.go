package controlplane

import (
	"context"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apirequest "k8s.io/apiserver/pkg/endpoints/request"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/cmd/kube-controller-manager/names"
	"k8s.io/kubernetes/pkg/controller/namespace"

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/nsdelete"
)

func trackWrites(server *genericapiserver.Config, writes *nsdelete.Writes) {
	filterWrites(server, func(w http.ResponseWriter, request *http.Request, info *apirequest.RequestInfo, api http.Handler) {
		defer writes.Begin(info.Namespace)()
		api.ServeHTTP(w, request)
	})
}

// newNamespaceController returns upstream's, with the queue of nsdelete.
func (h *Host) newNamespaceController(ctx context.Context, shared app.ControllerContext) (app.Controller, error) {
	const account = "namespace-controller"
	connection := shared.ClientBuilder.ConfigOrDie(account)
	connection.QPS, connection.Burst = 20*connection.QPS, 100*connection.Burst // As upstream has it, since it asks for every kind.
	client, err := kubernetes.NewForConfig(connection)
	if err != nil {
		return nil, err
	}
	objects, err := metadata.NewForConfig(connection)
	if err != nil {
		return nil, err
	}
	core, settings := shared.InformerFactory.Core().V1(), shared.ComponentConfig.NamespaceController
	controller := namespace.NewNamespaceController(ctx, client, objects, client.Discovery().ServerPreferredNamespacedResources,
		core.Namespaces(), settings.NamespaceSyncPeriod.Duration, corev1.FinalizerKubernetes)
	queue := private.Field[workqueue.TypedRateLimitingInterface[string]](controller, "queue")
	*queue = nsdelete.Queue(ctx, *queue, nsdelete.Cluster{
		Writes: &h.writes, Pods: core.Pods().Informer().GetIndexer(),
		Namespaces: core.Namespaces().Lister(), AdmissionNamespaces: h.apiServer.Load().namespaces,
	})
	return workerController{names.NamespaceController, controller.Run, int(settings.ConcurrentNamespaceSyncs)}, nil
}
