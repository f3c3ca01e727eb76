package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	watchtools "k8s.io/client-go/tools/watch"
)

// waves is how many parts the pods start in. Created all at once, the first
// tenth would be slowed by the creation of the others, and the last would look too fast.
const waves = 10

// fillAndRestart fills a cluster in waves, then stops and starts it, and fails if a node or pod became unready.
func fillAndRestart(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	nodes := nodeRecord{readySince: map[string]time.Time{}, wasUnready: sets.New[string]()}
	var figures []figure
	// phase returns the pods that are Ready after work. The peak is read first, as listing them is no part of the work.
	phase := func(when string, work func() error) (sets.Set[types.UID], error) {
		if err := nodes.follow(ctx, c.client, work); err != nil {
			return nil, err
		}
		used, err := c.processes.usage()
		if err != nil {
			return nil, err
		}
		figures = append(figures, figure{"peak memory (RSS) " + when, mebibytes, used.peakMiB})
		if nodes.wasUnready.Len() > 0 {
			return nil, fmt.Errorf("%d nodes were NotReady or tainted %s, such as %s", nodes.wasUnready.Len(), when, sets.List(nodes.wasUnready)[0])
		}
		return readyPods(ctx, c.client)
	}
	before, err := phase("while filling", func() (err error) {
		figures, err = fill(ctx, c, n)
		return err
	})
	if err != nil {
		return figures, err
	}
	if before.Len() < n.Pods {
		return figures, fmt.Errorf("the Deployments were ready, but only %d of %d pods are Ready on a node", before.Len(), n.Pods)
	}
	for _, f := range figures {
		c.log("so far, " + f.String())
	}
	for _, verb := range []string{"stop", "start"} {
		took, err := c.timed(ctx, verb, "cluster")
		if err != nil {
			return figures, err
		}
		figures = append(figures, figure{verb + " the full cluster", seconds, took.Seconds()})
	}
	if err := c.connect(ctx); err != nil {
		return figures, err
	}
	// By default that is past the 200 seconds after which a node without heartbeats is NotReady.
	after, err := phase("over the restart", func() error { return pause(ctx, 2*n.Rest.Duration) })
	if err != nil {
		return figures, err
	}
	if lost := before.Difference(after).Len(); lost > 0 {
		return figures, fmt.Errorf("%d pods are evicted or unready after the restart", lost)
	}
	return figures, nil
}

func fill(ctx context.Context, c *cluster, n sizes) ([]figure, error) {
	var rates []float64
	began := time.Now()
	for i := range waves {
		wave := workload{namespace: fmt.Sprintf("wave-%d", i), deployments: n.Deployments / waves, pods: n.Pods / waves}
		if err := createNamespace(ctx, c.client, wave.namespace); err != nil {
			return nil, err
		}
		waveBegan := time.Now()
		if err := wave.deploy(ctx, c.client); err != nil {
			return nil, fmt.Errorf("wave %d of %d: %w", i+1, waves, err)
		}
		rates = append(rates, float64(wave.pods)/time.Since(waveBegan).Seconds())
		used, err := c.processes.usage()
		if err != nil {
			return nil, err
		}
		c.log(fmt.Sprintf("wave %d of %d: %s, %s", i+1, waves, podsPerSecond.format(rates[i]), mebibytes.format(used.pssMiB)))
	}
	return []figure{
		{fmt.Sprintf("%d pods on %d nodes Ready, in %d waves", n.Pods, n.Nodes, waves), seconds, time.Since(began).Seconds()},
		{"rate of the first tenth", podsPerSecond, rates[0]},
		{"rate of the last tenth", podsPerSecond, rates[waves-1]},
		{"last tenth over first", times, rates[waves-1] / rates[0]},
	}, nil
}

// nodeRecord knows which nodes have ever been NotReady or tainted.
type nodeRecord struct {
	readySince map[string]time.Time
	wasUnready sets.Set[string]
}

// follow runs work under a watch, and between two lists, which make up for a watch that is late.
func (r *nodeRecord) follow(ctx context.Context, client kubernetes.Interface, work func() error) error {
	if err := r.list(ctx, client); err != nil {
		return err
	}
	watchCtx, stop := context.WithCancel(ctx)
	var watching errgroup.Group
	watching.Go(func() error {
		source := cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "nodes", "", fields.Everything())
		_, err := watchtools.UntilWithSync(watchCtx, source, &corev1.Node{}, nil, func(event watch.Event) (bool, error) {
			if node, ok := event.Object.(*corev1.Node); ok {
				r.see(node)
			}
			return false, nil
		})
		if watchCtx.Err() != nil {
			return nil
		}
		return fmt.Errorf("watch the nodes: %w", err)
	})
	err := work()
	stop()
	if err := errors.Join(err, watching.Wait()); err != nil {
		return err
	}
	return r.list(ctx, client)
}

func (r *nodeRecord) list(ctx context.Context, client kubernetes.Interface) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return fmt.Errorf("list nodes: %w", err)
	}
	for i := range nodes.Items {
		r.see(&nodes.Items[i])
	}
	if len(nodes.Items) < len(r.readySince) {
		return fmt.Errorf("only %d of %d nodes are left", len(nodes.Items), len(r.readySince))
	}
	return nil
}

// see also notices, by the condition's time, a NotReady period that the watch missed.
func (r *nodeRecord) see(node *corev1.Node) {
	var since time.Time
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			since = condition.LastTransitionTime.Time
		}
	}
	if earlier, seen := r.readySince[node.Name]; !nodeUsable(node) || seen && !since.Equal(earlier) {
		r.wasUnready.Insert(node.Name)
	}
	r.readySince[node.Name] = since
}

func readyPods(ctx context.Context, client kubernetes.Interface) (sets.Set[types.UID], error) {
	ready := sets.New[types.UID]()
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().Pods("").List(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{Limit: 5000}, func(item runtime.Object) error {
		if pod, ok := item.(*corev1.Pod); ok && pod.DeletionTimestamp == nil && podReady(pod) {
			ready.Insert(pod.UID)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list pods: %w", err)
	}
	return ready, nil
}
