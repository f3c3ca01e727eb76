// Package programs chooses, fetches and records the programs that a cluster's components run.
package programs

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/inputs"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/config"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/binaries"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/release/download"
	"github.com/kwokctl/kwokctl/pkg/internal/release/imagestore"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

func newChooser(c *handle.Cluster) binaries.Chooser {
	return c.Manager.Chooser(c.Config.Options, c.Config.ComponentsPatches)
}

func programIndex(c *handle.Cluster, name string) int {
	return slices.IndexFunc(c.Config.Status.Programs, func(p v1alpha1.Program) bool { return p.Name == name })
}

// Choose chooses and fetches the programs of a new cluster.
func Choose(ctx context.Context, c *handle.Cluster) error {
	chooser := newChooser(c)
	set, err := chooser.Choose(ctx)
	if err == nil && c.HasVirtualClock() {
		err = c.CheckClock(set)
	}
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
	if err := chooser.FetchAddOnImages(ctx); err != nil {
		return err
	}
	c.Config.Status.Programs = append(binaries.Store(nil, set), own...)
	return identifyController(ctx, c)
}

// Refresh checks that this kwokctl can run the cluster's recorded programs, fetches those that are
// missing, and records any change. Call it before starting a new daemon.
func Refresh(ctx context.Context, c *handle.Cluster) error {
	if err := c.CheckClock(nil); err != nil {
		return err
	}
	before, chooser := c.Set(), newChooser(c)
	set, err := chooser.Recheck(ctx, before)
	if err == nil {
		set, err = chooser.Renew(ctx, set)
	}
	if err == nil {
		err = c.CheckClock(set)
	}
	var fetched []v1alpha1.Program
	if err == nil {
		// Fetch again what has been removed from the cache.
		fetched, err = chooser.Own(ctx, slices.DeleteFunc(config.OutsidePrograms(c.Config), func(own v1alpha1.Component) bool {
			_, statErr := os.Stat(c.Program(own.Name).Path)
			return statErr == nil
		}))
	}
	if err != nil {
		return err
	}
	for _, program := range append(binaries.Store(nil, set), fetched...) {
		if old := c.Program(program.Name).Path; imagestore.DirOf(old) != imagestore.DirOf(program.Path) {
			// A dry run resolves no tag.
			_ = c.Do(func() error {
				c.Console.Warn(fmt.Sprintf("the image that %s ran has gone from the cache, and its tag now stands for another", program.Name))
				return nil
			})
		}
	}
	for _, program := range fetched {
		if index := programIndex(c, program.Name); index >= 0 && c.Config.Status.Programs[index].Path != program.Path {
			c.Config.Status.Programs[index].Path = program.Path
			if err := c.Run(ctx, c.SaveStep()); err != nil {
				return err
			}
		}
	}
	if err := recheckController(ctx, c); err != nil {
		return err
	}
	for _, choice := range set {
		if old, _ := before.Get(choice.Name); old.Source != choice.Source || old.Label() != choice.Label() {
			c.Console.Info(fmt.Sprintf("%s was %s, and now is %s", choice.Name, labelWithSource(old), labelWithSource(choice)))
			warnOfSkew(c, set, choice.Name)
		}
	}
	return Save(ctx, c, set)
}

func labelWithSource(choice skew.Choice) string {
	if choice.Source == skew.Emulated {
		return choice.Label()
	}
	return fmt.Sprintf("%s (%s)", choice.Label(), choice.Source)
}

// warnOfSkew warns of the skew policy violations that a changed component causes.
func warnOfSkew(c *handle.Cluster, set skew.Set, changed string) {
	for _, violation := range skew.Check(binaries.Catalog(), set) {
		if violation.Component != skew.Kubectl && (violation.Component == changed || changed == skew.KubeApiserver) {
			c.Console.Warn(violation.Message)
		}
	}
}

// Save records a set of programs, if it differs from the recorded one.
func Save(ctx context.Context, c *handle.Cluster, set skew.Set) error {
	stored := binaries.Store(c.Config.Status.Programs, set)
	if reflect.DeepEqual(stored, c.Config.Status.Programs) {
		return nil
	}
	c.Config.Status.Programs = stored
	return c.Run(ctx, c.SaveStep())
}

