package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/inject"
)

// SetFault gives the selected objects a fault, and prints their names.
func (c *Cluster) SetFault(ctx context.Context, selection inject.Selection, given fault.Fault) error {
	if err := c.requireOurSimulator(); err != nil {
		return fmt.Errorf("nothing would act on a fault: %w", err)
	}
	managed, err := c.managed(selection.Kind)
	if err != nil {
		return err
	}
	made, err := c.changeFaults(ctx, selection, managed, "Set "+string(given.Type)+" on", func(objects []metav1.ObjectMeta) []inject.Change {
		return inject.Set(objects, given)
	})
	switch {
	case err != nil || c.manager.DryRun:
		return err
	case made == 0:
		return fmt.Errorf("no simulated %s matches, so no fault was set; `kubectl get %[1]ss --show-labels` lists them", selection.Kind.Name)
	}
	running := c.Status(ctx).Components
	isUp := func(name string) bool {
		return slices.ContainsFunc(running, func(s daemonapi.Component) bool { return s.Name == name && s.Running() })
	}
	if !isUp(componentname.KwokController) {
		c.manager.Console.Warn(componentname.KwokController + " is stopped, and acts on the fault once it is started")
	}
	if selection.Kind.Namespaced || !slices.Contains(fault.EvictingTypes, given.Type) {
		return nil
	}
	if !isUp(componentname.KubeControllerManager) {
		c.manager.Console.Warn(componentname.KubeControllerManager + " is not running, so nothing will notice that nodes are down or evict their pods")
		return nil
	}
	return c.forecast(ctx, given.Type)
}

// forecast says what the control plane will make of nodes that are down.
func (c *Cluster) forecast(ctx context.Context, kind fault.Type) error {
	eviction := plan.Eviction(c.Config)
	if kind.OnNode().Silent {
		for _, line := range eviction.Timeline() {
			c.manager.Console.Info(line)
		}
	}
	client, err := c.client()
	if err != nil {
		return err
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("the fault is set, but listing nodes failed: %w", err)
	}
	for _, warning := range eviction.Warnings(nodes.Items, time.Now()) {
		c.manager.Console.Warn(warning)
	}
	return nil
}

// ClearFaults takes faults of one type, or of any if that is empty, from the selected objects.
func (c *Cluster) ClearFaults(ctx context.Context, selection inject.Selection, only fault.Type) error {
	managed, err := c.managed(selection.Kind)
	if err != nil {
		return err
	}
	// A share must be of the same objects as when it was set; otherwise any can be cleared.
	if selection.Percent == 0 {
		managed = func(metav1.ObjectMeta) bool { return true }
	}
	_, err = c.changeFaults(ctx, selection, managed, "Cleared faults of", func(objects []metav1.ObjectMeta) []inject.Change {
		return inject.Clear(objects, only)
	})
	return err
}

func (c *Cluster) managed(kind inject.Kind) (func(metav1.ObjectMeta) bool, error) {
	if kind.Namespaced {
		return func(metav1.ObjectMeta) bool { return true }, nil
	}
	return plan.ManagedNodes(c.Config)
}

func (c *Cluster) changeFaults(ctx context.Context, selection inject.Selection, managed func(metav1.ObjectMeta) bool,
	outcome string, edit func([]metav1.ObjectMeta) []inject.Change,
) (int, error) {
	client, err := c.metadataClient()
	if err != nil {
		return 0, err
	}
	objects, err := selection.Resolve(ctx, client, managed)
	if errors.Is(err, inject.ErrMissing) {
		list := []string{"kubectl", "get", selection.Kind.Name + "s"}
		if selection.Kind.Namespaced {
			list = append(list, "-A")
		}
		return 0, fmt.Errorf("%w; see %s", err, c.commandFor(list...))
	}
	if err != nil {
		return 0, c.explainRefusal(ctx, err)
	}
	changes, kind := edit(objects), selection.Kind
	var made []inject.Change
	err = c.manager.run(ctx, step{script: annotateLines(kind, changes), do: func(ctx context.Context, _ func(int, int)) (err error) {
		made, err = inject.Apply(ctx, client, kind, changes)
		return err
	}})
	for _, change := range made {
		if _, err := fmt.Fprintf(c.manager.Console.Out, "%s/%s\n", kind.Name, change.Name()); err != nil {
			return len(made), err
		}
	}
	if err == nil && !c.manager.DryRun {
		c.manager.Console.Info(outcome + " " + ui.Count(len(made), kind.Name))
	}
	return len(made), err
}

func annotateLines(kind inject.Kind, changes []inject.Change) []string {
	var lines []string
	for _, change := range changes {
		words := []string{"kubectl", "annotate", "--overwrite", kind.Name, change.Object.Name}
		if kind.Namespaced {
			words = append(words, "--namespace", change.Object.Namespace)
		}
		for _, key := range slices.Sorted(maps.Keys(change.Annotations)) {
			if value := change.Annotations[key]; value != nil {
				words = append(words, key+"="+*value)
			} else {
				words = append(words, key+"-")
			}
		}
		lines = append(lines, ui.Command(words...))
	}
	return lines
}

// Faults lists the faults that have not ended.
func (c *Cluster) Faults(ctx context.Context) ([]inject.Active, error) {
	client, err := c.metadataClient()
	if err != nil {
		return nil, err
	}
	active, warnings, err := inject.List(ctx, client, time.Now())
	for _, warning := range warnings {
		c.manager.Console.Warn(warning)
	}
	return active, c.explainRefusal(ctx, err)
}
