//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"golang.org/x/sys/unix"
)

func TestDaemonIsDetached(t *testing.T) {
	t.Parallel()
	s := newSandbox(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	// The scheduler is a child, so that it is checked too. make and bats pass extra descriptors like this one.
	create := s.command(t.Context(), "create", "cluster", "--extra-args", "kube-scheduler=v=1")
	create.Stdout, create.Stderr, create.ExtraFiles = writer, writer, []*os.File{writer}
	createErr := create.Run()
	_ = writer.Close()
	_ = reader.SetReadDeadline(time.Now().Add(waitTimeout))
	output, err := io.ReadAll(reader)
	if createErr != nil || err != nil {
		t.Fatalf("create gave %v, and reading its pipe to the end gave %v:\n%s", createErr, err, output)
	}

	dir := testutil.Must(filepath.EvalSymlinks(filepath.Join(s.workDir(), "clusters", "kwok")))(t)
	daemon := testutil.Must(s.pid("kube-apiserver"))(t)
	// The daemon's four are etcd's two, the API server's and its own.
	for pid, wantListeners := range map[int]int{daemon: 4, testutil.Must(s.pid("kube-scheduler"))(t): 1} {
		if cwd := testutil.Must(os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid)))(t); cwd != dir {
			t.Errorf("process %d works in %s, want %s", pid, cwd, dir)
		}
		if stdin := testutil.Must(os.Readlink(fmt.Sprintf("/proc/%d/fd/0", pid)))(t); stdin != os.DevNull {
			t.Errorf("process %d reads %s", pid, stdin)
		}
		if session := testutil.Must(unix.Getsid(pid))(t); session != daemon {
			t.Errorf("process %d is in session %d, want the daemon's own, %d", pid, session, daemon)
		}
		const loopback = "0100007F:"
		addresses := listeners(t, pid)
		if len(addresses) != wantListeners || slices.ContainsFunc(addresses, func(a string) bool { return !strings.HasPrefix(a, loopback) }) {
			t.Errorf("process %d listens on %v, want %d ports of %s", pid, addresses, wantListeners, loopback)
		}
	}

	if err := os.Rename(dir, filepath.Join(string(s), "moved")); err != nil {
		t.Fatal(err)
	}
	if !poll(func() bool { return testutil.Must(s.processes())(t) == "" }) {
		_ = unix.Kill(daemon, unix.SIGKILL)
		t.Fatal("the daemon outlived its directory")
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the daemon brought its directory back")
	}
}

// listeners returns the TCP addresses on which a process listens, in the kernel's hexadecimal.
func listeners(t *testing.T, pid int) []string {
	t.Helper()
	open := map[string]bool{}
	for _, descriptor := range testutil.Must(filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid)))(t) {
		target, _ := os.Readlink(descriptor) // It may have been closed since.
		open[target] = true
	}
	var addresses []string
	for _, table := range testutil.Must(filepath.Glob(fmt.Sprintf("/proc/%d/net/tcp*", pid)))(t) {
		for line := range strings.Lines(string(testutil.Must(os.ReadFile(table))(t))) {
			const address, state, inode, listening = 1, 3, 9, "0A"
			if row := strings.Fields(line); row[state] == listening && open["socket:["+row[inode]+"]"] {
				addresses = append(addresses, row[address])
			}
		}
	}
	// The table is not a snapshot, and may repeat a row.
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
