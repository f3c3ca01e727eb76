// Package scaling is the step behind `kwokctl scale` and --nodes.
package scaling

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/scale"
)

// DefaultSerialLength is the minimum number of digits in a generated name.
const DefaultSerialLength = 6

// Step scales a group of generated objects. It calls open only when it runs, so a dry run also works on a stopped cluster.
func Step(ctx context.Context, request scale.Request, open func() (*handle.Target, error)) (step.Step, error) {
	job, err := scale.Prepare(ctx, request)
	if err != nil {
		return step.Step{}, err
	}
	example, err := job.Example()
	if err != nil {
		return step.Step{}, err
	}
	return step.Step{
		Title: fmt.Sprintf("Scaling group %q to %s", job.Name(), ui.Count(int(request.Replicas), job.Noun())),
		Script: []string{
			step.Comment(fmt.Sprintf("Scale resource %s to %d replicas", job.Name(), request.Replicas)),
			step.Comment("Resource example: " + string(example)),
		},
		Do: func(ctx context.Context, progress step.Progress) error {
			target, err := open()
			if err != nil {
				return err
			}
			connection := rest.CopyConfig(target.Connection)
			connection.WarningHandler = &firstWarnings{console: target.Console, shown: sets.New[string]()}
			return explain(ctx, target, job.Apply(ctx, connection, progress))
		},
	}, nil
}

// firstWarnings shows the API server's first few distinct warnings, which report a template's misspelt
// fields.
type firstWarnings struct {
	console *ui.Console
	mu      sync.Mutex
	shown   sets.Set[string]
}

// HandleWarningHeader implements rest.WarningHandler.
func (w *firstWarnings) HandleWarningHeader(_ int, _, text string) {
	const maxWarnings = 10
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.shown.Has(text) && w.shown.Len() < maxWarnings {
		w.shown.Insert(text)
		w.console.Warn(ui.Printable(text))
	}
}

func explain(ctx context.Context, t *handle.Target, err error) error {
	absent, isAbsent := errors.AsType[*scale.NoNamespaceError](err)
	switch {
	case isAbsent && t.Cluster != nil:
		return fmt.Errorf("%w: create it with %s", err, t.Cluster.CommandFor("kubectl", "create", "namespace", absent.Namespace))
	case isAbsent:
		return fmt.Errorf("%w: create it, or give another --namespace", err)
	case t.Cluster != nil:
		return t.Cluster.ExplainRefusal(ctx, err)
	case err == nil:
		return nil
	}
	// Keep one line for each failed write.
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = ui.Printable(line)
	}
	return errors.New(strings.Join(lines, "\n  "))
}
