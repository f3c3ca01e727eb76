package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	clockPodsPerNode = 10
	// settling lets the controllers' queues drain after a load.
	settling = 10 * time.Minute
)

// advanceClock measures an idle cluster's speed with a hundredth, a tenth and all of the nodes.
func advanceClock(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	if err := createOnVirtualClock(ctx, c); err != nil {
		return nil, err
	}
	var figures []figure
	var before int
	for _, nodes := range slices.Compact([]int{max(n.Nodes/100, 1), max(n.Nodes/10, 1), n.Nodes}) {
		load, err := growTo(ctx, c, before, nodes)
		if err != nil {
			return nil, err
		}
		took, err := c.timed(ctx, "clock", "advance", n.Advance.Duration.String())
		if err != nil {
			return nil, err
		}
		if err := load.verify(ctx, c.client); err != nil {
			return nil, err
		}
		before = nodes
		figures = append(figures, figure{fmt.Sprintf("cluster time over real time, with %d nodes", nodes), times, n.Advance.Seconds() / took.Seconds()})
	}
	return figures, nil
}

// followDays reads the memory and the size of etcd's file after each day of a small cluster with an hourly CronJob.
func followDays(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	if err := createOnVirtualClock(ctx, c); err != nil {
		return nil, err
	}
	load, err := growTo(ctx, c, 0, max(n.Nodes/100, 1))
	if err != nil {
		return nil, err
	}
	pod := load.deployment(0).Spec.Template
	pod.Spec.RestartPolicy = corev1.RestartPolicyNever
	_, err = c.client.BatchV1().CronJobs(metav1.NamespaceDefault).Create(ctx, &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: "hourly"},
		Spec:       batchv1.CronJobSpec{Schedule: "0 * * * *", JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: pod}}},
	}, metav1.CreateOptions{})
	if err != nil {
		return nil, err
	}
	var stored []float64
	figures, err := followMemory(c, fmt.Sprintf("%d days of cluster time", n.Days), n.Days, func(int) error {
		if _, err := c.kwokctl(ctx, "clock", "advance", "24h"); err != nil {
			return err
		}
		file, err := os.Stat(filepath.Join(c.dir, "work", "clusters", "kwok", "etcd", "member", "snap", "db"))
		if err == nil {
			stored = append(stored, float64(file.Size())/(1<<20))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return append(figures,
		figure{"etcd's file after the first day", mebibytes, stored[0]},
		figure{"etcd's file after the last day", mebibytes, stored[len(stored)-1]},
	), load.verify(ctx, c.client)
}

func createOnVirtualClock(ctx context.Context, c *cluster) error {
	if err := c.needFlag(ctx, "--clock", "create", "cluster"); err != nil {
		return err
	}
	c.subject.createFlags = slices.Concat(c.subject.createFlags, []string{"--clock", "virtual"})
	return c.create(ctx)
}

// growTo adds nodes and their pods to those that there were before, and returns the added pods.
func growTo(ctx context.Context, c *cluster, before, nodes int) (workload, error) {
	pods := (nodes - before) * clockPodsPerNode
	load := workload{namespace: "nodes-" + strconv.Itoa(nodes), deployments: max(pods/podsPerDeployment, 1), pods: pods}
	if _, err := c.kwokctl(ctx, "scale", "node", "--replicas", strconv.Itoa(nodes)); err != nil {
		return load, err
	}
	if err := createNamespace(ctx, c.client, load.namespace); err != nil {
		return load, err
	}
	if err := load.deploy(ctx, c.client); err != nil {
		return load, err
	}
	_, err := c.kwokctl(ctx, "clock", "advance", settling.String())
	return load, err
}
