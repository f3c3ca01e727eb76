package main

import (
	"context"
	"fmt"
	"time"
)

const loadNamespace = "load"

func startPods(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return startLoad(ctx, c, n.Pods, n.Deployments, "Deployments")
}

func startOneDeployment(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return startLoad(ctx, c, n.Pods, 1, "Deployment")
}

func startSmallDeployments(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return startLoad(ctx, c, n.Pods, n.SmallDeployments, "small Deployments")
}

func startLoad(ctx context.Context, c *cluster, pods, deployments int, noun string) ([]figure, error) {
	load := workload{namespace: loadNamespace, deployments: deployments, pods: pods}
	if err := createNamespace(ctx, c.client, load.namespace); err != nil {
		return nil, err
	}
	before, err := c.processes.usage()
	if err != nil {
		return nil, err
	}
	began := time.Now()
	if err := load.deploy(ctx, c.client); err != nil {
		return nil, err
	}
	took := time.Since(began).Seconds()
	after, err := c.processes.usage()
	if err != nil {
		return nil, err
	}
	shape := fmt.Sprintf("%d %s", deployments, noun)
	return []figure{
		{fmt.Sprintf("%d pods in %s Ready", pods, shape), seconds, took},
		{"rate with " + shape, podsPerSecond, float64(pods) / took},
		{"CPU time for " + shape, seconds, after.cpuSeconds - before.cpuSeconds},
		{"memory (PSS) with " + shape, mebibytes, after.pssMiB},
	}, load.verify(ctx, c.client)
}

func deleteLoad(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	began := time.Now()
	if err := deleteNamespace(ctx, c.client, loadNamespace); err != nil {
		return nil, err
	}
	return []figure{{fmt.Sprintf("namespace of %d pods deleted", n.Pods), seconds, time.Since(began).Seconds()}}, nil
}
