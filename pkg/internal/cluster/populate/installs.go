package populate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/helm"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
)

// install is one add-on or one item of --apply. A chart has no bundle, nor has an add-on whose manifests a dry run has not fetched.
type install struct {
	bundle *manifest.Bundle
	chart  *helm.Release
	addOn  *config.AddOn
}

// Installs are the add-ons, charts and manifests of a new cluster.
type Installs struct {
	// early come before the scheduler starts, and late after the nodes are Ready.
	early, late []install
}

// BeforeScheduler reports whether anything has to be applied before the scheduler starts.
func (i *Installs) BeforeScheduler() bool { return len(i.early) > 0 }

// AfterNodes reports whether anything is applied only once the scheduler and the nodes are there.
func (i *Installs) AfterNodes() bool { return len(i.late) > 0 }

// ReadInstalls reads the add-ons, then --apply, and then the manifestContents of the user's own components.
// It fetches manifests and Helm, and has Helm load each chart.
func ReadInstalls(ctx context.Context, c *handle.Cluster) (*Installs, error) {
	applied, err := readApply(ctx, c)
	if err != nil {
		return nil, err
	}
	addOns, err := readAddOns(ctx, c)
	if err != nil {
		return nil, err
	}
	all := slices.Concat(addOns, applied)
	for _, own := range c.Config.Components {
		bundle, err := manifest.FromText("the manifestContents of component "+own.Name, own.ManifestContents)
		if err != nil {
			return nil, err
		}
		all = append(all, install{bundle: bundle})
	}
	all = slices.DeleteFunc(all, func(i install) bool { return i.bundle.Len() == 0 && i.chart == nil && i.addOn == nil })

	// Pods that run need nodes, and so do a chart's hooks.
	options := c.Config.Options
	firstLate := slices.IndexFunc(all, func(i install) bool { return i.chart != nil || len(options.RunImages) > 0 })
	if firstLate < 0 {
		return &Installs{early: all}, nil
	}
	installs := &Installs{early: slices.Clone(all[:firstLate]), late: all[firstLate:]}
	if options.KubeSchedulerBinary != "" {
		var bundles []*manifest.Bundle
		for _, i := range installs.late {
			bundles = append(bundles, i.bundle)
		}
		if needed := manifest.Join(bundles...).KindsAndRoles(); needed.Len() > 0 {
			installs.early = append(installs.early, install{bundle: needed})
		}
	}
	return installs, nil
}

func readApply(ctx context.Context, c *handle.Cluster) ([]install, error) {
	var (
		installs []install
		paths    []string
	)
	for _, item := range c.Config.Options.Apply {
		switch chart, err := config.ParseChart(item); {
		case err != nil:
			return nil, fmt.Errorf("--apply: %w", err)
		case chart == nil:
			installs, paths = append(installs, install{}), append(paths, item)
		default:
			installs = append(installs, install{chart: &helm.Release{Chart: chart, Environ: c.Manager.Environ, Kubeconfig: c.Dir.Kubeconfig(), CacheDir: c.Dir.Path("helm-cache")}})
		}
	}
	bundles, err := manifest.Read(paths)
	if err != nil {
		return nil, fmt.Errorf("--apply: %w", err)
	}
	for index, i := range installs {
		if i.chart != nil {
			if err := checkChart(ctx, c, i.chart); err != nil {
				return nil, err
			}
			continue
		}
		installs[index].bundle, bundles = bundles[0], bundles[1:]
		if unread := installs[index].bundle.Unread; len(unread) > 0 {
			c.Console.Warn(fmt.Sprintf("--apply does not read subdirectories, so the manifests in %s are left out: give each its own --apply",
				ui.Printable(strings.Join(unread, ", "))))
		}
	}
	return installs, nil
}

func checkChart(ctx context.Context, c *handle.Cluster, release *helm.Release) (err error) {
	if release.Program, err = c.Manager.Chooser(c.Config.Options, nil).Helm(ctx); err != nil {
		return err
	}
	check := step.Step{Do: func(ctx context.Context, _ step.Progress) error { return release.Check(ctx) }}
	if !release.Chart.IsLocal() {
		check.Title = "Fetching the chart " + release.Source()
	}
	return c.Run(ctx, check)
}

func readAddOns(ctx context.Context, c *handle.Cluster) ([]install, error) {
	var installs []install
	for _, a := range config.AddOns(c.Config.Options) {
		paths, err := c.Manager.Chooser(c.Config.Options, nil).Manifests(ctx, a)
		if err != nil {
			return nil, err
		}
		bundles, err := manifest.Read(paths)
		if err != nil {
			return nil, fmt.Errorf("the manifests of %s: %w", a.Name, err)
		}
		bundle := manifest.Join(bundles...)
		if bundle.EditContainers(containerEdit(c, a), a.Image, a.ControllerImage) == 0 && len(paths) > 0 {
			return nil, fmt.Errorf("the manifests of %s have no Deployment with an image such as %s; check %s%s_MANIFESTS", a.Name, a.Image, config.VariablePrefix, a.Variable)
		}
		installs = append(installs, install{bundle: bundle, addOn: &a})
	}
	return installs, nil
}

func containerEdit(c *handle.Cluster, a config.AddOn) manifest.ContainerEdit {
	edit := manifest.ContainerEdit{Image: a.ControllerImage}
	for _, patch := range c.Config.ComponentsPatches {
		if patch.Name != a.Name {
			continue
		}
		for _, arg := range patch.ExtraArgs {
			text := "--" + arg.Key
			if arg.Value != nil {
				text += "=" + *arg.Value
			}
			edit.Args = append(edit.Args, text)
		}
		for _, variable := range patch.ExtraEnvs {
			edit.Env = append(edit.Env, variable.Name+"="+variable.Value)
		}
	}
	return edit
}
