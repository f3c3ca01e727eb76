package inspect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon/webhook"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/report"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/skewcheck"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
)

// Report describes one namespace, or all if namespace is empty. Secrets are masked.
func Report(ctx context.Context, t *handle.Target, namespace string) (*report.Report, error) {
	client, err := readinessClient(t)
	if err != nil {
		return nil, err
	}
	source := report.Source{Name: t.Client.Discovery().RESTClient().Get().URL().Host, Client: client, Namespace: namespace}
	if c := t.Cluster; c != nil {
		source.Name = c.Dir.Name()
		if c.HasVirtualClock() {
			source.VirtualNow = c.Now
		}
		source.PodTimes = func(ctx context.Context) ([]podtimes.Times, error) {
			client, err := c.Daemon(ctx)
			if err != nil {
				return nil, err
			}
			return client.PodTimes(ctx)
		}
		source.History = func(ctx context.Context) (history.Summary, error) {
			client, err := c.Daemon(ctx)
			if err != nil {
				return history.Summary{}, err
			}
			summary, err := client.History(ctx)
			if err != nil && client.Version != version.Kwokctl() {
				err = fmt.Errorf("%w; the cluster runs kwokctl %s, so stop it and start it again", err, client.Version)
			}
			return summary, err
		}
		for _, own := range c.Status(ctx).Components {
			source.Components = append(source.Components, report.Component{
				Name: own.Name, Version: own.Version, Count: 1, Status: own.Status, Source: own.Source, Restarts: own.Restarts,
				Message: strings.Trim(own.Message+"; "+own.OutOfPolicy, "; "),
			})
		}
		source.SkippedWebhooks = (&webhook.Record{Path: c.Dir.SkippedWebhooks()}).Read
	}
	result, err := report.Gather(ctx, source)
	if err != nil {
		return nil, t.Explain(ctx, err)
	}
	// Read Secrets only from our own clusters.
	mask := dump.NewMask(nil)
	if t.Cluster != nil {
		if mask, err = Mask(ctx, t.Cluster); err != nil {
			return nil, err
		}
	}
	dump.Fields(mask, result)
	return result, nil
}

// SaveReport writes a report as "html" or "json", to a file or with "-" to stdout.
func SaveReport(ctx context.Context, runner *step.Runner, result *report.Report, format, path string) error {
	return save(ctx, runner, result, format, path, " "+result.Verdict.Headline())
}

type page interface{ WriteHTML(io.Writer) error }

// save ends its message with the headline.
func save(ctx context.Context, runner *step.Runner, result page, format, path, headline string) (err error) {
	var content bytes.Buffer
	if format == "html" {
		err = result.WriteHTML(&content)
	} else {
		err = ui.Encode(&content, format, result)
	}
	if err != nil {
		return err
	}
	if path == "-" {
		_, err = content.WriteTo(runner.Console.Out)
		return err
	}
	return runner.Run(ctx, step.Func(func() error {
		// No rename, as the path may be a pipe or a link.
		if err := os.WriteFile(path, content.Bytes(), 0o644); err != nil {
			return fmt.Errorf("write the report: %w; give --out a file in a directory that you may write to", err)
		}
		runner.Console.Info(fmt.Sprintf("Wrote %s.%s", path, headline))
		return nil
	}, step.Comment("Write the report to "+ui.Command(path))))
}

// Inventory reads the versions in the cluster.
func Inventory(ctx context.Context, t *handle.Target) (*skewcheck.Inventory, error) {
	timeoutCtx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("the API server did not answer within 2m"))
	defer cancel()
	inventory, err := skewcheck.Gather(timeoutCtx, t.Client, t.Cluster == nil)
	if err != nil {
		return nil, t.Explain(ctx, err)
	}
	if t.Cluster != nil {
		inventory.AddKnown(t.Cluster.Set())
	}
	return inventory, nil
}
