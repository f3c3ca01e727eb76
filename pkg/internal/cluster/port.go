package cluster

import (
	"context"
	"fmt"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ports"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

// reservePort reserves the API server's port, and chooses one unless the user did.
func (c *locked) reservePort(reserved *ports.Reservations) error {
	options := &c.Config.Options
	var err error
	if c.Config.Status.AutomaticPort {
		used := c.storedPorts()
		options.KubeApiserverPort, err = reserved.Public(options.KubeApiserverBindAddress, firstAPIServerPort(*options), func(port uint32) bool { return used[port] })
	} else {
		err = reserved.Reserve(options.KubeApiserverBindAddress, options.KubeApiserverPort)
	}
	if err != nil {
		return ports.WithHint(err, "--kube-apiserver-port")
	}
	return nil
}

// firstAPIServerPort is the one that kwok gives a first cluster, which scripts rely on.
// Its binary runtime chooses etcd's two ports before the API server's.
func firstAPIServerPort(options v1alpha1.KwokctlOptions) uint32 {
	first := uint32(ports.FirstPublic)
	for _, given := range []uint32{options.EtcdPeerPort, options.EtcdPort} {
		if options.Runtime == config.Binary && given == 0 {
			first--
		}
	}
	return first
}

// storedPorts returns the ports that the clusters of this work directory, running or not, are configured
// with.
func (c *locked) storedPorts() map[uint32]bool {
	all := []v1alpha1.KwokctlOptions{c.Config.Options}
	// A cluster that cannot be read cannot be started either.
	dirs, _ := c.manager.WorkDir.Dirs()
	for _, dir := range dirs {
		if other, err := dir.Load(); err == nil {
			all = append(all, other.Options)
		}
	}
	used := map[uint32]bool{}
	for _, o := range all {
		for _, port := range []uint32{o.KubeApiserverPort, o.KubeApiserverInsecurePort, o.EtcdPort, o.EtcdPeerPort, o.KubeControllerManagerPort, o.KubeSchedulerPort, o.KwokControllerPort} {
			used[port] = true
		}
	}
	return used
}

// keepPort reserves a running cluster's API server port for its next daemon. A daemon that exits releases
// its own reservation before its API server stops listening.
func (c *locked) keepPort(ctx context.Context) (release func()) {
	if !c.DaemonRunning() {
		return func() {}
	}
	// An interrupted change still needs the port to roll back.
	c.keptPort = ports.ReserveWhenFree(context.WithoutCancel(ctx), c.Config.Options.KubeApiserverPort)
	return c.keptPort.Release
}

// stopKeepingPort stops the cluster, and reserves the API server's port for its next daemon.
func (c *locked) stopKeepingPort(ctx context.Context) (release func(), err error) {
	stop := stopStep(c.Dir)
	if !c.DaemonRunning() {
		// A killed daemon's children may still listen there.
		stop = step.Func(func() error { return stopProcesses(ctx, c.Dir) })
	}
	if err := c.Run(ctx, stop); err != nil {
		return nil, err
	}
	return c.reclaimPort(ctx)
}

// reclaimPort reserves the API server's port for a stopped cluster. If another program took a port that
// kwokctl had chosen, the cluster moves to a new one.
func (c *locked) reclaimPort(ctx context.Context) (release func(), err error) {
	reserved := &ports.Reservations{}
	if c.DaemonRunning() {
		return reserved.Release, nil // Only a dry run gets here, as it has not stopped the daemon.
	}
	options := &c.Config.Options
	old := options.KubeApiserverPort
	if c.keptPort.Holds(old) && ports.Check(options.KubeApiserverBindAddress, old) == nil || reserved.Reserve(options.KubeApiserverBindAddress, old) == nil {
		return reserved.Release, nil
	}
	if err := c.reservePort(reserved); err != nil {
		return nil, err
	}
	if options.KubeApiserverPort == old {
		return reserved.Release, nil
	}
	c.Console.Warn(fmt.Sprintf("port %d is in use, so the API server moves to port %d; fetch any copy of its kubeconfig again", old, options.KubeApiserverPort))
	// The user's file goes first: if that fails, the next start tries again.
	err = c.Run(ctx, step.Func(func() error {
		if err := kubeconfig.Update(ctx, c.Config.Status.Kubeconfigs, c.userEntry()); err != nil {
			return err
		}
		return c.Dir.Save(c.Config)
	}, step.Comment("Record the new port")))
	if err != nil {
		reserved.Release()
		return nil, err
	}
	return reserved.Release, nil
}
