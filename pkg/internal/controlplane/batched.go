package controlplane

import (
	"context"
	"time"

	"k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/cmd/kube-controller-manager/names"

	"github.com/kwokctl/kwokctl/pkg/internal/eventbatch"
	"github.com/kwokctl/kwokctl/pkg/internal/roster"
)

// batchedControllers are those whose work for one event is wasted when more follow, with how long each may be kept waiting.
func batchedControllers() map[string]time.Duration {
	const brief, long = 500 * time.Millisecond, 3 * time.Second
	return map[string]time.Duration{
		// Each goes through all of an object's pods, and writes its status.
		names.ReplicaSetController: brief, names.DeploymentController: brief, names.ReplicationControllerController: brief,
		names.DaemonSetController: brief, names.StatefulSetController: brief,
		// Each patches a new node just as the simulator writes it, and one of them has to try again.
		names.NodeLifecycleController: long, names.TTLController: long,
	}
}

// buildBatched builds the batchedControllers, and takes them out of descriptors.
func buildBatched(ctx context.Context, shared app.ControllerContext, descriptors map[string]*app.ControllerDescriptor, checks *controllerChecks) ([]app.Controller, error) {
	var controllers []app.Controller
	for name, hold := range batchedControllers() {
		built, err := buildWithBatch(ctx, shared, descriptors[name], hold, checks)
		if err != nil {
			return nil, err
		}
		controllers = append(controllers, built...)
		delete(descriptors, name)
	}
	return controllers, nil
}

func buildWithBatch(ctx context.Context, shared app.ControllerContext, descriptor *app.ControllerDescriptor, hold time.Duration, checks *controllerChecks) ([]app.Controller, error) {
	if descriptor.Name() == names.DeploymentController {
		// Inside the batch, so that its lists are not held back.
		shared.InformerFactory = roster.Factory(shared.InformerFactory)
	}
	shared.InformerFactory = eventbatch.Factory(shared.InformerFactory, hold)
	return app.BuildControllers(ctx, shared, map[string]*app.ControllerDescriptor{descriptor.Name(): descriptor}, nil, checks)
}
