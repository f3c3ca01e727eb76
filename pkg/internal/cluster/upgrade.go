package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/programs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
)

// UpgradeOptions say where a cluster is to go.
type UpgradeOptions struct {
	// Wanted holds the options that choose programs; its others are not read.
	Wanted v1alpha1.KwokctlOptions
	// Only names the one component to upgrade, if not empty.
	Only string
	Deadlines
}

// Upgrade takes a cluster to newer versions, one step of the skew policy at a
// time. If it fails, the cluster is back at its old versions with its data.
func (m *Manager) Upgrade(ctx context.Context, name string, options UpgradeOptions) error {
	limited, cancel := options.limit(ctx)
	defer cancel()
	return m.change(limited, name, func(c *locked) error {
		if argument := plan.StoresElsewhere(c.Config); argument != "" {
			return fmt.Errorf("cluster %q cannot be backed up, and so not upgraded, as %s keeps its data elsewhere", name, argument)
		}
		asked := c.withStoredSources(limited, options.Wanted)
		path, err := c.upgradePath(limited, asked, options.Only)
		if err != nil || len(path) == 0 {
			return err
		}
		return m.Do(func() error { return c.upgrade(ctx, limited, path, asked, options) })
	})
}

// upgrade backs the cluster up, applies the path, and rolls back if that fails.
func (c *locked) upgrade(ctx, limited context.Context, path []skew.Step, asked v1alpha1.KwokctlOptions, options UpgradeOptions) error {
	if options.Only != "" {
		for component, reference := range config.Binaries(&asked) {
			if component != options.Only {
				*reference = "" // It is not used, so it must not be recorded.
			}
		}
	}
	wasRunning := c.DaemonRunning()
	if err := c.preflight(limited, path[len(path)-1].Set, asked.AllowVersionSkew); err != nil {
		if !wasRunning {
			err = errors.Join(err, halt(context.WithoutCancel(ctx), c.Dir))
		}
		return err
	}
	err := c.Run(limited, haltStep(c.Dir), c.copyStep(workdir.Upgrade))
	if err == nil {
		err = c.walk(ctx, limited, path, asked, options.Deadlines, wasRunning)
	}
	if err != nil {
		return errors.Join(err, c.rollBack(context.WithoutCancel(ctx), workdir.Upgrade, wasRunning, nil))
	}
	c.Console.Info(fmt.Sprintf("Cluster %q is upgraded", c.Dir.Name()))
	return nil
}

// preflight checks what the cluster holds against the versions that it is to
// have, and starts it for that if need be.
func (c *locked) preflight(ctx context.Context, target skew.Set, allowSkew bool) error {
	if c.Status(ctx).State != daemonapi.Ready {
		if err := c.start(ctx, ctx, Deadlines{}); err != nil {
			// An upgrade is also the way to replace a program that no longer starts.
			c.Console.Warn("pinned fleets are not checked, as the cluster does not start: " + err.Error())
			return ctx.Err()
		}
	}
	return c.checkPinnedFleets(ctx, target, allowSkew)
}

// withStoredSources completes what an upgrade asks for with what the cluster was made with.
func (c *locked) withStoredSources(ctx context.Context, asked v1alpha1.KwokctlOptions) v1alpha1.KwokctlOptions {
	stored := c.Config.Options
	asked.Runtime, asked.Components = stored.Runtime, stored.Components
	asked.KubeFeatureGates, asked.KubeRuntimeConfig = stored.KubeFeatureGates, stored.KubeRuntimeConfig
	asked.AllowVersionSkew = asked.AllowVersionSkew || stored.AllowVersionSkew
	asked.KubeBinaryPrefix = cmp.Or(asked.KubeBinaryPrefix, stored.KubeBinaryPrefix)
	asked.EtcdBinaryPrefix = cmp.Or(asked.EtcdBinaryPrefix, stored.EtcdBinaryPrefix)
	asked.CacheDir = cmp.Or(asked.CacheDir, stored.CacheDir)
	for _, dir := range binaries.DirsWithReleases(ctx, stored.BinaryDirs) {
		if !slices.Contains(asked.BinaryDirs, dir) {
			asked.BinaryDirs = append(asked.BinaryDirs, dir)
		}
	}
	return asked
}

