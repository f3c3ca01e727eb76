// Package drain evicts the pods of a node that is about to be deleted, and removes those of a node that is gone.
package drain

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	coreinformers "k8s.io/client-go/informers/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

const (
	// A refused eviction is tried again soon at first, and later as often as kubectl drain does.
	minRetry = 500 * time.Millisecond
	maxRetry = 5 * time.Second
	// A drain lists its pods twice: the second round finds those that were being bound as the node was cordoned. More
	// rounds would never end for a pod that ignores the cordon, as its controller puts the replacement on the same node.
	rounds = 2
)

// Drainer works on any number of nodes. Calls for one node must not overlap.
type Drainer struct {
	client coreclient.CoreV1Interface
	pods   coreinformers.PodIndexInformer
	byNode string
	events *events.Recorder

	mu     sync.Mutex
	drains map[string]*progress
}

// progress is what is kept of one drain. Losing it only repeats a round.
type progress struct {
	since    time.Time
	round    int
	evicting sets.Set[types.UID]
}

// New returns a Drainer fed by an informer of all bound pods, whose index byNode holds their nodes' names.
func New(client coreclient.CoreV1Interface, pods coreinformers.PodIndexInformer, byNode string, logger *slog.Logger) *Drainer {
	return &Drainer{client: client, pods: pods, byNode: byNode, events: events.NewRecorder(client, time.Now, logger), drains: map[string]*progress{}}
}

// Subscribe has changed called with the node's name for each event of a bound pod. Its result is done once all pods are known.
func (d *Drainer) Subscribe(changed func(node string)) (cache.DoneChecker, error) {
	registration, err := d.pods.AddTypedEventHandler(workloop.Handler(func(_ workloop.Key, before, after *corev1.Pod) {
		if pod := cmp.Or(after, before); pod != nil && pod.Spec.NodeName != "" {
			changed(pod.Spec.NodeName)
		}
	}))
	if err != nil {
		return nil, fmt.Errorf("watch pods: %w", err)
	}
	return registration.HasSyncedChecker(), nil
}

// NodesWithPods returns the names that pods are bound to, whether or not the nodes exist.
func (d *Drainer) NodesWithPods() []string {
	return d.pods.GetTypedIndexer().ListIndexFuncValues(d.byNode)
}

// podsOn returns the wanted pods of a node, by namespace and name.
func (d *Drainer) podsOn(node string, wanted func(*corev1.Pod) bool) []*corev1.Pod {
	pods, _ := d.pods.GetTypedIndexer().ByTypedIndex(d.byNode, node) // It fails only for an unknown index.
	pods = slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !wanted(pod) })
	slices.SortFunc(pods, func(a, b *corev1.Pod) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return pods
}

// needsEviction is false for the pods that kubectl drain skips, and for those that no eviction could disrupt.
func needsEviction(pod *corev1.Pod) bool {
	owner := metav1.GetControllerOfNoCopy(pod)
	ofDaemonSet := owner != nil && owner.Kind == "DaemonSet" && owner.APIVersion == appsv1.SchemeGroupVersion.String()
	_, mirror := pod.Annotations[corev1.MirrorPodAnnotationKey]
	return !ofDaemonSet && !mirror && !kubestatus.Finished(pod.Status.Phase)
}

// Empty reports whether a node has no pod that a drain would evict.
func (d *Drainer) Empty(node string) bool { return len(d.podsOn(node, needsEviction)) == 0 }

// Evict continues the drain of a node that was cordoned at since. It returns what the drain waits for, and
// the latest time to call again if none of the node's pods changes. waiting is empty once the node may be deleted.
func (d *Drainer) Evict(ctx context.Context, node *corev1.Node, since time.Time, timeout time.Duration) (waiting string, again time.Duration) {
	pods, elapsed := d.remaining(node.Name, since), time.Since(since)
	if len(pods) == 0 {
		return "", 0
	}
	if elapsed >= timeout {
		d.events.Record(ctx, events.Event{
			About:  corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID},
			Source: corev1.EventSource{Component: "kwok-controller"}, Type: corev1.EventTypeWarning, Reason: "DrainTimedOut",
			Message: fmt.Sprintf("Deleting the node after %s with %s still on it, such as %s", timeout, ui.Count(len(pods), "pod"), cache.MetaObjectToName(pods[0])),
		})
		return "", 0
	}
	var refusal string
	for _, pod := range pods {
		if pod.DeletionTimestamp != nil {
			continue
		}
		if err := d.evict(ctx, pod); err != nil && refusal == "" {
			refusal = fmt.Sprintf("cannot evict pod %s: %s", cache.MetaObjectToName(pod), explain(err))
		}
	}
	if refusal != "" {
		return refusal, min(max(elapsed/4, minRetry), maxRetry, timeout-elapsed)
	}
	return fmt.Sprintf("pod %s is terminating", cache.MetaObjectToName(pods[0])), timeout - elapsed
}

// remaining returns the pods of the current round that still run.
func (d *Drainer) remaining(node string, since time.Time) []*corev1.Pod {
	pods := d.podsOn(node, needsEviction)
	d.mu.Lock()
	defer d.mu.Unlock()
	drain := d.drains[node]
	if drain == nil || !drain.since.Equal(since) {
		drain = &progress{since: since}
		d.drains[node] = drain
	}
	inRound := func(pod *corev1.Pod) bool { return drain.evicting.Has(pod.UID) }
	if drain.round < rounds && !slices.ContainsFunc(pods, inRound) {
		drain.round, drain.evicting = drain.round+1, sets.New[types.UID]()
		for _, pod := range pods {
			drain.evicting.Insert(pod.UID)
		}
	}
	return slices.DeleteFunc(pods, func(pod *corev1.Pod) bool { return !inRound(pod) })
}

// Forget drops what is kept of a node's drain.
func (d *Drainer) Forget(node string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	delete(d.drains, node)
}

func (d *Drainer) evict(ctx context.Context, pod *corev1.Pod) error {
	eviction := &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		DeleteOptions: metav1.NewPreconditionDeleteOptions(string(pod.UID)),
	}
	// The typed client would sleep for ten seconds at each refusal that has a Retry-After header.
	err := d.client.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		Body(eviction).MaxRetries(0).Do(ctx).Error()
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// explain prefers the cause, which names the disruption budget.
func explain(err error) string {
	if cause, found := apierrors.StatusCause(err, policyv1.DisruptionBudgetCause); found {
		return cause.Message
	}
	return err.Error()
}
