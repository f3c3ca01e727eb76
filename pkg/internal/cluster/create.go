package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

// CreateOptions describe a new cluster.
type CreateOptions struct {
	Config *config.Loaded
	// Kubeconfigs are the user's files, which receive the context.
	Kubeconfigs []string
	// KubeconfigFlag says that the user named those files.
	KubeconfigFlag bool
	Deadlines

	// owner is the run that the cluster must not outlive, if any.
	owner *trial
}

// Create makes a cluster and returns when it can be used. If that fails, it
// leaves nothing behind. A cluster that exists is only started.
func (m *Manager) Create(ctx context.Context, name string, options CreateOptions) error {
	dir, err := m.WorkDir.Cluster(name)
	if err != nil {
		return err
	}
	return m.create(ctx, dir, options)
}

func (m *Manager) create(ctx context.Context, dir workdir.Dir, options CreateOptions) error {
	limited, cancel := options.limit(ctx)
	defer cancel()
	unlock, err := m.lock(limited, dir, dir.CreateAndLock)
	if err != nil {
		return err
	}
	defer unlock()
	if dir.Exists() && options.owner != nil {
		return fmt.Errorf("cluster %q exists, and a run makes its own: leave out --name, or first run %s", dir.Name(), m.commandFor(dir, "delete", "cluster"))
	}
	if dir.Exists() {
		return m.reuse(ctx, limited, dir, options)
	}
	if dir.HoldsFiles() && !dir.IsUnfinished() {
		return fmt.Errorf("%s holds files but no cluster: move them away, or remove them with %s", dir, m.commandFor(dir, "delete", "cluster", "--force"))
	}

	if err := m.build(ctx, limited, dir, options); err != nil {
		if !m.DryRun && options.owner != nil {
			err = errors.Join(err, options.owner.salvage(ctx))
		}
		if !m.DryRun {
			err = errors.Join(err, m.run(context.WithoutCancel(ctx), m.teardown(dir, nil, false)...))
		}
		return err
	}
	if !m.DryRun {
		m.Console.Info(fmt.Sprintf("Cluster %q is ready", dir.Name()))
	}
	if !m.DryRun && options.owner == nil {
		m.Console.Hint("\nTry it:\n\n    " + m.commandLine(dir, "kubectl", "get", "nodes") + "\n")
	}
	return nil
}

// build checks all that it can before it writes, and the caller undoes the rest.
func (m *Manager) build(ctx, limited context.Context, dir workdir.Dir, options CreateOptions) error {
	stored := options.Config.Cluster
	stored.Status.Version = version.Kwokctl()
	stored.Status.FormatVersion = workdir.FormatVersion
	stored.Status.LogLevel = int(m.Console.Level)
	stored.Status.Kubeconfigs = options.Kubeconfigs
	stored.Status.AutomaticPort = stored.Options.KubeApiserverPort == 0
	cluster := &Cluster{Dir: dir, Config: &stored, manager: m}

	if err := kubeconfig.Check(options.Kubeconfigs, cluster.entry()); err != nil {
		return err
	}
	if dir.IsUnfinished() {
		// A killed create may have left a daemon that holds our ports.
		if err := m.run(limited, append(m.release(dir, nil, false), quick(dir.Empty))...); err != nil {
			return err
		}
	}
	if options.owner != nil {
		if err := options.owner.own(limited, cluster); err != nil {
			return err
		}
	}
	bundles, err := cluster.manifests()
	if err != nil {
		return err
	}
	if err := cluster.choosePrograms(limited); err != nil {
		return err
	}
	var reserved ports.Reservations
	defer reserved.Release()
	if err := cluster.reservePort(&reserved); err != nil {
		return err
	}
	files, err := cluster.fileSteps()
	if err != nil {
		return err
	}
	storeKwoks, createStages, createKwoks, err := cluster.kwokSteps(options.Config)
	if err != nil {
		return err
	}
	launch, err := cluster.firstLaunchSteps(limited, bundles, createStages)
	if err != nil {
		return err
	}
	nodes, err := cluster.nodeSteps(ctx)
	if err != nil {
		return err
	}
	objects, err := cluster.objectSteps(options.Config.Objects)
	if err != nil {
		return err
	}
	cluster.warnOfExposure()
	if advice := options.Config.StageAdvice(); advice != "" {
		m.Console.Warn(advice)
	}
	m.warnOfResources(options.Config.Resources)
	cluster.warnOfPrometheus()

	if err := m.run(limited, slices.Concat(files, storeKwoks, launch, cluster.restoredNodeSteps(), createKwoks, objects, nodes, cluster.stagedNodeSteps(options.Config))...); err != nil {
		return err
	}
	if err := cluster.waitUsable(ctx, limited, options.Deadlines, int(stored.Options.Nodes), cluster.fleetSteps(options.Config.Objects)...); err != nil {
		return err
	}
	last := []step{cluster.waitingStagesStep(options.Config)}
	if stored.Options.FromSnapshot != "" || len(bundles) > 0 {
		last = append(last, cluster.unreadObjectsStep())
	}
	return m.run(ctx, append(last, cluster.initialSnapshotStep(), cluster.addContextStep(options.Kubeconfigs), cluster.expiryStep(), quick(dir.MarkFinished))...)
}

// fileSteps write what a cluster keeps for life.
func (c *Cluster) fileSteps() ([]step, error) {
	hosts, err := plan.Hosts(c.Config.Options)
	if err != nil {
		return nil, err
	}
	if c.inContainer() {
		hosts = append(hosts, container.Name(c.Dir))
	}
	inputs, err := c.inputFiles()
	if err != nil {
		return nil, err
	}
	volumes, err := c.volumeSteps(inputs)
	if err != nil {
		return nil, err
	}
	steps := []step{
		quick(c.Dir.Begin, ui.Command("mkdir", "-p", string(c.Dir))),
		c.saveStep(),
		quick(func() error {
			return pki.Dir(c.Dir.PKI()).Generate(append(hosts, interfaceAddresses()...))
		}, remark("Generate keys and certificates in "+c.Dir.PKI())),
	}
	for _, file := range inputs {
		steps = append(steps, quick(func() error { return workdir.WriteFile(file.Path, file.Content) }, writeLine(file.Path, file.Content)))
	}
	return append(steps, volumes...), nil
}

// interfaceAddresses is empty where a sandbox hides them; loopback still works then.
func interfaceAddresses() []string {
	addresses, _ := net.InterfaceAddrs()
	var hosts []string
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && !network.IP.IsLoopback() && !network.IP.IsLinkLocalUnicast() {
			hosts = append(hosts, network.IP.String())
		}
	}
	return hosts
}
