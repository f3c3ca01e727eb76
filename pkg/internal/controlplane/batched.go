package controlplane

import (
	"context"

	"k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/cmd/kube-controller-manager/names"

	"github.com/kwokctl/kwokctl/pkg/internal/eventbatch"
)

// batchedControllers names those whose work for one event is wasted when more follow.
func batchedControllers() []string {
	return []string{
		// Each goes through all of an object's pods, and writes its status.
		names.ReplicaSetController, names.DeploymentController, names.ReplicationControllerController,
		names.DaemonSetController, names.StatefulSetController,
		// Each patches a new node just as the simulator writes it, and one of them has to try again.
		names.NodeLifecycleController, names.TTLController,
	}
}

// buildBatched builds the batchedControllers, and takes them out of descriptors.
func buildBatched(ctx context.Context, shared app.ControllerContext, descriptors map[string]*app.ControllerDescriptor, checks *controllerChecks) ([]app.Controller, error) {
	var controllers []app.Controller
	for _, name := range batchedControllers() {
		own := shared
		own.InformerFactory = eventbatch.Factory(shared.InformerFactory)
		built, err := app.BuildControllers(ctx, own, map[string]*app.ControllerDescriptor{name: descriptors[name]}, nil, checks)
		if err != nil {
			return nil, err
		}
		controllers = append(controllers, built...)
		delete(descriptors, name)
	}
	return controllers, nil
}
