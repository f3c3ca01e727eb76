// Package faults injects, clears and lists the node and pod faults of a cluster.
package faults

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/inject"
)

// Set injects a fault into the selected objects, and prints their names.
func Set(ctx context.Context, c *handle.Cluster, selection inject.Selection, injected fault.Fault) error {
	if err := c.RequireSimulator(); err != nil {
		return fmt.Errorf("nothing would act on a fault: %w", err)
	}
	managed, err := simulated(c, selection.Kind)
	if err != nil {
		return err
	}
	applied, err := changeFaults(ctx, c, selection, managed, "Set "+string(injected.Type)+" on", func(objects []metav1.ObjectMeta) []inject.Change {
		return inject.Set(objects, injected)
	})
	if err != nil {
		return err
	}
	return c.Do(func() error {
		if applied == 0 {
			return fmt.Errorf("no simulated %s matches, so no fault was set; `kubectl get %[1]ss --show-labels` lists them", selection.Kind.Name)
		}
		return explainEffect(ctx, c, selection.Kind, injected.Type)
	})
}

// explainEffect says what a fault will cause, or which stopped component keeps it from having an effect.
func explainEffect(ctx context.Context, c *handle.Cluster, kind inject.Kind, faultType fault.Type) error {
	status := c.Status(ctx)
	if !status.IsRunning(componentname.KwokController) {
		c.Console.Warn(componentname.KwokController + " is stopped, and acts on the fault once it is started")
	}
	if kind.Namespaced || !slices.Contains(fault.EvictingTypes, faultType) {
		return nil
	}
	if !status.IsRunning(componentname.KubeControllerManager) {
		c.Console.Warn(componentname.KubeControllerManager + " is not running, so nothing will notice that nodes are down or evict their pods")
		return nil
	}
	return explainEviction(ctx, c, faultType)
}

// explainEviction says when the control plane will evict the pods of nodes that are down.
func explainEviction(ctx context.Context, c *handle.Cluster, kind fault.Type) error {
	eviction := plan.Eviction(c.Config)
	if kind.OnNode().Silent {
		for _, line := range eviction.Timeline() {
			c.Console.Info(line)
		}
	}
	client, err := c.Client()
	if err != nil {
		return err
	}
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("the fault is set, but listing nodes failed: %w", err)
	}
	now, err := c.Now(ctx)
	if err != nil {
		return fmt.Errorf("the fault is set, but: %w", err)
	}
	c.Warn(inject.EvictionWarnings(eviction, nodes.Items, now)...)
	return nil
}

// Clear removes faults of one type, or of any type if only is empty, from the selected objects.
func Clear(ctx context.Context, c *handle.Cluster, selection inject.Selection, only fault.Type) error {
	managed, err := simulated(c, selection.Kind)
	if err != nil {
		return err
	}
	// --percent must pick from the same objects as when the fault was set. Without it, any object can be
	// cleared.
	if selection.Percent == 0 {
		managed = func(metav1.ObjectMeta) bool { return true }
	}
	_, err = changeFaults(ctx, c, selection, managed, "Cleared faults of", func(objects []metav1.ObjectMeta) []inject.Change {
		return inject.Clear(objects, only)
	})
	return err
}

func simulated(c *handle.Cluster, kind inject.Kind) (func(metav1.ObjectMeta) bool, error) {
	if kind.Namespaced {
		return func(metav1.ObjectMeta) bool { return true }, nil
	}
	return plan.ManagedNodes(c.Config)
}

func changeFaults(ctx context.Context, c *handle.Cluster, selection inject.Selection, managed func(metav1.ObjectMeta) bool,
	outcome string, edit func([]metav1.ObjectMeta) []inject.Change,
) (int, error) {
	client, err := handle.NewClient(c, metadata.NewForConfig)
	if err != nil {
		return 0, err
	}
	objects, err := selection.Resolve(ctx, client, managed)
	if errors.Is(err, inject.ErrMissing) {
		list := []string{"kubectl", "get", selection.Kind.Name + "s"}
		if selection.Kind.Namespaced {
			list = append(list, "-A")
		}
		return 0, fmt.Errorf("%w; see %s", err, c.CommandFor(list...))
	}
	if err != nil {
		return 0, c.ExplainRefusal(ctx, err)
	}
	changes, kind := edit(objects), selection.Kind
	var applied []inject.Change
	err = c.Run(ctx, step.Step{Script: annotateLines(kind, changes), Do: func(ctx context.Context, _ step.Progress) (err error) {
		applied, err = inject.Apply(ctx, client, kind, changes)
		return err
	}})
	for _, change := range applied {
		if _, err := fmt.Fprintf(c.Console.Out, "%s/%s\n", kind.Name, change.Name()); err != nil {
			return len(applied), err
		}
	}
	if err == nil {
		c.Done(outcome + " " + ui.Count(len(applied), kind.Name))
	}
	return len(applied), err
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

// List returns the faults that have not ended at now, which is the cluster's time.
func List(ctx context.Context, c *handle.Cluster) (active []inject.Active, now time.Time, err error) {
	client, err := handle.NewClient(c, metadata.NewForConfig)
	if err == nil {
		now, err = c.Now(ctx)
	}
	if err != nil {
		return nil, now, err
	}
	active, warnings, err := inject.List(ctx, client, now)
	c.Warn(warnings...)
	return active, now, c.ExplainRefusal(ctx, err)
}
