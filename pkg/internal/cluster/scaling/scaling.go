package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/scale"
)

// DefaultSerialLength is the least number of digits in a generated name.
const DefaultSerialLength = 6

// Scale brings a group of generated objects to its wanted size. A dry run also works on a stopped cluster.
func (c *Cluster) Scale(ctx context.Context, request scale.Request) error {
	return c.manager.scale(ctx, request, c.Target)
}

// Scale brings a group of generated objects to its wanted size.
func (t *Target) Scale(ctx context.Context, request scale.Request) error {
	return t.manager.scale(ctx, request, func() (*Target, error) { return t, nil })
}

func (m *Manager) scale(ctx context.Context, request scale.Request, open func() (*Target, error)) error {
	scaling, err := m.scaleStep(ctx, request, open)
	if err != nil {
		return err
	}
	return m.run(ctx, scaling)
}

func (m *Manager) scaleStep(ctx context.Context, request scale.Request, open func() (*Target, error)) (step, error) {
	job, err := scale.Prepare(ctx, request)
	if err != nil {
		return step{}, err
	}
	example, err := job.Example()
	if err != nil {
		return step{}, err
	}
	return step{
		title: fmt.Sprintf("Scaling group %q to %s", job.Name(), ui.Count(int(request.Replicas), job.Noun())),
		script: []string{
			remark(fmt.Sprintf("Scale resource %s to %d replicas", job.Name(), request.Replicas)),
			remark("Resource example: " + string(example)),
		},
		do: func(ctx context.Context, progress func(int, int)) error {
			target, err := open()
			if err != nil {
				return err
			}
			connection := rest.CopyConfig(target.Connection)
			connection.WarningHandler = &firstWarnings{console: m.Console, shown: sets.New[string]()}
			return target.explainScaling(ctx, job.Apply(ctx, connection, progress))
		},
	}, nil
}

// firstWarnings shows a few of the API server's warnings, once each. They tell of a template's misspelt fields.
type firstWarnings struct {
	console *ui.Console
	mu      sync.Mutex
	shown   sets.Set[string]
}

func (w *firstWarnings) HandleWarningHeader(_ int, _, text string) {
	const most = 10
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.shown.Has(text) && w.shown.Len() < most {
		w.shown.Insert(text)
		w.console.Warn(ui.Printable(text))
	}
}

// warnOfResources tells whoever gives a KwokctlResource to a create that the cluster does not keep it.
func (m *Manager) warnOfResources(resources []config.Resource) {
	for _, resource := range resources {
		if !strings.HasPrefix(resource.Source, m.WorkDir.ConfigFile()) {
			m.Console.Warn(fmt.Sprintf("%s: KwokctlResource %s is read only by `kwokctl scale`; give that this --config too", resource.Source, resource.Name))
		}
	}
}

func (t *Target) explainScaling(ctx context.Context, err error) error {
	absent, isAbsent := errors.AsType[*scale.NoNamespaceError](err)
	switch {
	case isAbsent && t.Cluster != nil:
		return fmt.Errorf("%w: create it with %s", err, t.Cluster.commandFor("kubectl", "create", "namespace", absent.Namespace))
	case isAbsent:
		return fmt.Errorf("%w: create it, or give another --namespace", err)
	case t.Cluster != nil:
		return t.Cluster.explainRefusal(ctx, err)
	case err == nil:
		return nil
	}
	// The causes of failed writes keep a line each.
	lines := strings.Split(err.Error(), "\n")
	for i, line := range lines {
		lines[i] = ui.Printable(line)
	}
	return errors.New(strings.Join(lines, "\n  "))
}

// nodeSteps make the nodes that a new cluster was asked to have.
func (c *Cluster) nodeSteps(ctx context.Context) ([]step, error) {
	options := c.Config.Options
	if options.Nodes == 0 {
		return nil, nil
	}
	if !slices.Contains(options.Components, componentname.KwokController) {
		return nil, fmt.Errorf("--nodes needs %s, which makes them Ready: enable it, or add nodes later with `kwokctl scale node`", componentname.KwokController)
	}
	request := scale.Request{Resource: nodeGroup, Replicas: uint64(options.Nodes), SerialLength: DefaultSerialLength}
	if err := c.checkManaged(ctx, request); err != nil {
		return nil, err
	}
	nodes, err := c.manager.scaleStep(ctx, request, c.Target)
	return []step{nodes}, err
}

// nodeGroup is the group that --nodes makes, and that `scale node` continues.
const nodeGroup = "node"

// checkManaged refuses nodes that the simulator would never make Ready.
func (c *Cluster) checkManaged(ctx context.Context, request scale.Request) error {
	managed, err := plan.ManagedNodes(c.Config)
	if err != nil {
		return err
	}
	job, err := scale.Prepare(ctx, request)
	if err != nil {
		return err
	}
	example, err := job.Example()
	if err != nil {
		return err
	}
	var first metav1.PartialObjectMetadata
	if err := json.Unmarshal(example, &first); err != nil {
		return err
	}
	other := first.ObjectMeta
	other.Name += "-other"
	if !managed(first.ObjectMeta) || (request.Replicas > 1 && !managed(other)) {
		return fmt.Errorf("the --nodes would be outside the selector of %s, and so never Ready: create nodes that it selects with kubectl or a NodeFleet", componentname.KwokController)
	}
	return nil
}
