package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/exposure"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inputs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/populate"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/programs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/container"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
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
	// KubeconfigFlag is true if the user named those files with --kubeconfig.
	KubeconfigFlag bool
	Timeouts

	// Owner, if set, is the `kwokctl run` that the cluster must not outlive.
	Owner Owner
}

// Owner takes part in the creation of a temporary cluster.
type Owner interface {
	// Own is called once the cluster's directory is locked and empty.
	Own(context.Context, *handle.Cluster) error
	// CollectLogs is called after a failed create, before the cluster is removed.
	CollectLogs(context.Context) error
}

// Create makes a cluster and returns when it can be used. If that fails, it
// leaves nothing behind. A cluster that exists is only started.
func (m *Manager) Create(ctx context.Context, name string, options CreateOptions) error {
	dir, err := m.WorkDir.Cluster(name)
	if err != nil {
		return err
	}
	timeoutCtx, cancel := options.withTimeout(ctx)
	defer cancel()
	unlock, err := m.lock(timeoutCtx, dir, dir.CreateAndLock)
	if err != nil {
		return err
	}
	defer unlock()
	if dir.Exists() && options.Owner != nil {
		return fmt.Errorf("cluster %q exists, and a run makes its own: leave out --name, or first run %s", dir.Name(), m.CommandFor(dir, "delete", "cluster"))
	}
	if dir.Exists() {
		return m.startExisting(ctx, timeoutCtx, dir, options)
	}
	if dir.HoldsFiles() && !dir.IsUnfinished() {
		return fmt.Errorf("%s holds files but no cluster: move them away, or remove them with %s", dir, m.CommandFor(dir, "delete", "cluster", "--force"))
	}

	if err := m.createNew(ctx, timeoutCtx, dir, options); err != nil {
		return errors.Join(err, m.Do(func() (err error) {
			if options.Owner != nil {
				err = options.Owner.CollectLogs(ctx)
			}
			return errors.Join(err, m.Run(context.WithoutCancel(ctx), m.teardownSteps(dir, nil, false)...))
		}))
	}
	return m.Do(func() error {
		m.Console.Info(fmt.Sprintf("Cluster %q is ready", dir.Name()))
		if options.Owner == nil {
			m.Console.Hint("\nTry it:\n\n    " + m.CommandLine(dir, "kubectl", "get", "nodes") + "\n")
		}
		return nil
	})
}

