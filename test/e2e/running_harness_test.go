//go:build e2e

package e2e

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// busyboxVariable names the program that .ci/busybox installs. Without it, PATH is searched.
const busyboxVariable = "KWOKCTL_TEST_BUSYBOX"

// TestScriptsWithRunningPods runs testdata/running_*.txtar, never as root. Besides what TestScripts
// offers, $BUSYBOX_ROOT is a root file system for --run-image, which all scripts share.
func TestScriptsWithRunningPods(t *testing.T) {
	t.Parallel()
	params := scriptParams(t)
	params.Files = slices.DeleteFunc(allScripts(t), func(path string) bool { return !runsPods(path) })
	if len(params.Files) == 0 {
		t.Skip("no script runs pods")
	}
	root := busyboxRoot(t)
	if mustChangeUser() {
		for _, path := range params.Files {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
				t.Parallel()
				rerunAsOrdinaryUser(t)
			})
		}
		return
	}
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("BUSYBOX_ROOT", root)
		return setUp(env)
	}
	testscript.Run(t, params)
}

func allScripts(t *testing.T) []string {
	return testutil.Must(filepath.Glob(filepath.Join("testdata", "*.txtar")))(t)
}

func runsPods(script string) bool { return strings.HasPrefix(filepath.Base(script), "running_") }

// busyboxRoot returns a directory with a static busybox and its applets in /bin, an empty /tmp and /etc/passwd.
// No test may change it. Where pods cannot run it skips the test, or under CI on Linux fails it.
func busyboxRoot(t *testing.T) string {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("pods run on Linux only")
	}
	root, err := sharedBusyboxRoot()
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
	return root
}

var sharedBusyboxRoot = sync.OnceValues(func() (string, error) {
	program, err := findStaticBusybox()
	if err != nil {
		return "", fmt.Errorf("this test needs a static busybox (%w): export %s=$(.ci/busybox)", err, busyboxVariable)
	}
	root := filepath.Join(scratchDir, "busybox-root")
	if err := writeBusyboxRoot(root, program); err != nil {
		return "", err
	}
	probe := exec.Command(filepath.Join(root, "bin", "unshare"), "-Urmn", filepath.Join(root, "bin", "true"))
	if output, err := probe.CombinedOutput(); err != nil {
		return "", fmt.Errorf("this test needs user namespaces, which are closed here: %w\n%s", err, output)
	}
	return root, nil
})

func findStaticBusybox() (string, error) {
	path, err := exec.LookPath(cmp.Or(os.Getenv(busyboxVariable), "busybox"))
	if err != nil {
		return "", err
	}
	file, err := elf.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	if slices.ContainsFunc(file.Progs, func(segment *elf.Prog) bool { return segment.Type == elf.PT_INTERP }) {
		return "", fmt.Errorf("%s is dynamically linked", path)
	}
	return path, nil
}

func writeBusyboxRoot(root, program string) error {
	applets, err := exec.Command(program, "--list").Output()
	if err != nil {
		return fmt.Errorf("%s --list: %w", program, err)
	}
	for _, dir := range []string{"bin", "etc", "tmp"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(root, dir), 0o755))
	}
	for applet := range strings.FieldsSeq(string(applets)) {
		if applet != "busybox" {
			err = errors.Join(err, os.Symlink("busybox", filepath.Join(root, "bin", applet)))
		}
	}
	return errors.Join(err,
		copyProgram(program, filepath.Join(root, "bin", "busybox")),
		os.Chmod(filepath.Join(root, "tmp"), os.ModeSticky|0o777),
		os.WriteFile(filepath.Join(root, "etc", "passwd"), []byte("root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/home:/bin/false\n"), 0o644),
		os.WriteFile(filepath.Join(root, "etc", "group"), []byte("root:x:0:\nnogroup:x:65534:\n"), 0o644),
	)
}

// killSupervisor kills the sandbox supervisor among the children of the default cluster's daemon.
func (s *script) killSupervisor([]string) {
	daemon, err := s.pid("etcd")
	s.ts.Check(err)
	all, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,args=").Output()
	s.ts.Check(err)
	for line := range strings.Lines(string(all)) {
		var pid, parent int
		var name string
		if _, err := fmt.Sscan(line, &pid, &parent, &name); err == nil && parent == daemon && name == "kwokctl-sandbox" {
			s.ts.Check(syscall.Kill(pid, syscall.SIGKILL))
			return
		}
	}
	s.ts.Fatalf("the daemon has no supervisor")
}
