package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/control"
	"github.com/kwokctl/kwokctl/pkg/internal/verdict"
)

// WaitForWorkloads has an error unless the verdict is Ready. The verdict is nil
// if the cluster could not be read, and in a dry run.
func (t *Target) WaitForWorkloads(ctx context.Context, scope verdict.Scope, timeout time.Duration) (*verdict.Verdict, error) {
	var result *verdict.Verdict
	wait := step{script: []string{remark("Wait until the workloads are rolled out and the Jobs are complete")}}
	if timeout > 0 {
		wait.title, wait.unit = "Waiting for workloads", "pods"
	}
	wait.do = func(ctx context.Context, progress func(done, total int)) error {
		reached, err := verdict.Wait(ctx, t.Client, scope, timeout, progress)
		if err != nil {
			return t.Explain(ctx, err)
		}
		result = &reached
		if reached.State != verdict.Ready {
			result.Notes = append(result.Notes, t.stoppedComponents(ctx)...)
		}
		switch {
		case reached.State == verdict.Ready:
			return nil
		case reached.State == verdict.Failed:
			return fmt.Errorf("%s has failed, and waiting will not change that: delete it, or leave it out with --selector", reached.Stuck[0])
		case timeout == 0:
			return errors.New("the workloads are not done: remove the causes, or allow time with --timeout")
		}
		return fmt.Errorf("the workloads are not done within --timeout %s: remove the causes, or allow more time", timeout)
	}
	err := t.manager.run(ctx, wait)
	return result, err
}

// stoppedComponents explains what the API cannot: that nobody is there to act.
func (t *Target) stoppedComponents(ctx context.Context) (notes []string) {
	if t.Cluster == nil {
		return nil
	}
	for _, component := range t.Cluster.Status(ctx).Components {
		if component.Status == control.Stopped {
			notes = append(notes, fmt.Sprintf("%s is stopped: start it with %s", component.Name, t.Cluster.commandFor("start", "component", component.Name)))
		}
	}
	return notes
}
