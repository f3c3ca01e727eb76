//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// allScriptsVariable, if set, runs every script over podman and not only a few.
const allScriptsVariable = "KWOKCTL_TEST_ALL_OVER_PODMAN"

// TestScriptsOverPodman runs scripts with KWOK_RUNTIME=podman, where the condition [container] holds.
// They run one at a time, as each calls its container kwok-kwok, and have a store that is not the developer's.
func TestScriptsOverPodman(t *testing.T) {
	t.Parallel()
	needPodman(t)
	environment := newPodmanStore(t)
	holder := newSandbox(t)
	if err := holder.setEnvironment(environment); err != nil {
		t.Fatal(err)
	}
	// A stopped cluster keeps the image tagged, so that each script need not build it again.
	for _, args := range [][]string{{"create", "cluster", "--components", "etcd,kube-apiserver"}, {"stop", "cluster"}} {
		if _, err := holder.run(args...); err != nil {
			t.Fatal(err)
		}
	}
	before := holder.podmanContents(t)

	params := scriptParams(t)
	if os.Getenv(allScriptsVariable) == "" {
		params.Files = nil
		for _, name := range []string{"container", "container_inside", "main", "streams"} {
			params.Files = append(params.Files, filepath.Join("testdata", name+".txtar"))
		}
	}
	params.Condition = func(name string) (bool, error) {
		if name == "container" {
			return true, nil
		}
		return condition(name)
	}
	setUp := params.Setup
	params.Setup = func(env *testscript.Env) error {
		// This runs after the script's clusters have been deleted.
		env.Defer(func() {
			if after := holder.podmanContents(t); after != before {
				t.Errorf("%s: podman had\n%s\nand is left with\n%s", filepath.Base(env.WorkDir), before, after)
				before = after
			}
		})
		if err := sandbox(env.WorkDir).setEnvironment(environment); err != nil {
			return err
		}
		return setUp(env)
	}
	testscript.RunT(sequentialT{t}, params)

	if _, err := holder.run("delete", "cluster"); err != nil {
		t.Fatal(err)
	}
	if left := holder.podmanContents(t); left != "" {
		t.Errorf("the last cluster is deleted, and podman still has\n%s", left)
	}
}

// newPodmanStore returns the variables that select the runtime, and give podman an empty store.
func newPodmanStore(t *testing.T) []string {
	t.Helper()
	// podman refuses a path as long as that of t.TempDir.
	dir, err := os.MkdirTemp("", "podman-")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	conf := filepath.Join(dir, "storage.conf")
	text := fmt.Sprintf("[storage]\ndriver = 'overlay'\ngraphroot = '%s/graph'\nrunroot = '%[1]s/run'\n[storage.options.overlay]\nskip_mount_home = 'true'\n", dir)
	if err := os.WriteFile(conf, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	environment := []string{"KWOK_RUNTIME=podman", "CONTAINERS_CONF=" + os.Getenv(containersConfVariable), "CONTAINERS_STORAGE_CONF=" + conf}
	for _, name := range []string{"XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"} { // Rootless podman needs them.
		if value := os.Getenv(name); value != "" {
			environment = append(environment, name+"="+value)
		}
	}
	return environment
}

// podmanContents lists the containers and images in the store.
func (s sandbox) podmanContents(t *testing.T) string {
	t.Helper()
	var contents []byte
	for _, args := range [][]string{{"ps", "--all", "--format={{.Names}}"}, {"images", "--all", "--format={{.Repository}}:{{.Tag}}"}} {
		command := exec.Command("podman", args...)
		command.Env = s.env()
		output, err := command.Output()
		if err != nil {
			t.Errorf("podman %s: %v", args[0], err)
		}
		contents = append(contents, output...)
	}
	return string(contents)
}

// sequentialT is a testscript.T whose scripts do not run in parallel.
type sequentialT struct{ *testing.T }

func (sequentialT) Parallel() {}

func (sequentialT) Verbose() bool { return testing.Verbose() }

func (t sequentialT) Run(name string, test func(testscript.T)) {
	t.T.Run(name, func(t *testing.T) { test(sequentialT{t}) })
}

var (
	containedDaemon = regexp.MustCompile(`(?m)^/usr/local/bin/kwokctl daemon `)
	hostProcess     = regexp.MustCompile(`^(kwokctl daemon|podman run) `)
)

// processes lists only the daemon of a running container, so that scripts see the same count in every runtime.
func (s *script) processes() (string, error) {
	all, err := s.sandbox.processes()
	if !containedDaemon.MatchString(all) {
		return all, err
	}
	return strings.Join(slices.DeleteFunc(slices.Collect(strings.Lines(all)), hostProcess.MatchString), ""), err
}

// killHostDaemon kills the process that holds the default cluster's lock on the host.
func (s *script) killHostDaemon([]string) {
	file, err := os.Open(filepath.Join(s.ts.Getenv("CLUSTER"), "daemon.lock"))
	s.ts.Check(err)
	defer func() { _ = file.Close() }()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	s.ts.Check(syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock))
	if lock.Type == syscall.F_UNLCK || lock.Pid <= 1 {
		s.ts.Fatalf("the cluster has no host daemon")
	}
	s.ts.Check(syscall.Kill(int(lock.Pid), syscall.SIGKILL))
}

// network makes a podman network that lasts as long as the script.
func (s *script) network(args []string) {
	name := "kwokctl-test-" + strings.ToLower(rand.Text()[:8])
	s.ts.Check(s.ts.Exec("podman", "network", "create", name))
	s.ts.Setenv(args[0], name)
	s.ts.Defer(func() {
		// The script's cluster may still be on it.
		_, _ = s.run("stop", "cluster")
		if err := s.ts.Exec("podman", "network", "rm", name); err != nil {
			s.ts.Logf("remove network %s: %v", name, err)
		}
	})
}