// createNew checks all that it can before it writes anything. If it fails, the caller removes the cluster.
func (m *Manager) createNew(ctx, timeoutCtx context.Context, dir workdir.Dir, options CreateOptions) error {
	stored := options.Config.Cluster
	stored.Status.Version = version.Kwokctl()
	stored.Status.FormatVersion = workdir.FormatVersion
	stored.Status.LogLevel = int(m.Console.Level)
	stored.Status.Kubeconfigs = options.Kubeconfigs
	stored.Status.AutomaticPort = stored.Options.KubeApiserverPort == 0
	cluster := &locked{Cluster: m.New(dir, &stored), manager: m}

	if err := plan.CheckClock(&stored, dir); err != nil {
		return err
	}
	if err := kubeconfig.Check(options.Kubeconfigs, cluster.AdminEntry()); err != nil {
		return err
	}
	if dir.IsUnfinished() {
		// A killed create may have left a daemon that holds our ports.
		if err := m.Run(timeoutCtx, append(m.releaseSteps(dir, nil, false), step.Func(dir.Empty))...); err != nil {
			return err
		}
	}
	if options.Owner != nil {
		if err := options.Owner.Own(timeoutCtx, cluster.Cluster); err != nil {
			return err
		}
	}
	installs, err := populate.ReadInstalls(timeoutCtx, cluster.Cluster)
	if err != nil {
		return err
	}
	if err := programs.CheckRunImages(timeoutCtx, cluster.Cluster, true); err != nil {
		return err
	}
	if err := programs.Choose(timeoutCtx, cluster.Cluster); err != nil {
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
	cluster.storedObjects, _ = options.Config.SplitKwokObjects()
	// The launch is planned first, as its errors name the component whose arguments are wrong.
	launch, err := cluster.firstLaunchSteps(timeoutCtx, installs)
	if err != nil {
		return err
	}
	objects, err := populate.Plan(ctx, cluster.Cluster, options.Config, installs)
	if err != nil {
		return err
	}
	exposure.Warn(cluster.Cluster)
	populate.WarnOfConfig(cluster.Cluster, options.Config)
	exposure.WarnOfPrometheus(cluster.Cluster)
	cluster.Warn(plan.ClockWarnings(cluster.Config, dir)...)

	if err := m.Run(timeoutCtx, slices.Concat(files, objects.BeforeLaunch, launch.first, objects.AfterLaunch, launch.beforeNodes, objects.Objects)...); err != nil {
		return err
	}
	if installs.AfterNodes() {
		if err := cluster.runWithinWait(ctx, timeoutCtx, options.Timeouts, objects.Wait...); err != nil {
			return err
		}
		if err := m.Run(timeoutCtx, append(objects.Late, launch.last...)...); err != nil {
			return err
		}
		objects.Wait = nil
	}
	if err := cluster.waitUsable(ctx, timeoutCtx, options.Timeouts, objects.Wait...); err != nil {
		return err
	}
	if stored.Options.FromSnapshot != "" && !installs.AfterNodes() {
		if err := cluster.awaitRestartedPods(ctx, timeoutCtx, options.Timeouts); err != nil {
			return err
		}
	}
	return m.Run(ctx, append(objects.Warn, cluster.initialSnapshotStep(), cluster.addContextStep(options.Kubeconfigs), cluster.expiryStep(), step.Func(dir.MarkFinished))...)
}

// fileSteps write the files that stay for the cluster's whole life.
func (c *locked) fileSteps() ([]step.Step, error) {
	hosts, err := plan.Hosts(c.Config.Options)
	if err != nil {
		return nil, err
	}
	if c.InContainer() {
		hosts = append(hosts, container.Name(c.Dir))
	}
	copies, err := inputs.Steps(c.Cluster)
	if err != nil {
		return nil, err
	}
	steps := []step.Step{
		step.Func(c.Dir.Begin, ui.Command("mkdir", "-p", string(c.Dir))),
		c.SaveStep(),
		step.Func(func() error {
			return pki.Dir(c.Dir.PKI()).Generate(append(hosts, interfaceAddresses()...))
		}, step.Comment("Generate keys and certificates in "+c.Dir.PKI())),
	}
	return append(steps, copies...), nil
}

// interfaceAddresses returns the machine's non-loopback addresses. It returns none in a sandbox that hides
// them; loopback still works there.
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

// firstLaunch are the steps that start a new cluster's components, by when they run.
type firstLaunch struct{ first, beforeNodes, last []step.Step }

// firstLaunchSteps start the user's own components after all manifests, as they may need their CRDs.
// So does the scheduler, unless some of the manifests need it.
func (c *locked) firstLaunchSteps(ctx context.Context, installs *populate.Installs) (launch firstLaunch, err error) {
	var deferred []string
	if installs.BeforeScheduler() {
		deferred = []string{componentname.KubeScheduler}
	}
	if installs.BeforeScheduler() || installs.AfterNodes() {
		for _, own := range c.Config.Components {
			deferred = append(deferred, own.Name)
		}
	}
	switch startAll := []step.Step{c.startAllStep("Starting the remaining components")}; {
	case len(deferred) == 0:
	case !installs.AfterNodes() || len(c.Config.Components) == 0:
		launch.beforeNodes = startAll
	case installs.BeforeScheduler() && slices.Contains(c.Config.Options.Components, componentname.KubeScheduler):
		launch.beforeNodes, launch.last = []step.Step{c.startSchedulerStep()}, startAll
	default:
		launch.last = startAll
	}
	launch.first, err = c.initialDataSteps(ctx, deferred)
	return launch, err
}

func (c *locked) startSchedulerStep() step.Step {
	return step.Step{
		Title:  "Starting " + componentname.KubeScheduler,
		Script: []string{step.Comment("Ask the daemon to start " + componentname.KubeScheduler)},
		Do: func(ctx context.Context, _ step.Progress) error {
			client, err := c.Daemon(ctx)
			if err != nil {
				return err
			}
			return c.awaitComponents(ctx, func(ctx context.Context) error {
				_, err := client.Do(ctx, daemonapi.Start, componentname.KubeScheduler)
				return err
			})
		},
	}
}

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
	for _, rule := range wanted.Options.RunImages {
		if !slices.Contains(c.Config.Options.RunImages, rule) {
			return fmt.Errorf("cluster %q exists, and was created without --run-image %s: first run %s", c.Dir.Name(), rule, c.CommandFor("delete", "cluster"))
		}
	}
	return nil
}
