package main

import (
	"context"
	"fmt"
	"time"
)

const (
	// parts is how many stretches a series of memory readings is cut into.
	parts = 5
	// idleReadings gives each stretch enough readings to even out the garbage collector's cycle.
	idleReadings = 20 * parts
	// podsPerDeployment shapes the load of a round.
	podsPerDeployment = 100
)

func measureIdleCPU(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	// The controllers' queues and the events of the load drain first.
	if err := pause(ctx, n.Rest.Duration/6); err != nil {
		return nil, err
	}
	before, err := c.processes.usage()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if err := pause(ctx, n.Rest.Duration); err != nil {
		return nil, err
	}
	after, err := c.processes.usage()
	if err != nil {
		return nil, err
	}
	return []figure{
		{"CPU at rest when loaded", cores, (after.cpuSeconds - before.cpuSeconds) / time.Since(began).Seconds()},
		{"memory (PSS) at rest when loaded", mebibytes, after.pssMiB},
	}, nil
}

func followIdleMemory(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return followMemory(c, fmt.Sprintf("%s at rest", n.Steady.Duration), idleReadings, func(int) error {
		return pause(ctx, n.Steady.Duration/idleReadings)
	})
}

// churnPods gives each round a namespace, whose deletion also takes the events, which otherwise stay for an hour.
func churnPods(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return followMemory(c, fmt.Sprintf("%d rounds of %d pods", n.Rounds, n.RoundPods), n.Rounds, func(round int) error {
		load := workload{namespace: fmt.Sprintf("round-%d", round), deployments: max(1, n.RoundPods/podsPerDeployment), pods: n.RoundPods}
		if err := createNamespace(ctx, c.client, load.namespace); err != nil {
			return err
		}
		if err := load.deploy(ctx, c.client); err != nil {
			return err
		}
		return deleteNamespace(ctx, c.client, load.namespace)
	})
}

// followMemory reads the memory after each step.
func followMemory(c *cluster, what string, steps int, step func(int) error) ([]figure, error) {
	var readings []float64
	for i := range steps {
		if err := step(i); err != nil {
			return nil, err
		}
		used, err := c.processes.usage()
		if err != nil {
			return nil, err
		}
		readings = append(readings, used.pssMiB)
		if len(readings)%max(1, steps/10) == 0 {
			c.log(fmt.Sprintf("%s, reading %d of %d: %s", what, len(readings), steps, mebibytes.format(used.pssMiB)))
		}
	}
	return trend(what, readings), nil
}

// trend compares the last fifth with the second, as caches fill during the first.
func trend(what string, readings []float64) []figure {
	length := len(readings) / parts
	from := func(start int) float64 { return median(readings[start : start+length]) }
	first, second, last := from(0), from(length), from(len(readings)-length)
	return []figure{
		{"memory (PSS), first fifth of " + what, mebibytes, first},
		{"memory (PSS), second fifth of " + what, mebibytes, second},
		{"memory (PSS), last fifth of " + what, mebibytes, last},
		{"last fifth over second, of " + what, times, last / second},
	}
}
