package cluster

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kwokctl/kwokctl/pkg/internal/livecheck"
	"github.com/kwokctl/kwokctl/pkg/internal/plan"
)

// Inventory reads the versions in the running cluster.
func (c *Cluster) Inventory(ctx context.Context) (*livecheck.Inventory, error) {
	client, err := c.client()
	if err != nil {
		return nil, err
	}
	inventory, err := livecheck.Gather(ctx, client, false)
	if err != nil {
		return nil, c.explainRefusal(ctx, err)
	}
	inventory.AddKnown(c.Set())
	return inventory, nil
}

// InventoryOf reads the versions in the cluster of a kubeconfig's current context.
func (m *Manager) InventoryOf(ctx context.Context, kubeconfigs []string) (*livecheck.Inventory, error) {
	rules := &clientcmd.ClientConfigLoadingRules{Precedence: kubeconfigs}
	if len(kubeconfigs) == 1 {
		rules.ExplicitPath = kubeconfigs[0] // A missing file is then an error.
	}
	file, err := rules.Load()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	connection, err := clientcmd.NewDefaultClientConfig(*file, nil).ClientConfig()
	if err != nil {
		return nil, fmt.Errorf("--kubeconfig: %w", err)
	}
	connection.Timeout = time.Minute
	client, err := kubernetes.NewForConfig(connection)
	if err != nil {
		return nil, err
	}
	// If it is one of ours, we know more than its API shows.
	var ours *Cluster
	dirs, _ := m.WorkDir.Clusters()
	for _, dir := range dirs {
		if c, err := m.load(dir); err == nil && c.daemonRuns() && plan.ServerURL(c.Config.Options) == connection.Host {
			ours = c
		}
	}
	inventory, err := livecheck.Gather(ctx, client, ours == nil)
	if err == nil && ours != nil {
		inventory.AddKnown(ours.Set())
	}
	return inventory, err
}
