package process

import (
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func detach(t *testing.T, dir, role string) *Detached {
	t.Helper()
	log, err := os.Create(dir + "/log")
	testutil.NoError(t, err)
	d, err := Detach(Self(), []string{"its-name"}, roleEnv(role), dir, log)
	testutil.NoError(t, err)
	testutil.NoError(t, log.Close())
	return d
}

func TestDetach(t *testing.T) {
	reader, writer, err := os.Pipe()
	testutil.NoError(t, err)
	inherited, err := syscall.Dup(int(writer.Fd())) // Open across exec, like one from make.
	testutil.NoError(t, err)
	testutil.NoError(t, writer.Close())

	dir := t.TempDir()
	d := detach(t, dir, "graceful")
	defer func() {
		testutil.NoError(t, syscall.Kill(d.PID, syscall.SIGTERM))
		testutil.NoError(t, <-d.Exited)
	}()
	equal(t, "pid", readyPID(t, dir), d.PID)
	session, err := unix.Getsid(d.PID)
	testutil.NoError(t, err)
	equal(t, "session", session, d.PID)

	testutil.NoError(t, syscall.Close(inherited))
	testutil.NoError(t, reader.SetReadDeadline(time.Now().Add(10*time.Second)))
	_, err = reader.Read(make([]byte, 1))
	equal(t, "end of the caller's pipe", err, io.EOF)
}

func TestDetachReportsAnExit(t *testing.T) {
	dir := t.TempDir()
	testutil.WantError(t, <-detach(t, dir, "crash").Exited, "exit status 3")
	equal(t, "log", read(t, dir+"/log"), "playing crash as its-name\nbad flag\n")
}
