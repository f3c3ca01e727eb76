package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/kwokctl/kwokctl/pkg/apis/config/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/pki"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/plan"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

var errDirRemoved = errors.New("the cluster's directory is gone")

// abandonedError means that the cluster should be deleted, and no command
// is left to do so. It carries the directory's lock, which the daemon has taken.
type abandonedError struct {
	reason string
	unlock func()
}

func (e *abandonedError) Error() string { return "removing the cluster: " + e.reason }

// undo deletes the cluster's kubeconfig entries and directory.
func (e *abandonedError) undo(dir workdir.Dir, stored *v1alpha1.KwokctlConfiguration) error {
	defer e.unlock()
	entry := plan.Access(stored.Options, dir, pki.Admin)
	return errors.Join(kubeconfig.Remove(context.Background(), stored.Status.Kubeconfigs, entry), dir.Remove())
}

// watchDirectory stops the daemon if its directory is removed, its TTL passes, or the command that it depends on dies.
func watchDirectory(ctx context.Context, dir workdir.Dir, restoring bool, fail func(error)) {
	// Stat, and never open: closing the file would drop our lock on it.
	ours, err := os.Stat(dir.DaemonLock())
	if err != nil {
		fail(errDirRemoved)
		return
	}
	for interrupt.Sleep(ctx, time.Second) {
		current, err := os.Stat(dir.DaemonLock())
		if errors.Is(err, fs.ErrNotExist) || (err == nil && !os.SameFile(ours, current)) {
			fail(errDirRemoved)
			return
		}
		if _, changing := dir.PendingBackup(); !dir.IsUnfinished() && !changing && !restoring && dir.Overdue(time.Now()) == "" {
			continue
		}
		unlock, err := dir.TryLock()
		if err != nil {
			continue // The command is still running.
		}
		if dir.IsUnfinished() {
			fail(&abandonedError{"the command that was creating it is gone", unlock})
			return
		}
		if reason := dir.Overdue(time.Now()); reason != "" {
			fail(&abandonedError{reason, unlock})
			return
		}
		if backup, changing := dir.PendingBackup(); changing {
			// Any write from now on would be lost when the backup is put back.
			fail(fmt.Errorf("the command that began the cluster's %s is gone", backup.Change))
		} else if restoring {
			fail(errors.New("the command that began the cluster's restore is gone"))
		}
		unlock()
	}
}
