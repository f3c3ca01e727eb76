package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
)

const (
	rulesPath = "/apis/kwokctl.dev/v1alpha1/noderules"
	// Each way of changing the nodes has a label of its own.
	patchLabel, ruleLabel = "bench.example.com/patch", "bench.example.com/rule"
)

// errUnsupported is from a scenario that a subject lacks the feature for.
var errUnsupported = errors.New("skipped")

// changeRule times a new label value reaching every node, by patches and by a rule.
func changeRule(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	api := c.client.Discovery().RESTClient()
	if _, err := api.Get().AbsPath(rulesPath).SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx); apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%w: the cluster has no NodeRules", errUnsupported)
	} else if err != nil {
		return nil, err
	}
	patch := func(ctx context.Context, nodes []corev1.Node, value string) error {
		body := fmt.Appendf(nil, `{"metadata":{"labels":{%q:%q}}}`, patchLabel, value)
		return inParallel(ctx, len(nodes), func(ctx context.Context, i int) error {
			_, err := c.client.CoreV1().Nodes().Patch(ctx, nodes[i].Name, types.MergePatchType, body, metav1.PatchOptions{})
			return err
		})
	}
	rule := func(ctx context.Context, _ []corev1.Node, value string) error {
		body := fmt.Appendf(nil, `{"apiVersion":"kwokctl.dev/v1alpha1","kind":"NodeRule","metadata":{"name":"bench"},"spec":{"labels":{%q:%q}}}`, ruleLabel, value)
		_, err := api.Patch(types.ApplyPatchType).AbsPath(rulesPath, "bench").Param("fieldManager", "bench").
			SetHeader("Accept", runtime.ContentTypeJSON).Body(body).DoRaw(ctx)
		return err
	}

	// The first round adds the labels, so that in the second both ways change nodes of one size.
	var patched, ruled time.Duration
	for _, value := range []string{"first", "second"} {
		var err error
		if patched, err = timeLabel(ctx, c.client, patchLabel, value, patch); err != nil {
			return nil, err
		}
		if ruled, err = timeLabel(ctx, c.client, ruleLabel, value, rule); err != nil {
			return nil, err
		}
	}
	return []figure{
		{fmt.Sprintf("%d parallel bare patches", n.Nodes), seconds, patched.Seconds()},
		{fmt.Sprintf("a rule change reaches %d nodes", n.Nodes), seconds, ruled.Seconds()},
		{"that change over those patches", times, ruled.Seconds() / patched.Seconds()},
	}, nil
}

// timeLabel times change until a watch has shown the label on every node.
func timeLabel(ctx context.Context, client kubernetes.Interface, key, value string, change func(context.Context, []corev1.Node, string) error) (time.Duration, error) {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return 0, err
	}
	labelled := map[string]bool{}
	group, ctx := errgroup.WithContext(ctx)
	began := time.Now()
	group.Go(func() error { return change(ctx, nodes.Items, value) })
	group.Go(func() error {
		source := &cache.ListWatch{WatchFuncWithContext: client.CoreV1().Nodes().Watch}
		_, err := watchtools.Until(ctx, nodes.ResourceVersion, source, func(event watch.Event) (bool, error) {
			node, ok := event.Object.(*corev1.Node)
			if !ok {
				return false, apierrors.FromObject(event.Object)
			}
			if node.Labels[key] == value {
				labelled[node.Name] = true
			}
			return len(labelled) == len(nodes.Items), nil
		})
		return err
	})
	if err := group.Wait(); err != nil {
		return 0, fmt.Errorf("%d of %d nodes have %s=%s: %w", len(labelled), len(nodes.Items), key, value, err)
	}
	return time.Since(began), nil
}