// upgradePath shows the steps and fetches all that they need, before the cluster is touched.
func (c *locked) upgradePath(ctx context.Context, asked v1alpha1.KwokctlOptions, only string) ([]skew.Step, error) {
	chooser, console := c.manager.Chooser(asked, c.Config.ComponentsPatches), c.Console
	request, err := chooser.Request(ctx)
	if err != nil {
		return nil, err
	}
	if len(request.Constraints)+len(request.Named) == 0 {
		return nil, errors.New("say where to go, as in --kube-version 1.35 or --kube-version latest")
	}
	current := c.Set()
	switch renewed, err := chooser.Renew(ctx, current); {
	case err == nil:
		current = renewed
	case ctx.Err() != nil || slices.ContainsFunc(current, binaries.IsOfAnotherBuild):
		return nil, err
	default:
		// A release that is about to be replaced need not be there any more.
	}
	path, warnings, err := skew.Upgrade(current, request, only)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		console.Warn(warning)
	}
	if len(path) == 0 {
		console.Info(fmt.Sprintf("Cluster %q is at those versions already", c.Dir.Name()))
	}
	for index, next := range path {
		line := fmt.Sprintf("%d. %s", index+1, next.Description)
		if len(next.Stopped) > 0 {
			line += ", with " + strings.Join(next.Stopped, " and ") + " stopped"
		}
		show := step.Func(func() error {
			_, err := fmt.Fprintln(console.Out, line)
			return err
		}, step.Comment(line))
		if err := c.Run(ctx, show); err != nil {
			return nil, err
		}
	}
	for index := range path {
		if path[index].Set, err = chooser.Fetch(ctx, path[index].Set); err != nil {
			return nil, err
		}
	}
	return path, nil
}

// walk takes the steps. Each starts a new daemon, which is healthy before the next.
func (c *locked) walk(ctx, limited context.Context, path []skew.Step, asked v1alpha1.KwokctlOptions, deadlines Deadlines, keepRunning bool) error {
	m := c.manager
	for index, next := range path {
		m.Console.Info(fmt.Sprintf("Step %d of %d: %s", index+1, len(path), next.Description))
		// The old daemon plans a child afresh from the stored file, so it goes first.
		if err := m.Run(limited, step.Func(func() error { return halt(limited, c.Dir) })); err != nil {
			return err
		}
		c.recordSources(next.Set, path[len(path)-1].Set, asked)
		if err := programs.Save(limited, c.Cluster, next.Set); err != nil {
			return err
		}
		if err := c.relaunch(limited, &daemonapi.Handover{Stopped: next.Stopped}); err != nil {
			return fmt.Errorf("%s: %w", next.Description, err)
		}
	}
	if err := c.waitUsable(ctx, limited, deadlines); err != nil {
		return err
	}
	c.record(asked)
	finish := []step.Step{c.SaveStep(), c.commitStep(workdir.Upgrade)}
	if !keepRunning {
		finish = slices.Insert(finish, 0, haltStep(c.Dir))
	}
	return m.Run(limited, finish...)
}

// record makes the stored options describe the cluster as it now is.
func (c *locked) record(asked v1alpha1.KwokctlOptions) {
	stored := &c.Config.Options
	stored.KubeVersion, stored.ComponentVersions = asked.KubeVersion, asked.ComponentVersions
	stored.EtcdVersion = cmp.Or(asked.EtcdVersion, stored.EtcdVersion)
	stored.AllowVersionSkew, stored.BinaryDirs, stored.CacheDir = asked.AllowVersionSkew, asked.BinaryDirs, asked.CacheDir
	stored.KubeBinaryPrefix, stored.EtcdBinaryPrefix = asked.KubeBinaryPrefix, asked.EtcdBinaryPrefix
}

// recordSources keeps the option of each named program in step with what is to run, since an image decides how its program starts.
func (c *locked) recordSources(next, last skew.Set, asked v1alpha1.KwokctlOptions) {
	for component, reference := range config.Binaries(&c.Config.Options) {
		choice, _ := next.Get(component)
		switch final, _ := last.Get(component); {
		case choice.Source != skew.Named:
			*reference = ""
		case choice.Location == final.Location:
			*reference = cmp.Or(*config.Binaries(&asked)[component], *reference)
		}
	}
}

// checkPinnedFleets refuses an upgrade that would leave a fleet's kubeletVersion
// out of policy. The cluster must be running.
func (c *locked) checkPinnedFleets(ctx context.Context, target skew.Set, allowSkew bool) error {
	connection, err := c.Connection()
	if err != nil {
		return err
	}
	client, err := crd.NewClient(connection)
	if err != nil {
		return err
	}
	fleets, err := client.NodeFleets.List(ctx, metav1.ListOptions{})
	if apierrors.IsNotFound(err) {
		return nil // Without the simulator there is no such kind.
	}
	if err != nil {
		return err
	}
	catalog := binaries.Catalog()
	server, _ := target.Get(skew.KubeApiserver)
	var problems []error
	for _, fleet := range fleets.Items {
		violation, broken := catalog.Judge(catalog.ServerOf(server), skew.Kubelet, skew.ParseReported(fleet.Spec.KubeletVersion))
		if message := fmt.Sprintf("NodeFleet %q: %s", fleet.Name, violation.Message); broken && allowSkew {
			c.Console.Warn(message)
		} else if broken {
			problems = append(problems, errors.New(message+"; change its kubeletVersion first, or add --allow-version-skew"))
		}
	}
	return errors.Join(problems...)
}
