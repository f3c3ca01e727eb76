//go:build e2e

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// soakVariable, which `make soak` sets, makes the TestSoak tests run all their iterations.
	soakVariable = "KWOKCTL_TEST_SOAK"
	// seedVariable changes when they send their signals.
	seedVariable = "KWOKCTL_TEST_SEED"
)

func soaking() bool { return os.Getenv(soakVariable) != "" }

func quickOrFull[Size int | time.Duration](quick, full Size) Size {
	if soaking() {
		return full
	}
	return quick
}

func seeded(t *testing.T) *rand.Rand {
	t.Helper()
	var seed uint64
	if text := os.Getenv(seedVariable); text != "" {
		seed = testutil.Must(strconv.ParseUint(text, 10, 64))(t)
	}
	return rand.New(rand.NewPCG(seed, 0))
}

func (s sandbox) clusterDir(name string) string { return filepath.Join(s.workDir(), "clusters", name) }

// daemonPID asks the kernel and not kwokctl, which would take too long and may have to wait. It is 0 with no daemon.
func (s sandbox) daemonPID() int {
	file, err := os.Open(filepath.Join(s.clusterDir("kwok"), "daemon.lock"))
	if err != nil {
		return 0
	}
	defer func() { _ = file.Close() }()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	if unix.FcntlFlock(file.Fd(), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return 0
	}
	return int(lock.Pid)
}

// backgroundCommand is a kwokctl that runs while the test goes on.
type backgroundCommand struct {
	*exec.Cmd
	output bytes.Buffer
	done   chan struct{}
}

func (c cluster) begin(args ...string) *backgroundCommand {
	c.t.Helper()
	b := &backgroundCommand{Cmd: c.command(c.t.Context(), args...), done: make(chan struct{})}
	b.Stdout, b.Stderr = &b.output, &b.output
	testutil.NoError(c.t, b.Start())
	go func() {
		defer close(b.done)
		_ = b.Wait() // ProcessState has the result.
	}()
	return b
}

func (b *backgroundCommand) String() string {
	return fmt.Sprintf("%v: %v\n%s", b.Args, b.ProcessState, &b.output)
}

// end waits for the command, which may fail, but neither hang nor panic.
func (b *backgroundCommand) end(t *testing.T) (succeeded bool) {
	t.Helper()
	select {
	case <-b.done:
	case <-time.After(2 * waitTimeout):
		t.Fatalf("%v hangs", b.Args)
	}
	if b.ProcessState.ExitCode() > 1 {
		t.Fatal(b)
	}
	return b.ProcessState.Success()
}

// mustWork has a new pod scheduled and started.
func (c cluster) mustWork() {
	c.t.Helper()
	pods := c.client.CoreV1().Pods(metav1.NamespaceDefault)
	pod := testutil.Must(pods.Create(c.t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "proof-"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "example.test/app"}}},
	}, metav1.CreateOptions{}))(c.t)
	if !poll(func() bool {
		pod = testutil.Must(pods.Get(c.t.Context(), pod.Name, metav1.GetOptions{}))(c.t)
		return podReady(pod)
	}) {
		c.t.Fatalf("a new pod does not run: %v", pod.Status)
	}
}

// mustLeaveNothing deletes the default cluster, and looks for what is left of it.
func (c cluster) mustLeaveNothing() {
	c.t.Helper()
	c.kwokctl("delete", "cluster")
	// A daemon whose starter was killed just then finds its directory gone.
	if !poll(func() bool { return testutil.Must(c.processes())(c.t) == "" }) {
		c.t.Fatalf("processes are left:\n%s", testutil.Must(c.processes())(c.t))
	}
	if left, _ := filepath.Glob(c.clusterDir("*")); len(left) > 0 {
		c.t.Fatalf("files are left: %v", left)
	}
	if left, _ := filepath.Glob(filepath.Join(string(c.sandbox), "*kubeconfig?*")); len(left) > 0 {
		c.t.Fatalf("files are left: %v", left)
	}
	file, err := os.ReadFile(c.kubeconfig())
	if err != nil && !errors.Is(err, fs.ErrNotExist) || bytes.Contains(file, []byte("kwok")) {
		c.t.Fatalf("the kubeconfig gave %v and holds:\n%s", err, file)
	}
}

func mustBeFree(t *testing.T, address string) {
	t.Helper()
	testutil.NoError(t, testutil.Must(net.Listen("tcp", address))(t).Close())
}
