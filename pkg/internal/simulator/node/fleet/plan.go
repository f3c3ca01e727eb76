package fleet

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node/device"
)

// revision changes whenever a fleet needs a new plan. It is zero for a fleet that does not exist.
type revision struct {
	uid        types.UID
	generation int64
	// deleting is true while finalizers hold the fleet, and orphaning if its nodes are then to stay.
	deleting, orphaning bool
}

func revisionOf(fleet *v1alpha1.NodeFleet) revision {
	if fleet == nil {
		return revision{}
	}
	deleting := fleet.DeletionTimestamp != nil
	return revision{fleet.UID, fleet.Generation, deleting, deleting && slices.Contains(fleet.Finalizers, metav1.FinalizerOrphanDependents)}
}

// plan says what to do with the nodes that are named after one fleet. It is immutable.
type plan struct {
	revision
	// template is nil if the fleet is gone, being deleted or refused.
	template *template
	// reason and message say why the spec is refused.
	reason, message string
	// deletedFleets are earlier fleets of this name whose deletion the server has confirmed.
	deletedFleets []types.UID
}

// own leaves out the nodes of earlier fleets of the same name.
func (p *plan) own(nodes []*corev1.Node) []*corev1.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(node *corev1.Node) bool { return ownerOf(node).UID != p.uid })
}

// newPlan validates a fleet, which may be nil. It returns an error only if a request fails.
func (c *Controller) newPlan(ctx context.Context, fleet *v1alpha1.NodeFleet) (plan, error) {
	result := plan{revision: revisionOf(fleet)}
	refuse := func(reason, message string) (plan, error) {
		result.reason, result.message = reason, message
		return result, nil
	}
	if fleet == nil || result.deleting {
		return result, nil
	}
	t, err := newTemplate(fleet)
	if err != nil {
		return refuse("Invalid", err.Error())
	}
	// Nodes differ only in name and zone, so checking these covers all.
	for index := range min(t.replicas, len(t.zones)+2) {
		if node := t.newNode(index); !c.settings.Manages(&node.ObjectMeta) {
			return refuse("NotManaged", fmt.Sprintf("the simulator would not manage node %s: give the fleet labels and annotations that match its selectors", node.Name))
		}
	}
	server := discovery.ToDiscoveryInterfaceWithContext(c.client.Discovery())
	if t.kubeletVersion != "" && !c.settings.AllowVersionSkew {
		info, err := server.ServerVersionWithContext(ctx)
		if err != nil {
			return result, fmt.Errorf("ask the API server for its version: %w", err)
		}
		violation, broken := skew.NewCatalog(version.Kubernetes, version.Etcd).Judge(skew.Server{
			Version:               skew.ParseReported(info.GitVersion),
			EmulationMinor:        skew.ReportedMinor(info.EmulationMinor),
			MinCompatibilityMinor: skew.ReportedMinor(info.MinCompatibilityMinor),
		}, skew.Kubelet, skew.ParseReported(t.kubeletVersion))
		if broken {
			return refuse("VersionSkew", violation.Message+"; change kubeletVersion, or use a cluster made with --allow-version-skew")
		}
	}
	if len(fleet.Spec.Devices) > 0 {
		served, err := device.Served(ctx, server)
		if err != nil {
			return result, err
		}
		if !served {
			return refuse("DevicesNotServed", device.NotServed)
		}
	}
	result.template = t
	return result, nil
}
