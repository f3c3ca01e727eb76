package inspect

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"k8s.io/client-go/dynamic"

	"github.com/kwokctl/kwokctl/pkg/internal/base/durations"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/clock"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

// WaitForWorkloads returns an error unless the verdict is Ready. The verdict is nil if the cluster could
// not be read, and in a dry run. With advance, the clock runs ahead meanwhile, and timeout is in the cluster's time.
func WaitForWorkloads(ctx context.Context, t *handle.Target, scope readiness.Scope, timeout time.Duration, advance bool) (*readiness.Verdict, error) {
	var result *readiness.Verdict
	waitStep := step.Step{Script: []string{step.Comment("Wait until the workloads are rolled out and the Jobs are complete")}}
	for _, goal := range scope.Goals {
		waitStep.Script = append(waitStep.Script, step.Comment("Wait for "+goal.String()))
	}
	limit := timeout.String()
	if advance {
		if t.Cluster == nil {
			return nil, errors.New("--advance needs a cluster of this work directory that was created with --clock virtual: choose one with --name, or leave --advance out")
		}
		if err := t.Cluster.RequireVirtualClock(); err != nil {
			return nil, fmt.Errorf("--advance: %w", err)
		}
		limit = durations.Format(timeout) + " of the cluster's time"
		waitStep.Script = append(waitStep.Script, step.Comment("Meanwhile, ask the daemon to advance the clock by at most "+durations.Format(timeout)))
	} else if timeout > 0 {
		waitStep.Title, waitStep.Unit = "Waiting for workloads", "pods"
	}
	waitStep.Do = func(ctx context.Context, progress step.Progress) error {
		client, err := readinessClient(t)
		if err != nil {
			return err
		}
		var verdict readiness.Verdict
		if advance && timeout > 0 {
			verdict, err = waitAdvancing(ctx, t, client, scope, timeout)
		} else {
			verdict, err = readiness.Wait(ctx, client, scope, timeout, progress)
			err = t.Explain(ctx, err)
		}
		if err != nil {
			return err
		}
		result = &verdict
		if verdict.State != readiness.Ready {
			result.AddLogs(ctx, client.Typed, nil)
			result.Notes = append(result.Notes, stoppedComponents(ctx, t)...)
		}
		switch {
		case verdict.State == readiness.Ready:
			return nil
		case verdict.State == readiness.Failed:
			return fmt.Errorf("%s has failed, and waiting will not change that: delete it, or leave it out with --selector", verdict.Stuck[0])
		case timeout == 0:
			return fmt.Errorf("the workloads are not done (%s): remove the causes, or allow time with --timeout", awaited(verdict, scope))
		}
		return fmt.Errorf("the workloads are not done within --timeout %s (%s): remove the causes, or allow more time", limit, awaited(verdict, scope))
	}
	err := t.Run(ctx, waitStep)
	return result, err
}

// waitAdvancing advances the clock until the verdict is final, and says where that has left it.
func waitAdvancing(ctx context.Context, t *handle.Target, client readiness.Client, scope readiness.Scope, timeout time.Duration) (readiness.Verdict, error) {
	var (
		pods  atomic.Value
		moved clock.Span
	)
	pods.Store("")
	shown := t.Console.Step("Waiting for workloads")
	verdict, err := readiness.WaitDuring(ctx, client, scope, func(ctx context.Context) (err error) {
		moved, err = clock.Run(ctx, t.Cluster, timeout, func(text string, _ float64) { shown.Status(pods.Load().(string)+text, -1) })
		return err
	}, func(done, total int) { pods.Store(fmt.Sprintf("%d/%d pods, ", done, total)) })
	if err == nil && verdict.State != readiness.Ready {
		shown.End(errors.New(verdict.Headline()))
	} else {
		shown.End(err)
	}
	if !moved.To.IsZero() {
		t.Console.Info("Advanced the clock: " + moved.String())
	}
	if cause := context.Cause(ctx); cause != nil {
		return verdict, cause
	}
	return verdict, t.Explain(ctx, err)
}

// readinessClient shows no warnings of deprecated kinds, because a Target's connection drops them.
func readinessClient(t *handle.Target) (readiness.Client, error) {
	custom, err := dynamic.NewForConfig(t.Connection)
	return readiness.Client{Typed: t.Client, Dynamic: custom}, err
}

// awaited names the workloads that are not done, for a user who sees only the error.
func awaited(verdict readiness.Verdict, scope readiness.Scope) string {
	switch len(verdict.Stuck) {
	case 0:
		return fmt.Sprintf("none matches --selector %s", scope.Selector)
	case 1:
		return verdict.Stuck[0].String()
	}
	return fmt.Sprintf("%s and %d more", verdict.Stuck[0], len(verdict.Stuck)-1)
}

// stoppedComponents lists the stopped components, which the API does not show.
func stoppedComponents(ctx context.Context, t *handle.Target) (notes []string) {
	if t.Cluster == nil {
		return nil
	}
	for _, component := range t.Cluster.Status(ctx).Components {
		if component.Status == daemonapi.Stopped {
			notes = append(notes, fmt.Sprintf("%s is stopped: start it with %s", component.Name, t.Cluster.CommandFor("start", "component", component.Name)))
		}
	}
	return notes
}

// ReadinessLines returns what `kwokctl wait` would print now. It applies redact to containers' logs before it cuts them.
func ReadinessLines(ctx context.Context, c *handle.Cluster, redact func(string) string) ([]string, error) {
	target, err := c.Target()
	if err != nil {
		return nil, err
	}
	client, err := readinessClient(target)
	if err != nil {
		return nil, err
	}
	objects, err := readiness.Gather(ctx, client, readiness.Scope{})
	if err != nil {
		return nil, err
	}
	verdict := readiness.Judge(objects)
	verdict.AddLogs(ctx, client.Typed, redact)
	return verdict.Lines(), nil
}
