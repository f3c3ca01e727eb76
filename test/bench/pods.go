package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
)

const loadNamespace = "load"

// timeLoad measures work, which starts that many pods in loadNamespace. what names them in the figures.
func timeLoad(ctx context.Context, c *cluster, pods int, what string, work func() error) ([]figure, error) {
	if err := createNamespace(ctx, c.client, loadNamespace); err != nil {
		return nil, err
	}
	before, err := c.processes.usage()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if err := work(); err != nil {
		return nil, err
	}
	took := time.Since(began).Seconds()
	after, err := c.processes.usage()
	if err != nil {
		return nil, err
	}
	return []figure{
		{fmt.Sprintf("%d pods %s", pods, what), seconds, took},
		{"CPU time for the pods " + what, seconds, after.cpuSeconds - before.cpuSeconds},
		{"memory (PSS) with the pods " + what, mebibytes, after.pssMiB},
	}, nil
}

func startLoad(ctx context.Context, c *cluster, load workload, what string) ([]figure, error) {
	load.namespace = loadNamespace
	figures, err := timeLoad(ctx, c, load.pods, what, func() error { return load.deploy(ctx, c.client) })
	if err != nil {
		return nil, err
	}
	return figures, load.verify(ctx, c.client)
}

func startPods(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return startLoad(ctx, c, workload{deployments: n.Deployments, pods: n.Pods}, fmt.Sprintf("in %d Deployments", n.Deployments))
}

func startOneDeployment(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return startLoad(ctx, c, workload{deployments: 1, pods: n.Pods}, "in one Deployment")
}

func startSmallDeployments(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return startLoad(ctx, c, workload{deployments: n.SmallDeployments, pods: n.Pods}, fmt.Sprintf("in %d small Deployments", n.SmallDeployments))
}

// startShaped is startPods with a change to each template.
func startShaped(what string, shape func(*corev1.PodTemplateSpec)) measurement {
	return func(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
		return startLoad(ctx, c, workload{deployments: n.Deployments, pods: n.Pods, shape: shape}, what)
	}
}

func deleteLoad(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return timeOne(fmt.Sprintf("namespace of %d pods deleted", n.Pods), func() error { return deleteNamespace(ctx, c.client, loadNamespace) })
}

func timeOne(label string, work func() error) ([]figure, error) {
	began := time.Now()
	if err := work(); err != nil {
		return nil, err
	}
	return []figure{{label, seconds, time.Since(began).Seconds()}}, nil
}
