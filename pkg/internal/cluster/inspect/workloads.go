package cluster

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
)

// WaitForWorkloads has an error unless the verdict is Ready. The verdict is nil
// if the cluster could not be read, and in a dry run.
func (t *Target) WaitForWorkloads(ctx context.Context, scope readiness.Scope, timeout time.Duration) (*readiness.Verdict, error) {
	var result *readiness.Verdict
	wait := step{script: []string{remark("Wait until the workloads are rolled out and the Jobs are complete")}}
	if timeout > 0 {
		wait.title, wait.unit = "Waiting for workloads", "pods"
	}
	wait.do = func(ctx context.Context, progress func(done, total int)) error {
		client, err := t.verdictClient()
		if err != nil {
			return err
		}
		reached, err := readiness.Wait(ctx, client, scope, timeout, progress)
		if err != nil {
			return t.Explain(ctx, err)
		}
		result = &reached
		if reached.State != readiness.Ready {
			result.Notes = append(result.Notes, t.stoppedComponents(ctx)...)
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
	err := t.manager.run(ctx, wait)
	return result, err
}

// verdictClient keeps quiet about deprecated kinds, which the user did not ask to read.
func (t *Target) verdictClient() (readiness.Client, error) {
	connection := rest.CopyConfig(t.Connection)
	connection.WarningHandler = rest.NoWarnings{}
	custom, err := dynamic.NewForConfig(connection)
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
func (t *Target) stoppedComponents(ctx context.Context) (notes []string) {
	if t.Cluster == nil {
		return nil
	}
	for _, component := range t.Cluster.Status(ctx).Components {
		if component.Status == daemonapi.Stopped {
			notes = append(notes, fmt.Sprintf("%s is stopped: start it with %s", component.Name, t.Cluster.commandFor("start", "component", component.Name)))
		}
	}
	return notes
}
