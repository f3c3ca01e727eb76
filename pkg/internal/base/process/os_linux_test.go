package process

import (
	"os"
	"strconv"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestChildDiesWithItsSupervisor(t *testing.T) {
	dir := t.TempDir()
	supervisor := run(t, dir, "supervisor")
	child := readyPID(t, dir+"/inner")
	testutil.NoError(t, syscall.Kill(supervisor, syscall.SIGKILL))
	testutil.Eventually(t, "the child has ended", func() bool { return hasEnded(child) })
	testutil.NoError(t, Reap(dir+"/inner/pid"))
	equal(t, "pid file left", exists(dir+"/inner/pid"), false)
}

func TestSupervisedChildHoldsItsPIDFile(t *testing.T) {
	spec := specIn(t.TempDir(), "graceful")
	s := start(t, spec)
	file, err := os.Open(spec.PIDFile)
	testutil.NoError(t, err)
	defer func() { testutil.NoError(t, file.Close()) }()
	equal[error](t, "lock", syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB), syscall.EWOULDBLOCK)
	equal(t, "open in the child", groupHasOpen(s.State().PID, file), true)
}

func TestReapSparesAPIDThatIsNotTheHolder(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	unrelated := run(t, dir, "graceful")
	file, err := createPIDFile(dir + "/pid")
	testutil.NoError(t, err)
	defer func() { testutil.NoError(t, file.Close()) }()
	_, err = file.WriteString(strconv.Itoa(unrelated))
	testutil.NoError(t, err)
	testutil.WantError(t, Reap(dir+"/pid"), "does not name")
	equal(t, "unrelated ended", hasEnded(unrelated), false)
}

func TestTerminateRefusesAnUnseenHolder(t *testing.T) {
	// The kernel gives no pid for this kind of lock, as for one in another container.
	file, err := os.OpenFile(t.TempDir()+"/lock", os.O_WRONLY|os.O_CREATE, 0o600)
	testutil.NoError(t, err)
	defer func() { testutil.NoError(t, file.Close()) }()
	testutil.NoError(t, unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}))
	wantHolder(t, file.Name(), 0, true)
	testutil.WantError(t, Terminate(t.Context(), file.Name(), 0), "cannot be seen")
}
