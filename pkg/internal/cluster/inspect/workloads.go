package inspect

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/dynamic"

	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

// WaitForWorkloads returns an error unless the verdict is Ready. The verdict is nil if the cluster could
// not be read, and in a dry run.
func WaitForWorkloads(ctx context.Context, t *handle.Target, scope readiness.Scope, timeout time.Duration) (*readiness.Verdict, error) {
	var result *readiness.Verdict
	waitStep := step.Step{Script: []string{step.Comment("Wait until the workloads are rolled out and the Jobs are complete")}}
	for _, goal := range scope.Goals {
		waitStep.Script = append(waitStep.Script, step.Comment("Wait for "+goal.String()))
	}
	if timeout > 0 {
		waitStep.Title, waitStep.Unit = "Waiting for workloads", "pods"
	}
	waitStep.Do = func(ctx context.Context, progress step.Progress) error {
		client, err := readinessClient(t)
		if err != nil {
			return err
		}
		verdict, err := readiness.Wait(ctx, client, scope, timeout, progress)
		if err != nil {
			return t.Explain(ctx, err)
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
		return fmt.Errorf("the workloads are not done within --timeout %s (%s): remove the causes, or allow more time", timeout, awaited(verdict, scope))
	}
	err := t.Run(ctx, waitStep)
	return result, err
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
