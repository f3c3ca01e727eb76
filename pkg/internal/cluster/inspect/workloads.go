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

// WaitForWorkloads has an error unless the verdict is Ready. The verdict is nil
// if the cluster could not be read, and in a dry run.
func WaitForWorkloads(ctx context.Context, t *handle.Target, scope readiness.Scope, timeout time.Duration) (*readiness.Verdict, error) {
	var result *readiness.Verdict
	wait := step.Step{Script: []string{step.Comment("Wait until the workloads are rolled out and the Jobs are complete")}}
	if timeout > 0 {
		wait.Title, wait.Unit = "Waiting for workloads", "pods"
	}
	wait.Do = func(ctx context.Context, progress step.Progress) error {
		client, err := readinessClient(t)
		if err != nil {
			return err
		}
		reached, err := readiness.Wait(ctx, client, scope, timeout, progress)
		if err != nil {
			return t.Explain(ctx, err)
		}
		result = &reached
		if reached.State != readiness.Ready {
			result.Notes = append(result.Notes, stoppedComponents(ctx, t)...)
		}
		switch {
		case reached.State == readiness.Ready:
			return nil
		case reached.State == readiness.Failed:
			return fmt.Errorf("%s has failed, and waiting will not change that: delete it, or leave it out with --selector", reached.Stuck[0])
		case timeout == 0:
			return fmt.Errorf("the workloads are not done (%s): remove the causes, or allow time with --timeout", awaited(reached, scope))
		}
		return fmt.Errorf("the workloads are not done within --timeout %s (%s): remove the causes, or allow more time", timeout, awaited(reached, scope))
	}
	err := t.Run(ctx, wait)
	return result, err
}

// readinessClient shows no warnings of deprecated kinds, because a Target's connection drops them.
func readinessClient(t *handle.Target) (readiness.Client, error) {
	custom, err := dynamic.NewForConfig(t.Connection)
	return readiness.Client{Typed: t.Client, Dynamic: custom}, err
}

// awaited names what a wait ended on, for whoever sees only the error.
func awaited(reached readiness.Verdict, scope readiness.Scope) string {
	switch len(reached.Stuck) {
	case 0:
		return fmt.Sprintf("none matches --selector %s", scope.Selector)
	case 1:
		return reached.Stuck[0].String()
	}
	return fmt.Sprintf("%s and %d more", reached.Stuck[0], len(reached.Stuck)-1)
}

// stoppedComponents explains what the API cannot: that nobody is there to act.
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

func ReadinessLines(ctx context.Context, c *handle.Cluster) ([]string, error) {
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
	return readiness.Judge(objects).Lines(), nil
}
