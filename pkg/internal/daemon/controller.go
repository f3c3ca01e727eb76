package daemon

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
)

// startChildController runs the program that the user named for kwok-controller. That program
// installs no CRD, so the daemon installs those of the kinds that it acts on.
func (l *launcher) startChildController(ctx context.Context, slot *slot) (instance, error) {
	// The program may have been replaced since the daemon started.
	stored, err := l.dir.Load()
	if err != nil {
		return nil, err
	}
	file, err := plan.ControllerConfig(stored, l.dir, l.plan.Simulator)
	if err != nil {
		return nil, err
	}
	if err := writeFiles([]plan.File{file}); err != nil {
		return nil, err
	}
	connection, err := l.connect()
	if err != nil {
		return nil, err
	}
	if kinds := l.plan.Simulator.Kwok.FromAPI; plan.StagesOnly(stored) {
		err = errors.Join(crd.InstallKwoks(ctx, connection, kinds), deleteNodeLeases(ctx, connection))
	} else {
		err = crd.Install(ctx, connection, kinds)
	}
	if err != nil {
		return nil, err
	}
	return l.startChild(ctx, slot, slot.ChildReason)
}

// deleteNodeLeases lets kwok's own program handle the nodes at once. It has a new identity at
// each start, and ignores a node and its pods while the Lease of an earlier one is there.
func deleteNodeLeases(ctx context.Context, connection *rest.Config) error {
	client, err := coordinationclient.NewForConfig(connection)
	if err != nil {
		return err
	}
	if err := client.Leases(corev1.NamespaceNodeLease).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}); err != nil {
		return fmt.Errorf("delete the nodes' Leases: %w", err)
	}
	return nil
}
