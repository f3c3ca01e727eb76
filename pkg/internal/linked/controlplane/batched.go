package controlplane

import (
	"context"
	"time"

	"k8s.io/kubernetes/cmd/kube-controller-manager/app"
	"k8s.io/kubernetes/cmd/kube-controller-manager/names"

	"github.com/kwokctl/kwokctl/pkg/internal/linked/fastpath/eventbatch"
)

// batchedControllers are those whose work for one event is wasted when more follow.
func batchedControllers() map[string]eventbatch.Policy {
	// Each of these goes through all of an object's pods, and writes its status.
	brief := eventbatch.Policy{MaxDelay: 500 * time.Millisecond}
	return map[string]eventbatch.Policy{
		names.ReplicaSetController: brief, names.DeploymentController: brief, names.ReplicationControllerController: brief,
		names.DaemonSetController: brief, names.StatefulSetController: brief,
		// These patch a new node just as the simulator writes it, and one of them has to try again.
		names.NodeLifecycleController: {MaxDelay: 3 * time.Second},
		names.TTLController:           {MaxDelay: 3 * time.Second, IgnoresNodeHealth: true},
		// It goes through all nodes, for its topology hints, when one is added or gets Ready.
		names.EndpointSliceController: {MaxDelay: brief.MaxDelay, IgnoresNodeHealth: true, OnlyNodes: true},
	}
}

// buildBatched builds the batchedControllers, and takes them out of descriptors.
func (h *Host) buildBatched(ctx context.Context, shared app.ControllerContext, descriptors map[string]*app.ControllerDescriptor, checks *controllerChecks) ([]app.Controller, error) {
	var controllers []app.Controller
	for name, policy := range batchedControllers() {
		built, err := h.buildWithBatch(ctx, shared, descriptors[name], policy, checks)
		if err != nil {
			return nil, err
		}
		controllers = append(controllers, built...)
		delete(descriptors, name)
	}
	return controllers, nil
}

func (h *Host) buildWithBatch(ctx context.Context, shared app.ControllerContext, descriptor *app.ControllerDescriptor, policy eventbatch.Policy, checks *controllerChecks) ([]app.Controller, error) {
	shared.InformerFactory = eventbatch.Factory(shared.InformerFactory, policy)
	if descriptor.Name() == names.NodeLifecycleController {
		shared.InformerFactory = h.heartbeats.Listen(ctx, shared.InformerFactory)
	}
	return app.BuildControllers(ctx, shared, map[string]*app.ControllerDescriptor{descriptor.Name(): descriptor}, nil, checks)
}
