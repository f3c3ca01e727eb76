package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const (
	workdirVar    = "KWOK_WORKDIR"
	kubeconfigVar = "KUBECONFIG"

	deleteTimeout = 2 * time.Minute
	// exitGrace is how long a process that was asked to end may take.
	exitGrace = 10 * time.Second
)

// A cluster is one subject's cluster in a temporary directory of its own.
type cluster struct {
	subject   subject
	dir       string
	name      string // empty for the default cluster
	processes processes
	log       func(string) // takes a long scenario's progress
	// These are set by create.
	config *rest.Config
	client kubernetes.Interface
}

func newCluster(sub subject) (*cluster, error) {
	dir, err := os.MkdirTemp("", "kwokctl-bench-")
	if err != nil {
		return nil, err
	}
	return &cluster{subject: sub, dir: dir, processes: processes{marker: "BENCH_CLUSTER=" + dir}}, nil
}

// create runs `create cluster` and connects to the result.
func (c *cluster) create(ctx context.Context) error {
	if _, err := c.kwokctl(ctx, append([]string{"create", "cluster"}, c.subject.createFlags...)...); err != nil {
		return err
	}
	return c.connect(ctx)
}

func (c *cluster) connect(ctx context.Context) error {
	kubeconfig, err := c.kwokctl(ctx, "get", "kubeconfig")
	if err != nil {
		return err
	}
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return fmt.Errorf("read the output of `get kubeconfig`: %w", err)
	}
	config.QPS = -1 // no client-side limit
	config.ContentType = runtime.ContentTypeProtobuf
	c.config = config
	c.client, err = kubernetes.NewForConfig(config)
	return err
}

// remove deletes the cluster, in whatever state it is, and leaves nothing.
func (c *cluster) remove(ctx context.Context) error {
	return errors.Join(c.delete(ctx), c.processes.ensureGone(ctx, exitGrace), os.RemoveAll(c.dir))
}

func (c *cluster) delete(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, deleteTimeout)
	defer cancel()
	_, err := c.kwokctl(ctx, "delete", "cluster")
	return err
}

// environ drops the caller's KWOK_ settings, which would change what is measured.
func (c *cluster) environ(inherited []string) []string {
	clean := slices.DeleteFunc(slices.Clone(inherited), func(pair string) bool { return strings.HasPrefix(pair, "KWOK_") })
	return slices.Concat(clean, c.subject.env, []string{
		workdirVar + "=" + filepath.Join(c.dir, "work"),
		kubeconfigVar + "=" + filepath.Join(c.dir, "kubeconfig"),
		"KUBECACHEDIR=" + c.kubectlCache(),
		c.processes.marker,
	})
}

func (c *cluster) kubectlCache() string { return filepath.Join(c.dir, "kubectl-cache") }

// kwokctl runs the subject's binary and returns its standard output.
func (c *cluster) kwokctl(ctx context.Context, args ...string) ([]byte, error) {
	output, _, err := c.execute(ctx, args...)
	return output, err
}

// timed runs the subject's binary and returns how long that took.
func (c *cluster) timed(ctx context.Context, args ...string) (time.Duration, error) {
	began := time.Now()
	_, err := c.kwokctl(ctx, args...)
	return time.Since(began), err
}

// execute is kwokctl, and also returns the process as it ended.
func (c *cluster) execute(ctx context.Context, args ...string) ([]byte, *os.ProcessState, error) {
	// Files, because a pipe stays open for as long as any daemon that inherits it.
	stdout, err := os.CreateTemp(c.dir, "stdout-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = stdout.Close() }()
	stderr, err := os.CreateTemp(c.dir, "stderr-")
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = stderr.Close() }()

	if c.name != "" {
		args = append([]string{"--name", c.name}, args...)
	}
	cmd := exec.CommandContext(ctx, c.subject.binary, args...)
	cmd.Env = c.environ(os.Environ())
	cmd.Stdout, cmd.Stderr = stdout, stderr
	// A group of its own keeps the terminal's Ctrl-C away from `delete cluster`.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	cmd.WaitDelay = exitGrace
	if err := cmd.Run(); err != nil {
		said, readErr := os.ReadFile(stderr.Name())
		return nil, nil, errors.Join(context.Cause(ctx), fmt.Errorf("%s: %w\n%s", cmd, err, said), readErr)
	}
	output, err := os.ReadFile(stdout.Name())
	return output, cmd.ProcessState, err
}
