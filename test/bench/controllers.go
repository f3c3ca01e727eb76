package main

import (
	"context"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const podsPerJob = 4

func completeJobs(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	jobs := max(n.Pods/podsPerJob, 1)
	return timeLoad(ctx, c, jobs*podsPerJob, "in Jobs of four with a GPU, to completion", func() error {
		err := createEach(ctx, c.client.BatchV1().Jobs(loadNamespace), jobs, func(i int) *batchv1.Job {
			name := fmt.Sprint("train-", i)
			pod := podTemplate(name)
			withGPUs(1)(&pod)
			pod.Spec.RestartPolicy = corev1.RestartPolicyNever
			return &batchv1.Job{
				ObjectMeta: metav1.ObjectMeta{Name: name},
				Spec:       batchv1.JobSpec{Parallelism: new(int32(podsPerJob)), Completions: new(int32(podsPerJob)), Template: pod},
			}
		})
		if err != nil {
			return err
		}
		return await(ctx, inLoad(c.client.BatchV1().RESTClient(), "jobs"), &batchv1.Job{}, jobs, "Jobs complete", func(job *batchv1.Job) bool {
			return job.Status.Succeeded == podsPerJob && slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
				return c.Type == batchv1.JobComplete && c.Status == corev1.ConditionTrue
			})
		})
	})
}

func startStatefulSets(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	if classes, err := c.client.StorageV1().StorageClasses().List(ctx, metav1.ListOptions{}); err != nil {
		return nil, err
	} else if len(classes.Items) == 0 {
		return nil, fmt.Errorf("%w: the cluster has no StorageClass", errUnsupported)
	}
	load := workload{namespace: loadNamespace, deployments: n.Deployments, pods: n.Pods}
	return timeLoad(ctx, c, n.Pods, "in StatefulSets, with a claim each", func() error {
		err := createEach(ctx, c.client.AppsV1().StatefulSets(loadNamespace), n.Deployments, func(i int) *appsv1.StatefulSet {
			like := load.deployment(i)
			like.Spec.Template.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
			return &appsv1.StatefulSet{ObjectMeta: like.ObjectMeta, Spec: appsv1.StatefulSetSpec{
				Replicas: like.Spec.Replicas, Selector: like.Spec.Selector, Template: like.Spec.Template,
				VolumeClaimTemplates: []corev1.PersistentVolumeClaim{{
					ObjectMeta: metav1.ObjectMeta{Name: "data"},
					Spec: corev1.PersistentVolumeClaimSpec{
						AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
						Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}},
					},
				}},
			}}
		})
		if err != nil {
			return err
		}
		return await(ctx, inLoad(c.client.AppsV1().RESTClient(), "statefulsets"), &appsv1.StatefulSet{}, n.Deployments, "StatefulSets ready",
			func(set *appsv1.StatefulSet) bool { return set.Status.ReadyReplicas == *set.Spec.Replicas })
	})
}

func startDaemonSets(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	sets := max(n.Pods/n.Nodes, 1)
	return timeLoad(ctx, c, sets*n.Nodes, "in DaemonSets", func() error {
		err := createEach(ctx, c.client.AppsV1().DaemonSets(loadNamespace), sets, func(i int) *appsv1.DaemonSet {
			name := fmt.Sprint("agent-", i)
			pod := podTemplate(name)
			return &appsv1.DaemonSet{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: appsv1.DaemonSetSpec{Selector: selectorOf(&pod), Template: pod}}
		})
		if err != nil {
			return err
		}
		return await(ctx, inLoad(c.client.AppsV1().RESTClient(), "daemonsets"), &appsv1.DaemonSet{}, sets, "DaemonSets ready",
			func(set *appsv1.DaemonSet) bool { return int(set.Status.NumberReady) == n.Nodes })
	})
}
