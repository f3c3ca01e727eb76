package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// commandRepeats is how often a quick command is timed, for a median.
const commandRepeats = 21

func timeGetCommands(ctx context.Context, c *cluster, _ sizes) ([]figure, error) {
	const bare = "--version"
	commands := []string{bare, "get clusters", "get components"}
	samples := map[string][]float64{}
	for range commandRepeats {
		for _, command := range commands {
			took, err := c.timed(ctx, strings.Fields(command)...)
			if err != nil {
				return nil, err
			}
			samples[command] = append(samples[command], float64(took)/float64(time.Millisecond))
		}
	}
	figures := []figure{{"bare start (" + bare + ")", milliseconds, median(samples[bare])}}
	for _, command := range commands[1:] {
		figures = append(figures, figure{command + ", beyond that", milliseconds, median(samples[command]) - median(samples[bare])})
	}
	return figures, nil
}

// need returns errUnsupported if the subject lacks the command.
func (c *cluster) need(ctx context.Context, command string) error {
	help, err := c.kwokctl(ctx, "--help")
	if err == nil && !bytes.Contains(help, []byte("\n  "+command+" ")) {
		return fmt.Errorf("%w: there is no `%s`", errUnsupported, command)
	}
	return err
}

// needFlag returns errUnsupported if the subject lacks the command, or that lacks the flag.
func (c *cluster) needFlag(ctx context.Context, flag string, command ...string) error {
	if err := c.need(ctx, command[0]); err != nil {
		return err
	}
	help, err := c.kwokctl(ctx, append(command, "--help")...)
	if err == nil && !bytes.Contains(help, []byte(flag)) {
		return fmt.Errorf("%w: there is no `%s %s`", errUnsupported, strings.Join(command, " "), flag)
	}
	return err
}

// inspectLoad times the commands that read a loaded cluster, those that the subject has.
func inspectLoad(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	var figures []figure
	for _, command := range []string{"kubectl get nodes", "kubectl get pods --all-namespaces", "wait --namespace " + loadNamespace, "report -o json"} {
		args := strings.Fields(command)
		if err := c.need(ctx, args[0]); errors.Is(err, errUnsupported) {
			continue
		}
		if err := os.RemoveAll(c.kubectlCache()); err != nil {
			return nil, err
		}
		took, err := c.timed(ctx, args...)
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{fmt.Sprintf("%s, with %d pods", command, n.Pods), seconds, took.Seconds()})
	}
	return figures, nil
}

// scalePods times `scale pod` up, until the pods are Ready, and down again.
func scalePods(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	scale := func(replicas int) error {
		_, err := c.kwokctl(ctx, "scale", "pod", "--namespace", loadNamespace, "--replicas", strconv.Itoa(replicas))
		return err
	}
	up, err := timeLoad(ctx, c, n.Pods, "from scale pod", func() error {
		if err := errors.Join(awaitAccount(ctx, c), scale(n.Pods)); err != nil {
			return err
		}
		return awaitPods(ctx, c, n.Pods)
	})
	if err != nil {
		return nil, err
	}
	down, err := timeOne(fmt.Sprintf("scale pod from %d to 0", n.Pods), func() error { return scale(0) })
	return append(up, down...), err
}

// timeRun times a cluster's whole life under `run`, and then envtest's.
func timeRun(ctx context.Context, c *cluster, _ sizes) ([]figure, error) {
	if err := c.needFlag(ctx, "--nodes", "run"); err != nil {
		return nil, err
	}
	took, err := c.timed(ctx, append(append([]string{"run", "--nodes", "3"}, c.subject.createFlags...), "--", "true")...)
	if err != nil {
		return nil, err
	}
	figures := []figure{{"run --nodes 3 -- true", seconds, took.Seconds()}}
	if c.subject.envtest == "" {
		return figures, nil
	}
	envtest := *c
	envtest.subject.binary = c.subject.envtest
	output, err := envtest.kwokctl(ctx)
	if err != nil {
		return figures, err
	}
	var version string
	var envtestSeconds float64
	if _, err := fmt.Sscan(string(output), &version, &envtestSeconds); err != nil {
		return figures, fmt.Errorf("--envtest printed %q, not a version and seconds: build it from test/examples/envtesttime", output)
	}
	return append(figures,
		figure{"envtest's start and stop, " + version, seconds, envtestSeconds},
		figure{"run over envtest", times, took.Seconds() / envtestSeconds},
	), nil
}

// runSideBySide creates all clusters at once, in one work directory and one kubeconfig.
func runSideBySide(ctx context.Context, c *cluster, n sizes) (_ []figure, err error) {
	members := make([]cluster, n.Clusters)
	defer func() {
		for i := range members {
			err = errors.Join(err, members[i].delete(context.WithoutCancel(ctx)))
		}
	}()
	loads := make([]workload, n.Clusters)
	group, groupCtx := errgroup.WithContext(ctx)
	began := time.Now()
	for i := range members {
		members[i] = *c
		members[i].name = fmt.Sprintf("side-%d", i)
		group.Go(func() (err error) {
			loads[i], err = createAndDeploy(groupCtx, &members[i])
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	took := time.Since(began)
	used, err := c.processes.usage()
	if err != nil {
		return nil, err
	}
	for i := range members {
		if err := loads[i].verify(ctx, members[i].client); err != nil {
			return nil, fmt.Errorf("cluster %s: %w", members[i].name, err)
		}
	}
	return []figure{
		{fmt.Sprintf("%d clusters at once, each with a Deployment ready", n.Clusters), seconds, took.Seconds()},
		{"memory (PSS) of those clusters", mebibytes, used.pssMiB},
	}, nil
}
