package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"reflect"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

func (c *Cluster) chooser() binaries.Chooser {
	return c.manager.Chooser(c.Config.Options, c.Config.ComponentsPatches)
}

// Set is what the cluster's control plane runs.
func (c *Cluster) Set() skew.Set { return binaries.SetOf(c.Config.Status.Programs) }

// program is zero for a component that has none recorded, such as the simulator.
func (c *Cluster) program(name string) v1alpha1.Program {
	if index := c.programIndex(name); index >= 0 {
		return c.Config.Status.Programs[index]
	}
	return v1alpha1.Program{}
}

func (c *Cluster) programIndex(name string) int {
	return slices.IndexFunc(c.Config.Status.Programs, func(p v1alpha1.Program) bool { return p.Name == name })
}

// choosePrograms decides and fetches what a new cluster runs.
func (c *Cluster) choosePrograms(ctx context.Context) error {
	chooser := c.chooser()
	set, err := chooser.Choose(ctx)
	if err == nil {
		set, err = chooser.Fetch(ctx, set)
	}
	if err != nil {
		return err
	}
	own, err := chooser.Own(ctx, config.OutsidePrograms(c.Config))
	if err != nil {
		return err
	}
	c.Config.Status.Programs = append(binaries.Store(nil, set), own...)
	return c.identifyController(ctx)
}

// renewPrograms makes sure that a new daemon of this kwokctl runs what the cluster stores.
func (c *Cluster) renewPrograms(ctx context.Context) error {
	before, chooser := c.Set(), c.chooser()
	set, err := chooser.Recheck(ctx, before)
	if err == nil {
		set, err = chooser.Renew(ctx, set)
	}
	var fetched []v1alpha1.Program
	if err == nil {
		// This brings back what has gone from the cache.
		fetched, err = chooser.Own(ctx, slices.DeleteFunc(config.OutsidePrograms(c.Config), func(own v1alpha1.Component) bool {
			_, missing := os.Stat(c.program(own.Name).Path)
			return missing == nil
		}))
	}
	if err != nil {
		return err
	}
	for _, program := range append(binaries.Store(nil, set), fetched...) {
		if old := c.program(program.Name).Path; imagestore.DirOf(old) != imagestore.DirOf(program.Path) && !c.manager.DryRun {
			c.manager.Console.Warn(fmt.Sprintf("the image that %s ran has gone from the cache, and its tag now stands for another", program.Name))
		}
	}
	for _, program := range fetched {
		if index := c.programIndex(program.Name); index >= 0 && c.Config.Status.Programs[index].Path != program.Path {
			c.Config.Status.Programs[index].Path = program.Path
			if err := c.manager.run(ctx, c.saveStep()); err != nil {
				return err
			}
		}
	}
	if err := c.recheckController(ctx); err != nil {
		return err
	}
	for _, choice := range set {
		if old, _ := before.Get(choice.Name); old.Source != choice.Source || old.Label() != choice.Label() {
			c.manager.Console.Info(fmt.Sprintf("%s was %s, and now is %s", choice.Name, sourced(old), sourced(choice)))
			c.warnOfSkew(set, choice.Name)
		}
	}
	return c.saveSet(ctx, set)
}

func sourced(choice skew.Choice) string {
	if choice.Source == skew.Emulated {
		return choice.Label()
	}
	return fmt.Sprintf("%s (%s)", choice.Label(), choice.Source)
}

// warnOfSkew names the rules that a component which has changed now breaks, or makes others break.
func (c *Cluster) warnOfSkew(set skew.Set, changed string) {
	for _, violation := range skew.Check(binaries.Catalog(), set) {
		if violation.Component != skew.Kubectl && (violation.Component == changed || changed == skew.KubeApiserver) {
			c.manager.Console.Warn(violation.Message)
		}
	}
}

func (c *Cluster) saveSet(ctx context.Context, set skew.Set) error {
	stored := binaries.Store(c.Config.Status.Programs, set)
	if reflect.DeepEqual(stored, c.Config.Status.Programs) {
		return nil
	}
	c.Config.Status.Programs = stored
	return c.manager.run(ctx, c.saveStep())
}

func (c *Cluster) saveStep() step {
	return quick(func() error { return c.Dir.Save(c.Config) }, remark("Save the configuration to "+c.Dir.ConfigFile()))
}

// reread takes a component's named program and the scheduler's configuration
// afresh from where the user keeps them, and prints their digests. A fault in
// either is found while the running component is still untouched.
func (c *Cluster) reread(ctx context.Context, action daemonapi.Action, component string) error {
	if c.manager.DryRun {
		return nil
	}
	if err := c.RequireRunning(); err != nil {
		return err
	}
	if action == daemonapi.Start && slices.ContainsFunc(c.Status(ctx).Components, func(running daemonapi.Component) bool {
		return running.Name == component && running.Running()
	}) {
		return nil
	}
	if err := c.rereadProgram(ctx, component); err != nil {
		return err
	}
	files := []string{c.program(component).Path}
	if input := c.schedulerInput(); component == componentname.KubeScheduler && input.path != "" {
		switch file, err := input.read(); {
		case errors.Is(err, fs.ErrNotExist):
			c.manager.Console.Warn(fmt.Sprintf("%s is gone, so the scheduler keeps its copy, %s", input.path, input.copy))
		case err != nil:
			return err
		default:
			if err := workdir.WriteFile(file.Path, file.Content); err != nil {
				return err
			}
			files = append(files, input.path)
		}
	}
	for _, file := range files {
		if file == "" {
			continue
		}
		digest, err := download.Digest(file)
		if err == nil {
			_, err = fmt.Fprintf(c.manager.Console.Out, "%s  %s\n", digest, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) rereadProgram(ctx context.Context, component string) error {
	if c.program(component).Source != string(skew.Named) {
		return nil
	}
	for _, own := range config.OutsidePrograms(c.Config) {
		if own.Name == component {
			path, err := c.chooser().Locate(ctx, own.Name, own.Binary, true)
			if err != nil {
				return err
			}
			c.Config.Status.Programs[c.programIndex(component)].Path = path
			if component == componentname.KwokController {
				if err := c.recheckController(ctx); err != nil {
					return err
				}
			}
			return c.Dir.Save(c.Config)
		}
	}
	old, _ := c.Set().Get(component)
	choice, err := c.chooser().Reread(ctx, old)
	if err != nil {
		return err
	}
	if err := c.saveSet(ctx, skew.Set{choice}); err != nil {
		return err
	}
	c.warnOfSkew(c.Set(), component)
	return nil
}

// describePrograms adds what the stored configuration knows better than a running daemon.
func (c *Cluster) describePrograms(components []daemonapi.Component) {
	violations := skew.Check(binaries.Catalog(), c.Set())
	for index := range components {
		component := &components[index]
		if program := c.program(component.Name); program.Name != "" {
			component.Version, component.Source, component.Path = program.Version, program.Source, program.Path
		}
		for _, violation := range violations {
			// The simulator stands for the kubelets.
			if violation.Component == component.Name || (violation.Component == skew.Kubelet && component.Name == componentname.KwokController) {
				component.OutOfPolicy = violation.Message
			}
		}
	}
}
