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
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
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

// UpgradeOptions name the versions to upgrade to.
type UpgradeOptions struct {
	// Wanted holds the options that choose programs; its others are not read.
	Wanted v1alpha1.KwokctlOptions
	// Only names the one component to upgrade, if not empty.
	Only string
	Timeouts
}

// Upgrade takes a cluster to newer versions, one step of the skew policy at a
// time. If it fails, the cluster is back at its old versions with its data.
func (m *Manager) Upgrade(ctx context.Context, name string, options UpgradeOptions) error {
	timeoutCtx, cancel := options.withTimeout(ctx)
	defer cancel()
	return m.change(timeoutCtx, name, func(c *locked) error {
		if argument := plan.StoresElsewhere(c.Config); argument != "" {
			return fmt.Errorf("cluster %q cannot be backed up, and so not upgraded, as %s keeps its data elsewhere", name, argument)
		}
		asked := c.withStoredSources(timeoutCtx, options.Wanted)
		path, err := c.upgradePath(timeoutCtx, asked, options.Only)
		if err != nil || len(path) == 0 {
			return err
		}
		return m.Do(func() error { return c.upgrade(ctx, timeoutCtx, path, asked, options) })
	})
}

// upgrade backs the cluster up, applies the path, and rolls back if that fails.
func (c *locked) upgrade(ctx, timeoutCtx context.Context, path []skew.Step, asked v1alpha1.KwokctlOptions, options UpgradeOptions) error {
	if options.Only != "" {
		for component, reference := range config.Binaries(&asked) {
			if component != options.Only {
				*reference = "" // It is not used, so it must not be recorded.
			}
		}
	}
	wasRunning := c.DaemonRunning()
	if err := c.preflight(timeoutCtx, path[len(path)-1].Set, asked.AllowVersionSkew); err != nil {
		if !wasRunning {
			err = errors.Join(err, stopProcesses(context.WithoutCancel(ctx), c.Dir))
		}
		return err
	}
	err := c.Run(timeoutCtx, stopStep(c.Dir), c.backupStep(workdir.Upgrade))
	if err == nil {
		err = c.applyUpgradePath(ctx, timeoutCtx, path, asked, options.Timeouts, wasRunning)
	}
	if err != nil {
		return errors.Join(err, c.rollBack(context.WithoutCancel(ctx), workdir.Upgrade, wasRunning, nil))
	}
	if wasRunning {
		if err := c.awaitRestartedPods(ctx, timeoutCtx, options.Timeouts); err != nil {
			return err
		}
	}
	c.Console.Info(fmt.Sprintf("Cluster %q is upgraded", c.Dir.Name()))
	return nil
}

// preflight checks the cluster's objects against the target versions. It starts the cluster if necessary.
func (c *locked) preflight(ctx context.Context, target skew.Set, allowSkew bool) error {
	if c.Status(ctx).State != daemonapi.Ready {
		if err := c.start(ctx, ctx, Timeouts{}); err != nil {
			// An upgrade is also the way to replace a program that no longer starts.
			c.Console.Warn("pinned fleets are not checked, as the cluster does not start: " + err.Error())
			return ctx.Err()
		}
	}
	return c.checkPinnedFleets(ctx, target, allowSkew)
}

// withStoredSources fills in the options of an upgrade from those that the cluster was created with.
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

// upgradePath prints the steps of the upgrade and fetches their programs, before the cluster is changed.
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
	if path, err = c.keepOnClock(path); err != nil {
		return nil, err
	}
	c.Warn(warnings...)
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

// keepOnClock joins a step that would take a controller off a virtual clock with those that follow it for the same API server.
func (c *locked) keepOnClock(path []skew.Step) (kept []skew.Step, _ error) {
	apiServerAt := func(index int) string {
		choice, _ := path[index].Set.Get(componentname.KubeApiserver)
		return choice.Label()
	}
	for index := range path {
		switch err := c.CheckClock(path[index].Set); {
		case err == nil:
			kept = append(kept, path[index])
		case index+1 < len(path) && apiServerAt(index+1) == apiServerAt(index):
			path[index+1].Description = path[index].Description + "; " + path[index+1].Description
		default:
			return nil, err
		}
	}
	return kept, nil
}

// applyUpgradePath starts a new daemon for each step, and waits until it is healthy before the next step.
func (c *locked) applyUpgradePath(ctx, timeoutCtx context.Context, path []skew.Step, asked v1alpha1.KwokctlOptions, timeouts Timeouts, keepRunning bool) error {
	m := c.manager
	for index, next := range path {
		m.Console.Info(fmt.Sprintf("Step %d of %d: %s", index+1, len(path), next.Description))
		// Stop the old daemon first: it would restart a child from the new configuration.
		if err := m.Run(timeoutCtx, step.Func(func() error { return stopProcesses(timeoutCtx, c.Dir) })); err != nil {
			return err
		}
		c.recordSources(next.Set, path[len(path)-1].Set, asked)
		if err := programs.Save(timeoutCtx, c.Cluster, next.Set); err != nil {
			return err
		}
		if err := c.relaunch(timeoutCtx, &daemonapi.Handover{Stopped: next.Stopped}); err != nil {
			return fmt.Errorf("%s: %w", next.Description, err)
		}
	}
	if err := c.waitUsable(ctx, timeoutCtx, timeouts); err != nil {
		return err
	}
	c.recordOptions(asked)
	finish := []step.Step{c.SaveStep(), c.commitStep(workdir.Upgrade)}
	if !keepRunning {
		finish = slices.Insert(finish, 0, stopStep(c.Dir))
	}
	return m.Run(timeoutCtx, finish...)
}

// recordOptions updates the stored options to describe the upgraded cluster.
func (c *locked) recordOptions(asked v1alpha1.KwokctlOptions) {
	stored := &c.Config.Options
	stored.KubeVersion, stored.ComponentVersions = asked.KubeVersion, asked.ComponentVersions
	stored.EtcdVersion = cmp.Or(asked.EtcdVersion, stored.EtcdVersion)
	stored.AllowVersionSkew, stored.BinaryDirs, stored.CacheDir = asked.AllowVersionSkew, asked.BinaryDirs, asked.CacheDir
	stored.KubeBinaryPrefix, stored.EtcdBinaryPrefix = asked.KubeBinaryPrefix, asked.EtcdBinaryPrefix
}

// recordSources updates the option of each named program to match what will run, because an image decides
// how its program starts.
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
	client, err := handle.NewClient(c.Cluster, crd.NewClient)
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
