package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

// startExisting is what Create does if the cluster already exists.
func (m *Manager) startExisting(ctx, timeoutCtx context.Context, dir workdir.Dir, options CreateOptions) error {
	name := dir.Name()
	cluster, err := m.openLocked(timeoutCtx, dir)
	if err != nil {
		return err
	}
	if err := cluster.requireImages(&options.Config.Cluster); err != nil {
		return err
	}
	ready := cluster.Status(timeoutCtx).State == daemonapi.Ready
	unapplied := options.Config.Unapplied(*cluster.Config)
	if ready && options.KubeconfigFlag && !slices.Equal(options.Kubeconfigs, cluster.Config.Status.Kubeconfigs) {
		unapplied = append(unapplied, "flag --kubeconfig")
	}
	if len(unapplied) > 0 {
		m.Console.Warn(fmt.Sprintf("cluster %q exists, so these were not applied: %s. To apply them, first run %s",
			name, strings.Join(unapplied, ", "), cluster.CommandFor("delete", "cluster")))
	}
	if ready {
		m.Console.Info(fmt.Sprintf("Cluster %q exists and is ready", name))
		return nil
	}
	if err := kubeconfig.Check(options.Kubeconfigs, cluster.AdminEntry()); err != nil {
		return err
	}
	if err := cluster.start(ctx, timeoutCtx, options.Timeouts); err != nil {
		return err
	}
	return m.Run(ctx, cluster.recordKubeconfigsStep(options.Kubeconfigs), cluster.addContextStep(options.Kubeconfigs))
}

// requireImages fails if the existing cluster runs another image than the one asked for. With only a
// warning, tests could pass against the wrong program.
func (c *locked) requireImages(wanted *v1alpha1.KwokctlConfiguration) error {
	for _, component := range wanted.Options.Components {
		if image := config.ImageOf(wanted, component); image != "" && image != config.ImageOf(c.Config, component) {
			return fmt.Errorf("cluster %q exists, and its %s is not from %s: first run %s", c.Dir.Name(), component, binaries.DisplayName(image), c.CommandFor("delete", "cluster"))
		}
	}
	return nil
}
