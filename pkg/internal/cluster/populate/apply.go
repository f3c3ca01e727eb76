package populate

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/imagepattern"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/helm"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/serving"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
)

// podTimeout bounds each wait for running pods, as Helm bounds that for a hook, unless --timeout is given.
const podTimeout = 5 * time.Minute

// lateSteps install one thing, and wait until the next can rely on its pods.
func (c *populator) lateSteps(i install) []step.Step {
	var steps []step.Step
	switch {
	case i.chart != nil:
		steps = append(steps, c.chartStep(i.chart))
	case i.addOn != nil:
		apply := c.manifestStep(i.bundle)
		apply.Title, apply.Unit, apply.Script = fmt.Sprintf("Installing %s %s", i.addOn.Name, i.addOn.Release), "objects", nil
		for _, source := range i.addOn.Sources {
			apply.Script = append(apply.Script, step.Comment("Apply "+download.Redact(source)))
		}
		steps = append(steps, apply, c.podStep("Waiting for "+i.addOn.Name, "Wait until "+i.addOn.ControllerImage+" runs and is ready",
			func(cluster *serving.Cluster, ctx context.Context) error {
				return cluster.AwaitDeployments(ctx, i.addOn.ControllerImage)
			}))
	default:
		steps = append(steps, c.manifestStep(i.bundle))
	}
	return append(steps, ServerSteps(c.Cluster)...)
}

// ServerSteps wait until the webhooks and aggregated APIs of running pods answer. There are none without --run-image.
func ServerSteps(cluster *handle.Cluster) []step.Step {
	if len(cluster.Config.Options.RunImages) == 0 {
		return nil
	}
	c := &populator{Cluster: cluster}
	return []step.Step{c.podStep("Waiting for the webhooks and APIs of running pods", "Wait until the webhooks and APIServices of running pods answer", (*serving.Cluster).AwaitServers)}
}

func (c *populator) podStep(title, comment string, await func(*serving.Cluster, context.Context) error) step.Step {
	return step.Step{Title: title, Script: []string{step.Comment(comment)}, Do: func(ctx context.Context, _ step.Progress) error {
		if _, bounded := ctx.Deadline(); !bounded {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, podTimeout, fmt.Errorf("not done within %s: --timeout allows more time", podTimeout))
			defer cancel()
		}
		cluster, err := c.serving()
		if err != nil {
			return err
		}
		return await(cluster, ctx)
	}}
}

func (c *populator) serving() (*serving.Cluster, error) {
	var patterns []string
	for _, rule := range c.Config.Options.RunImages {
		pattern, _ := config.SplitRunImage(rule)
		patterns = append(patterns, pattern)
	}
	matcher, err := imagepattern.Compile(patterns...)
	if err != nil {
		return nil, err
	}
	connection, err := c.Connection()
	if err != nil {
		return nil, err
	}
	return serving.New(connection, serving.Options{
		Runs: matcher.MatchString, Admission: plan.RunsAdmission(c.Config), Scheduler: slices.Contains(c.Config.Options.Components, componentname.KubeScheduler),
	})
}

func (c *populator) chartStep(release *helm.Release) step.Step {
	return step.Step{Title: "Installing the chart " + release.Chart.Name, Script: []string{release.Command()}, Do: func(ctx context.Context, _ step.Progress) error {
		return errors.Join(c.installChart(ctx, release), os.RemoveAll(release.CacheDir))
	}}
}

func (c *populator) installChart(ctx context.Context, release *helm.Release) error {
	cluster, err := c.serving()
	if err != nil {
		return err
	}
	source, namespace := "the chart "+release.Source(), release.Chart.ReleaseNamespace()
	if err := cluster.WatchingHooks(ctx, release.Install); errors.Is(ctx.Err(), context.Canceled) {
		return context.Cause(ctx)
	} else if err != nil {
		return fmt.Errorf("install %s: %w%s", source, err, cluster.Diagnose(ctx, namespace))
	}
	text, err := release.Manifest(ctx)
	if err != nil {
		return err
	}
	bundle, err := manifest.Installed(source, namespace, text)
	if err != nil {
		return err
	}
	connection, err := c.Connection()
	if err != nil {
		return err
	}
	return c.forCluster(bundle).AwaitInForce(ctx, connection)
}

func (c *populator) manifestStep(bundle *manifest.Bundle) step.Step {
	title := "Applying " + ui.Count(bundle.Len(), "object")
	return step.Step{Title: title, Script: []string{step.Comment(title)}, Do: func(ctx context.Context, progress step.Progress) error {
		return c.apply(ctx, c.forCluster(bundle), progress)
	}}
}

func (c *populator) forCluster(bundle *manifest.Bundle) *manifest.Bundle {
	bundle.AwaitAdmission, bundle.AwaitQuotas = plan.RunsAdmission(c.Config), plan.RunsQuotaController(c.Config)
	bundle.RetryWebhooks = len(c.Config.Options.RunImages) > 0
	return bundle
}

func (c *populator) apply(ctx context.Context, bundle *manifest.Bundle, progress step.Progress) error {
	connection, err := c.Connection()
	if err != nil {
		return err
	}
	return bundle.Apply(ctx, connection, progress)
}
