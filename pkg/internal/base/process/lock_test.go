package process

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func wantHolder(t *testing.T, lock string, wantPID int, wantHeld bool) {
	t.Helper()
	pid, held, err := Holder(lock)
	testutil.NoError(t, err)
	equal(t, "holder", pid, wantPID)
	equal(t, "held", held, wantHeld)
}

func TestTerminate(t *testing.T) {
	for name, tc := range map[string]struct {
		role               string
		grace              time.Duration
		suspend, cleanedUp bool
	}{
		"graceful":        {role: "holder", grace: time.Minute, cleanedUp: true},
		"suspended":       {role: "holder", grace: time.Minute, suspend: true, cleanedUp: true},
		"ignores-sigterm": {role: "ignores-sigterm holder", grace: 50 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			lock := dir + "/lock"
			wantHolder(t, lock, 0, false)
			pid := run(t, dir, tc.role)
			wantHolder(t, lock, pid, true)
			_, err := Hold(lock)
			equal(t, "ErrHeld", errors.Is(err, ErrHeld), true)
			if tc.suspend {
				testutil.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
			}

			testutil.NoError(t, Terminate(t.Context(), lock, tc.grace))
			listener, err := net.Listen("tcp", read(t, dir+"/address"))
			testutil.NoError(t, err)
			testutil.NoError(t, listener.Close())
			wantHolder(t, lock, 0, false)
			equal(t, "said cleanedUp", exists(dir+"/cleanedUp"), tc.cleanedUp)
			testutil.NoError(t, Terminate(t.Context(), lock, tc.grace))
		})
	}
}

func TestHolderKeepsItsOwnLock(t *testing.T) {
	dir := t.TempDir()
	lock := dir + "/lock"
	release, err := Hold(lock)
	testutil.NoError(t, err)
	wantHolder(t, lock, os.Getpid(), true)
	_, err = Hold(lock)
	equal(t, "ErrHeld", errors.Is(err, ErrHeld), true)
	testutil.WantError(t, Terminate(t.Context(), lock, 0), "this very process")

	rival := exec.CommandContext(t.Context(), Self())
	rival.Dir, rival.Env = dir, roleEnv("holder")
	output, _ := rival.CombinedOutput()
	testutil.WantError(t, errors.New(string(output)), ErrHeld.Error())

	release()
	release()
	pid := run(t, dir, "holder")
	wantHolder(t, lock, pid, true)
}
