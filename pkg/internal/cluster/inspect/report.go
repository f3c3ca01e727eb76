package cluster

import (
	"bytes"
	"context"
	"fmt"
	"os"

	"strings"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/daemon/webhook"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/report"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
)

// Report describes the whole of the running cluster.
func (c *Cluster) Report(ctx context.Context) (*report.Report, error) {
	target, err := c.Target()
	if err != nil {
		return nil, err
	}
	return target.Report(ctx, "")
}

// Report describes one namespace, or with "" all, without secrets.
func (t *Target) Report(ctx context.Context, namespace string) (*report.Report, error) {
	client, err := t.verdictClient()
	if err != nil {
		return nil, err
	}
	source := report.Source{Name: t.Client.Discovery().RESTClient().Get().URL().Host, Client: client, Namespace: namespace}
	if c := t.Cluster; c != nil {
		source.Name, source.PodTimes = c.Dir.Name(), c.podTimes
		for _, own := range c.Status(ctx).Components {
			source.Components = append(source.Components, report.Component{
				Name: own.Name, Version: own.Version, Count: 1, Status: own.Status, Source: own.Source, Restarts: own.Restarts,
				Message: strings.Trim(own.Message+"; "+own.OutOfPolicy, "; "),
			})
		}
		source.SkippedWebhooks = (&webhook.Record{Path: c.Dir.SkippedWebhooks()}).Read
	}
	described, err := report.Gather(ctx, source)
	if err != nil {
		return nil, t.Explain(ctx, err)
	}
	// Another's cluster is not asked for its Secrets.
	mask := dump.NewMask(nil)
	if t.Cluster != nil {
		if mask, err = t.Cluster.mask(ctx); err != nil {
			return nil, err
		}
	}
	dump.Fields(mask, described)
	return described, nil
}

func (c *Cluster) podTimes(ctx context.Context) ([]podtimes.Times, error) {
	client, err := c.daemon(ctx)
	if err != nil {
		return nil, err
	}
	return client.PodTimes(ctx)
}

// SaveReport writes a report as "html" or "json", to a file or with "-" to stdout.
func (m *Manager) SaveReport(ctx context.Context, described *report.Report, format, path string) (err error) {
	var content bytes.Buffer
	if format == "html" {
		err = described.WriteHTML(&content)
	} else {
		err = ui.Encode(&content, format, described)
	}
	if err != nil {
		return err
	}
	if path == "-" {
		_, err = content.WriteTo(m.Console.Out)
		return err
	}
	return m.run(ctx, quick(func() error {
		// No rename, as the path may be a pipe or a link.
		if err := os.WriteFile(path, content.Bytes(), 0o644); err != nil {
			return fmt.Errorf("write the report: %w; give --out a file in a directory that you may write to", err)
		}
		m.Console.Info(fmt.Sprintf("Wrote %s. %s", path, described.Verdict.Headline()))
		return nil
	}, remark("Write the report to "+ui.Command(path))))
}
