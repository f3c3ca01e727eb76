//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kwokctl/kwokctl/internal/testutil"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// waitTimeout limits every wait. Only a test that fails waits this long.
const waitTimeout = 90 * time.Second

// sandbox is a directory that holds one test's home, kubeconfig and clusters.
type sandbox string

func (s sandbox) workDir() string    { return filepath.Join(string(s), "kwok") }
func (s sandbox) kubeconfig() string { return filepath.Join(string(s), "kubeconfig") }

// env has nothing of the developer's but PATH and GOCOVERDIR.
func (s sandbox) env() []string {
	added, _ := os.ReadFile(s.environmentFile()) // Most have none.
	return append([]string{
		coverVariable(),
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + filepath.Join(string(s), "home"),
		"KWOK_WORKDIR=" + s.workDir(),
		"KUBECONFIG=" + s.kubeconfig(),
		mutationDetector,
	}, strings.FieldsFunc(string(added), func(r rune) bool { return r == '\n' })...)
}

// coverVariable tells the programs that `make cover` builds where to write their counters. Without it, they print a warning.
func coverVariable() string { return "GOCOVERDIR=" + os.Getenv("GOCOVERDIR") }

func (s sandbox) environmentFile() string { return filepath.Join(string(s), ".environment") }

// setEnvironment adds NAME=VALUE variables to those of every command.
func (s sandbox) setEnvironment(variables []string) error {
	return os.WriteFile(s.environmentFile(), []byte(strings.Join(variables, "\n")), 0o600)
}

func (s sandbox) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "kwokctl", args...)
	command.Dir, command.Env = string(s), s.env()
	return command
}

// run returns the stdout of kwokctl. An error holds its stderr.
func (s sandbox) run(args ...string) (string, error) {
	if err := s.detectorFinding(); err != nil {
		// The cluster must still be deleted.
		return "", errors.Join(err, s.command(context.Background(), "delete", "cluster", "--all", "--force", "--kubeconfig=").Run())
	}
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	var stderr strings.Builder
	command := s.command(ctx, args...)
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("kwokctl %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(stdout), nil
}

// pid is that of the process in which a component of the default cluster runs.
func (s sandbox) pid(component string) (int, error) {
	output, err := s.run("get", "components", "-o", "json")
	if err != nil {
		return 0, err
	}
	var components []struct {
		Name string
		PID  int
	}
	if err := json.Unmarshal([]byte(output), &components); err != nil {
		return 0, err
	}
	for _, c := range components {
		if c.Name == component && c.PID > 0 {
			return c.PID, nil
		}
	}
	return 0, fmt.Errorf("%s has no process:\n%s", component, output)
}

// processes gives the command lines of the sandbox's daemons and their
// children, all of which name a cluster's directory.
func (s sandbox) processes() (string, error) {
	all, err := exec.Command("ps", "-A", "-ww", "-o", "args=").Output()
	var ours strings.Builder
	for line := range strings.Lines(string(all)) {
		if strings.Contains(line, filepath.Join(s.workDir(), "clusters")) {
			ours.WriteString(line)
		}
	}
	return ours.String(), err
}

// close deletes every cluster, and fails if a process stays.
func (s sandbox) close() error {
	_, deleteErr := s.run("delete", "cluster", "--all", "--force", "--kubeconfig=")
	left, err := s.processes()
	if left != "" {
		err = fmt.Errorf("processes are left:\n%s", left)
	}
	return errors.Join(deleteErr, err)
}

// poll reports whether done returned true within waitTimeout. It backs off, as each try may start a process.
func poll(done func() bool) bool {
	deadline := time.Now().Add(waitTimeout)
	for pause := 20 * time.Millisecond; !done(); pause = min(2*pause, time.Second) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// cluster is the default cluster of a sandbox, for tests that need Go.
type cluster struct {
	sandbox
	t      *testing.T
	client kubernetes.Interface
}

func newSandbox(t *testing.T) sandbox {
	t.Helper()
	s := sandbox(t.TempDir())
	t.Cleanup(func() {
		if err := s.close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// newCluster creates a cluster with the given flags, which lasts as long as the test.
func newCluster(t *testing.T, flags ...string) cluster {
	t.Helper()
	c := cluster{sandbox: newSandbox(t), t: t}
	c.kwokctl(append([]string{"create", "cluster"}, flags...)...)
	c.client = c.connect()
	return c
}

// connect makes a client. Make another after a stop: a parallel test may take the port meanwhile, which moves the cluster.
func (c cluster) connect() kubernetes.Interface {
	c.t.Helper()
	connection, err := clientcmd.BuildConfigFromFlags("", c.kubeconfig())
	if err != nil {
		c.t.Fatal(err)
	}
	// By their paths, client-go would take these for an earlier cluster's.
	testutil.NoError(c.t, rest.LoadTLSFiles(connection))
	connection.QPS = -1
	client, err := kubernetes.NewForConfig(connection)
	if err != nil {
		c.t.Fatal(err)
	}
	return client
}

// kwokctl runs a command that must succeed.
func (c cluster) kwokctl(args ...string) {
	c.t.Helper()
	if _, err := c.run(args...); err != nil {
		c.t.Fatal(err)
	}
}