// Reread reads a component's named program and the scheduler's configuration again from the user's paths,
// and prints their digests. It finds an error in either before the running component is stopped.
func Reread(ctx context.Context, c *handle.Cluster, action daemonapi.Action, component string) error {
	if err := c.RequireRunning(); err != nil {
		return err
	}
	if action == daemonapi.Start && c.Status(ctx).IsRunning(component) {
		return nil
	}
	if err := rereadProgram(ctx, c, component); err != nil {
		return err
	}
	files := []string{c.Program(component).Path}
	if component == componentname.KubeScheduler {
		path, err := inputs.RereadSchedulerConfig(c)
		if err != nil {
			return err
		}
		files = append(files, path)
	}
	for _, file := range files {
		if file == "" {
			continue
		}
		digest, err := download.Digest(file)
		if err == nil {
			_, err = fmt.Fprintf(c.Console.Out, "%s  %s\n", digest, file)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func rereadProgram(ctx context.Context, c *handle.Cluster, component string) error {
	if c.Program(component).Source != string(skew.Named) {
		return nil
	}
	for _, own := range config.OutsidePrograms(c.Config) {
		if own.Name == component {
			path, err := newChooser(c).Locate(ctx, own.Name, own.Binary, true)
			if err != nil {
				return err
			}
			c.Config.Status.Programs[programIndex(c, component)].Path = path
			if component == componentname.KwokController {
				if err := recheckController(ctx, c); err != nil {
					return err
				}
			}
			return c.Dir.Save(c.Config)
		}
	}
	old, _ := c.Set().Get(component)
	choice, err := newChooser(c).Reread(ctx, old)
	if err != nil {
		return err
	}
	if err := Save(ctx, c, skew.Set{choice}); err != nil {
		return err
	}
	warnOfSkew(c, c.Set(), component)
	return nil
}

// identifyController records the version of the program that the user named for kwok-controller, if any,
// and whether it is upstream's.
func identifyController(ctx context.Context, c *handle.Cluster) error {
	index := programIndex(c, componentname.KwokController)
	if index < 0 {
		return nil
	}
	program := &c.Config.Status.Programs[index]
	if _, err := os.Stat(program.Path); err != nil {
		// A dry run has not downloaded it. Otherwise identify reports the error.
		return c.Do(func() error { return identify(ctx, program) })
	}
	return identify(ctx, program)
}

func identify(ctx context.Context, program *v1alpha1.Program) error {
	loader, err := imagestore.Loader(program.Path)
	var found download.Controller
	if err == nil {
		found, err = download.IdentifyController(ctx, program.Path, loader...)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", componentname.KwokController, err)
	}
	program.Version, program.StagesOnly = found.Version, found.StagesOnly
	return nil
}

// recheckController is identifyController for a stored cluster, whose program may have been replaced.
func recheckController(ctx context.Context, c *handle.Cluster) error {
	before := c.Program(componentname.KwokController)
	if err := identifyController(ctx, c); err != nil || c.Program(componentname.KwokController) == before {
		return err
	}
	if c.RunsUpstreamController() && !before.StagesOnly {
		c.Console.Warn(c.UpstreamControllerNote() + ", so rules, fleets, faults and the built-in simulator's options have no effect any more")
	}
	return c.Run(ctx, c.SaveStep())
}

// Export writes the linked programs into a directory, each as an executable of its own.
func Export(ctx context.Context, runner *step.Runner, dir string) error {
	export := step.Step{
		Title:  "Writing the programs to " + dir,
		Script: []string{ui.Command("mkdir", "-p", dir)},
		Do: func(context.Context, step.Progress) error {
			_, err := download.Export(process.Self(), dir)
			return err
		},
	}
	for _, name := range download.Components() {
		export.Script = append(export.Script, step.Comment("Copy kwokctl to "+filepath.Join(dir, name)))
	}
	return runner.Run(ctx, export)
}
