package sandbox

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

func TestDirIsEmptiedAtStartAndClose(t *testing.T) {
	dir := files(t, map[string]string{"old/file": ""})
	check(t, os.Chmod(filepath.Join(dir, "old"), 0o500))
	t.Cleanup(func() { _ = os.Chmod(filepath.Join(dir, "old"), 0o700) })
	s := newSupervisorIn(t, dir)
	wantEntries(t, dir, "")
	pod := newPod(t, s, "10.0.0.1")
	c := run(t, pod, ContainerSpec{})
	check(t, s.Close())
	wantEntries(t, dir, "")
	if code := c.Exit().Code; code != 137 {
		t.Errorf("got code %d", code)
	}
	check(t, errors.Join(pod.Close(), c.Signal(unix.SIGTERM)))
	_, err := s.NewPod(PodSpec{})
	wantError(t, err, "has ended")
}

func TestStartFails(t *testing.T) {
	needSandboxes(t)
	_, err := Start(t.Context(), Options{Dir: filepath.Join(files(t, map[string]string{"file": ""}), "file")})
	wantError(t, err, "not a directory")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err = Start(ctx, Options{Dir: t.TempDir()})
	wantError(t, err, "canceled")
}

func TestKilledSupervisor(t *testing.T) {
	needSandboxes(t)
	dir := t.TempDir()
	s := must(Start(t.Context(), Options{Dir: dir}))(t)
	c := run(t, newPod(t, s), ContainerSpec{}, "spawn")
	check(t, s.process.Process.Kill())
	must(io.ReadAll(c.output))(t)
	if code := c.Exit().Code; code != 137 {
		t.Errorf("got code %d", code)
	}
	wantError(t, s.Close(), "killed")
	newSupervisorIn(t, dir)
	wantEntries(t, dir, "")
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	needSandboxes(t)
	dir := t.TempDir()
	output, stdout, err := os.Pipe()
	check(t, err)
	defer closeAll(output)
	daemon := &exec.Cmd{Path: must(os.Executable())(t), Args: []string{tool, "daemon", dir}, Stdout: stdout}
	check(t, daemon.Start())
	closeAll(stdout)
	line, _ := bufio.NewReader(output).ReadString('\n')
	mounts := string(must(os.ReadFile("/proc/self/mountinfo"))(t))
	check(t, daemon.Process.Kill())
	_ = daemon.Wait()
	if line != "ready\n" || strings.Contains(mounts, dir) {
		t.Errorf("the container printed %q, and the host has these mounts:\n%s", line, mounts)
	}
	// The supervisor and the container's two processes hold the pipe.
	must(io.ReadAll(output))(t)
	wantEntries(t, dir, "")
}

func TestManyPodsLeaveNothing(t *testing.T) {
	dir := t.TempDir()
	s := newSupervisorIn(t, dir)
	proc := fmt.Sprintf("/proc/%d/", s.process.Process.Pid)
	count := func(dir string) int { return len(must(os.ReadDir(dir))(t)) }
	own, supervisors := count("/proc/self/fd"), count(proc+"fd")

	const pods = 100
	var group errgroup.Group
	group.SetLimit(10)
	for i := range pods {
		group.Go(func() error { return usePod(t.Context(), s, i) })
	}
	check(t, group.Wait())
	wantEntries(t, dir, "")
	eventually(t, "the number of descriptors", func() bool { return count("/proc/self/fd") <= own && count(proc+"fd") <= supervisors })
	if threads := count(proc + "task"); threads >= pods+runtime.NumCPU() {
		t.Errorf("the supervisor has %d threads", threads)
	}
}

func usePod(ctx context.Context, s *Supervisor, i int) (err error) {
	address := netip.AddrFrom4([4]byte{10, 0, 0, byte(i + 1)})
	pod, err := s.NewPod(PodSpec{Addresses: []netip.Addr{address}, ShareProcesses: i%2 == 0})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, pod.Close()) }()
	if _, err := pod.Run(ContainerSpec{Command: Command{Args: []string{"/missing"}, Terminal: true}}); err == nil {
		return errors.New("a missing program started")
	}
	container, err := pod.Run(withTool(ContainerSpec{User: uint32(i % 3)}, "wait"))
	if err != nil {
		return err
	}
	process, err := container.Exec(Command{Args: []string{tool, "exit", "3"}})
	if err != nil {
		return err
	}
	if code := process.Exit().Code; code != 3 {
		return fmt.Errorf("an exec ended with code %d", code)
	}
	if _, err := pod.Dial(ctx, netip.AddrPortFrom(address, 80)); !errors.Is(err, unix.ECONNREFUSED) {
		return errors.Join(errors.New("a closed port was not refused"), err)
	}
	return nil
}

func TestRemedy(t *testing.T) {
	for _, test := range []struct {
		err                 error
		file, content, want string
	}{
		{unix.EPERM, "proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n", "apparmor_restrict_unprivileged_userns=0"},
		{unix.EPERM, "proc/sys/kernel/apparmor_restrict_unprivileged_userns", "0\n", "outside any chroot"},
		{unix.EPERM, "proc/sys/kernel/unprivileged_userns_clone", "0\n", "unprivileged_userns_clone=1"},
		{unix.EPERM, ".dockerenv", "", "make that container privileged"},
		{unix.ENOSPC, "proc/sys/user/max_user_namespaces", "0\n", "user.max_user_namespaces=15000"},
		{unix.ENOSPC, "proc/sys/user/max_user_namespaces", "10\n", "too many namespaces"},
		{unix.ENOSYS, ".dockerenv", "", "Linux 5.12"},
	} {
		if got := remedy(test.err, fstest.MapFS{test.file: {Data: []byte(test.content)}}); !strings.Contains(got, test.want) {
			t.Errorf("%v with %s = %q: got %q, want %q", test.err, test.file, test.content, got, test.want)
		}
	}
}
