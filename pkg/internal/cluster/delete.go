package cluster

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/handle"
	"github.com/kwokctl/kwokctl/pkg/internal/cluster/step"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

// DeleteOptions adjust a delete.
type DeleteOptions struct {
	// Kubeconfigs are cleaned in addition to the files that received the context.
	Kubeconfigs []string
	// Force continues when the cluster cannot be read or stopped, or its context cannot be removed.
	Force bool
}

// Delete removes a cluster's processes, files and kubeconfig entries. If the cluster does not exist, it
// only warns.
func (m *Manager) Delete(ctx context.Context, name string, options DeleteOptions) error {
	dir, err := m.WorkDir.Cluster(name)
	if err != nil {
		return err
	}
	unlock, err := m.lock(ctx, dir, dir.Lock)
	if err == nil {
		defer unlock()
		_, err = os.Stat(string(dir))
	}
	if errors.Is(err, fs.ErrNotExist) {
		m.Console.Warn(fmt.Sprintf("cluster %q does not exist", name))
		// Its directory may have been removed by hand.
		return m.Run(ctx, m.removeContextSteps(dir, nil, options.Kubeconfigs, false)...)
	}
	if err != nil {
		return err
	}
	if !dir.HoldsFiles() {
		m.Console.Warn(fmt.Sprintf("cluster %q does not exist", name))
		return m.Run(ctx, m.teardownSteps(dir, options.Kubeconfigs, options.Force)...)
	}
	if err := dir.RequireOwn(); err != nil && !options.Force {
		return fmt.Errorf("%w; or add --force to delete it anyway", err)
	}
	if _, err := dir.Load(); errors.Is(err, workdir.ErrForeign) {
		return err
	} else if err != nil && !dir.IsUnfinished() && !options.Force {
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("%s holds files but no cluster: add --force to remove them", dir)
		}
		return err
	}
	if err := m.Run(ctx, m.teardownSteps(dir, options.Kubeconfigs, options.Force)...); err != nil {
		return err
	}
	m.Done(fmt.Sprintf("Cluster %q is deleted", name))
	return nil
}

// DeleteAll deletes every cluster, and the remains of killed creates. It continues after a failure.
func (m *Manager) DeleteAll(ctx context.Context, options DeleteOptions) error {
	dirs, err := m.WorkDir.Dirs()
	for _, dir := range dirs {
		if ctx.Err() != nil {
			return errors.Join(err, context.Cause(ctx))
		}
		if dir.Exists() || dir.IsUnfinished() {
			err = errors.Join(err, m.Delete(ctx, dir.Name(), options))
		}
	}
	return err
}

// teardownSteps remove the directory last, so that a failed delete can be retried.
func (m *Manager) teardownSteps(dir workdir.Dir, kubeconfigs []string, force bool) []step.Step {
	return append(m.releaseSteps(dir, kubeconfigs, force), step.Func(dir.Remove, ui.Command("rm", "-rf", string(dir))))
}

// releaseSteps remove what a cluster has outside its directory: processes, an image and kubeconfig
// entries.
func (m *Manager) releaseSteps(dir workdir.Dir, kubeconfigs []string, force bool) []step.Step {
	stop, removeImage := stopStep(dir), removeImageStep(dir)
	if !handle.DaemonRunning(dir) {
		stop.Title = ""
	}
	if force {
		stop, removeImage = m.warnOnError(stop), m.warnOnError(removeImage)
	}
	var recorded []string
	if stored, err := dir.Load(); err == nil {
		recorded = stored.Status.Kubeconfigs
	}
	return append([]step.Step{stop, removeImage}, m.removeContextSteps(dir, recorded, kubeconfigs, force)...)
}

// removeContextSteps must succeed for the recorded files, which received the context. The other files may
// only hold a copy, so a failure there is a warning.
func (m *Manager) removeContextSteps(dir workdir.Dir, recorded, others []string, force bool) []step.Step {
	entry := plan.Access(v1alpha1.KwokctlOptions{}, dir, pki.Admin)
	remove := func(files []string) step.Step {
		return step.Step{
			Script: []string{step.Comment("Remove context " + entry.Name + " from " + ui.Command(files...))},
			Do:     func(ctx context.Context, _ step.Progress) error { return kubeconfig.Remove(ctx, files, entry) },
		}
	}
	var steps []step.Step
	if len(recorded) > 0 && force {
		steps = append(steps, m.warnOnError(remove(recorded)))
	} else if len(recorded) > 0 {
		required := remove(recorded)
		steps = append(steps, step.Step{Script: required.Script, Do: func(ctx context.Context, progress step.Progress) error {
			if err := required.Do(ctx, progress); err != nil {
				return fmt.Errorf("%w; or add --force to delete the cluster and leave its context there", err)
			}
			return nil
		}})
	}
	if len(others) > 0 && !slices.Equal(others, recorded) {
		steps = append(steps, m.warnOnError(remove(others)))
	}
	return steps
}

// warnOnError turns a step's failure into a warning.
func (m *Manager) warnOnError(original step.Step) step.Step {
	wrapped := original
	wrapped.Do = func(ctx context.Context, progress step.Progress) error {
		if err := original.Do(ctx, progress); err != nil {
			m.Console.Warn(err.Error())
		}
		return nil
	}
	return wrapped
}

// Discard is a forced Delete of a temporary cluster. It is silent if the cluster is already gone.
func (m *Manager) Discard(ctx context.Context, dir workdir.Dir) error {
	unlock, err := m.lock(ctx, dir, dir.Lock)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unlock()
	return m.Run(ctx, m.teardownSteps(dir, nil, true)...)
}
