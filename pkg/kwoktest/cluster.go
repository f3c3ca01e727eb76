// Package kwoktest gives a Go test a Kubernetes cluster of its own, with a real
// control plane and simulated nodes and pods.
//
//	func TestRollout(t *testing.T) {
//		cluster := kwoktest.New(t, kwoktest.WithNodes(3))
//		client := kubernetes.NewForConfigOrDie(cluster.Config)
//		...
//	}
//
// It runs the kwokctl program, which $KWOKCTL_BINARY names or PATH has, so a
// test compiles no API server. A cluster ends with the process that started
// it, even if that is killed.
package kwoktest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// Cluster is a running cluster. Its methods are safe for concurrent use.
type Cluster struct {
	// Config is the administrator's, with no client-side rate limit.
	Config *rest.Config
	// Kubeconfig is the path of a file with the same credentials, for other programs.
	Kubeconfig string
	// Name is the cluster's name for kwokctl's --name.
	Name string

	program  program
	holder   *holder
	webhooks map[string]Webhook
	ports    []io.Closer

	stopOnce sync.Once
	stopErr  error
}

// New starts a cluster, or fails the test. The cluster is removed when the test
// and its subtests end. If they failed, what is stuck in it is logged first.
func New(t testing.TB, options ...Option) *Cluster {
	t.Helper()
	c, err := Start(context.Background(), options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		t.Helper()
		if err := c.finish(t.Failed(), t.Log); err != nil {
			t.Error(err)
		}
	})
	return c
}

// Start starts a cluster that lasts until [Cluster.Stop], the end of
// [Cluster.Run] or the end of this process. The context bounds only the start.
func Start(ctx context.Context, options ...Option) (*Cluster, error) {
	c, err := start(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("kwoktest: %w", err)
	}
	return c, nil
}

func start(ctx context.Context, options []Option) (*Cluster, error) {
	s, err := newSettings(options)
	if err != nil {
		return nil, err
	}
	p, err := findProgram()
	if err != nil {
		return nil, err
	}
	h, err := hold(ctx, p, s.runFlags())
	if err != nil {
		return nil, err
	}
	c := &Cluster{Name: h.name, Kubeconfig: h.kubeconfig, program: p, holder: h, webhooks: map[string]Webhook{}}
	if err := c.prepare(ctx, s); err != nil {
		return nil, errors.Join(err, c.Stop())
	}
	return c, nil
}

func (c *Cluster) prepare(ctx context.Context, s settings) error {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	if err != nil {
		return fmt.Errorf("read the cluster's kubeconfig: %w", err)
	}
	config.QPS = -1
	c.Config = config
	for _, service := range s.webhooks {
		if err := c.forward(ctx, service); err != nil {
			return fmt.Errorf("set up the webhooks of Service %s: %w", service, err)
		}
	}
	return nil
}

// Run is for TestMain: it runs the tests, removes the cluster and returns the
// exit code. If a test failed, what is stuck in the cluster is printed first.
func (c *Cluster) Run(m *testing.M) int {
	code := m.Run()
	if err := c.finish(code != 0, func(args ...any) { fmt.Println(args...) }); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return max(code, 1)
	}
	return code
}

// Stop removes the cluster, and returns once it is gone. It may be repeated.
func (c *Cluster) Stop() error {
	return c.finish(false, nil)
}

// finish calls log only if the tests failed.
func (c *Cluster) finish(failed bool, log func(args ...any)) error {
	c.stopOnce.Do(func() {
		remarks, err := c.holder.release(failed)
		if err != nil {
			c.stopErr = fmt.Errorf("kwoktest: remove cluster %s: %w", c.Name, err)
		} else if failed {
			log("kwoktest: after the failure, kwokctl says:\n" + remarks)
		}
		for _, port := range c.ports {
			_ = port.Close()
		}
	})
	return c.stopErr
}

// Kwokctl runs a kwokctl command on this cluster, such as "wait", "fault" or
// "kubectl", and returns its standard output. An error holds all its output.
func (c *Cluster) Kwokctl(ctx context.Context, args ...string) (string, error) {
	var stdout, stderr strings.Builder
	command := c.program.command(ctx, append([]string{"--name", c.Name}, args...)...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return stdout.String(), commandError(args, err, stdout.String()+stderr.String())
	}
	return stdout.String(), nil
}
