package daemon

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime/debug"
	"sync/atomic"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/daemonapi"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// restartAfterCrash arranges for the cluster to be restarted if this daemon records a crash.
func restartAfterCrash(dir workdir.Dir) error {
	if err := os.RemoveAll(dir.Crash()); err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	err = process.RunAfterExit(dir.Crash(), self, daemonapi.RecoverCommand, string(dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // The cluster image has no shell. There, the command in the foreground restarts the cluster.
	}
	return err
}

// crashRecorder writes a fatal error to the cluster's directory, but only while the
// cluster is ready. The command that starts the daemon reports a failed start.
type crashRecorder struct {
	dir  workdir.Dir
	file atomic.Pointer[os.File]
}

func (r *crashRecorder) start() error {
	file, err := os.OpenFile(r.dir.Crash(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	r.file.Store(file)
	return debug.SetCrashOutput(file, debug.CrashOptions{})
}

func (r *crashRecorder) record(cause string) {
	if file := r.file.Load(); file != nil {
		_, _ = fmt.Fprintln(file, cause)
	}
}

func (r *crashRecorder) stop() {
	if file := r.file.Swap(nil); file != nil {
		_ = errors.Join(debug.SetCrashOutput(nil, debug.CrashOptions{}), file.Close())
	}
	if !r.dir.HasCrash() {
		_ = errors.Join(os.Remove(r.dir.Crash()), os.Remove(r.dir.Handover()))
	}
}
