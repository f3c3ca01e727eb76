package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

const zones = 3

func nodeNames(ctx context.Context, c *cluster) ([]string, error) {
	nodes, err := c.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	var names []string
	for i := range nodes.Items {
		names = append(names, nodes.Items[i].Name)
	}
	return names, nil
}

func patchNodes(ctx context.Context, c *cluster, names []string, patch func(int) string) error {
	return inParallel(ctx, len(names), func(ctx context.Context, i int) error {
		_, err := c.client.CoreV1().Nodes().Patch(ctx, names[i], types.MergePatchType, []byte(patch(i)), metav1.PatchOptions{})
		return err
	})
}

func startAcrossZones(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	names, err := nodeNames(ctx, c)
	if err != nil {
		return nil, err
	}
	err = patchNodes(ctx, c, names, func(i int) string {
		return fmt.Sprintf(`{"metadata":{"labels":{%q:"zone-%d"}}}`, corev1.LabelTopologyZone, i%zones)
	})
	if err != nil {
		return nil, err
	}
	return startShaped("spread by zone, with DoNotSchedule", spreadBy(corev1.LabelTopologyZone, corev1.DoNotSchedule))(ctx, c, n)
}

func rollOut(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	load := workload{deployments: n.Deployments, pods: n.Pods}
	patch := []byte(`{"spec":{"template":{"spec":{"containers":[{"name":"web","image":"example.test/web:2"}]}}}}`)
	return timeOne(fmt.Sprintf("rolling update of %d pods", n.Pods), func() error {
		err := inParallel(ctx, n.Deployments, func(ctx context.Context, i int) error {
			_, err := c.client.AppsV1().Deployments(loadNamespace).Patch(ctx, load.deployment(i).Name, types.StrategicMergePatchType, patch, metav1.PatchOptions{})
			return err
		})
		if err != nil {
			return err
		}
		return await(ctx, inLoad(c.client.AppsV1().RESTClient(), "deployments"), &appsv1.Deployment{}, n.Deployments, "Deployments updated", func(d *appsv1.Deployment) bool {
			return d.Generation > 1 && deploymentReady(d) && d.Status.UpdatedReplicas == *d.Spec.Replicas && d.Status.Replicas == *d.Spec.Replicas
		})
	})
}

// drainNodes does what `kubectl drain` does, without its rate limit and its polls of a second.
func drainNodes(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return timeMove(ctx, c, n, "drain of a third of the nodes", func(nodes []string, pods []string) error {
		if err := patchNodes(ctx, c, nodes, func(int) string { return `{"spec":{"unschedulable":true}}` }); err != nil {
			return err
		}
		return inParallel(ctx, len(pods), func(ctx context.Context, i int) error {
			return c.client.CoreV1().Pods(loadNamespace).EvictV1(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pods[i], Namespace: loadNamespace}})
		})
	})
}

// loseZone starts where the minutes of grace period and toleration end, as those are the same for every subject.
func loseZone(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	return timeMove(ctx, c, n, "outage of a third of the nodes", func(nodes []string, _ []string) error {
		return patchNodes(ctx, c, nodes, func(int) string {
			return fmt.Sprintf(`{"spec":{"taints":[{"key":%q,"effect":"NoExecute"}]}}`, corev1.TaintNodeOutOfService)
		})
	})
}

// timeMove times disrupt, which gets a third of the nodes and their pods, until all pods are Ready on the other nodes.
func timeMove(ctx context.Context, c *cluster, n sizes, label string, disrupt func(nodes, pods []string) error) ([]figure, error) {
	nodes, err := nodeNames(ctx, c)
	if err != nil {
		return nil, err
	}
	nodes = nodes[:len(nodes)/zones]
	lost := sets.New(nodes...)
	pods, err := c.client.CoreV1().Pods(loadNamespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	var moving []string
	for i := range pods.Items {
		if lost.Has(pods.Items[i].Spec.NodeName) {
			moving = append(moving, pods.Items[i].Name)
		}
	}
	return timeOne(fmt.Sprintf("%s, with %d pods in all", label, n.Pods), func() error {
		if err := disrupt(nodes, moving); err != nil {
			return err
		}
		return await(ctx, inLoad(c.client.CoreV1().RESTClient(), "pods"), &corev1.Pod{}, n.Pods, "pods Ready on the other nodes", func(pod *corev1.Pod) bool {
			return podReady(pod) && !lost.Has(pod.Spec.NodeName)
		})
	})
}
