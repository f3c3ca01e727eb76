package virtualtime

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync/atomic"
	"time"
	_ "unsafe" // for go:linkname

	corev1 "k8s.io/api/core/v1"
	"k8s.io/klog/v2"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler"
	"k8s.io/kubernetes/pkg/scheduler/backend/queue"
	"k8s.io/kubernetes/pkg/scheduler/framework"
	"k8s.io/utils/clock"
)

//go:linkname retryLeftovers k8s.io/kubernetes/pkg/scheduler/backend/queue.(*PriorityQueue).flushUnschedulableEntitiesLeftover
func retryLeftovers(*queue.PriorityQueue, klog.Logger)

// MakeRepeatable has a scheduler decide alike in each run. It must precede the other wrappers of SchedulePod.
// retryAfter is how long the scheduler leaves an unschedulable pod alone.
func (a *Adapter) MakeRepeatable(engine *scheduler.Scheduler, retryAfter time.Duration) {
	a.seedTies(engine)
	retryOneByOne(engine)
	retryOnTime(engine, retryAfter)
}

// retryOneByOne lets all else finish around each further attempt at a pod. The order
// of the queue would otherwise depend on how many attempts pass before a binding's event.
func retryOneByOne(engine *scheduler.Scheduler) {
	next, retried := engine.NextEntity, false
	engine.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		if retried {
			time.Sleep(time.Nanosecond)
		}
		entity, err := next(logger)
		pod, _ := entity.(*framework.QueuedPodInfo)
		if retried = pod != nil && pod.Attempts > 1; retried {
			time.Sleep(time.Nanosecond)
		}
		return entity, err
	}
}

// retryOnTime comes before upstream's look at the unschedulable pods, which is every 30 s from the scheduler's start.
func retryOnTime(engine *scheduler.Scheduler, retryAfter time.Duration) {
	var lastDue atomic.Int64
	pods, fail := engine.SchedulingQueue.(*queue.PriorityQueue), engine.FailureHandler
	engine.FailureHandler = func(ctx context.Context, profile framework.Framework, pod *framework.QueuedPodInfo, status *fwk.Status, nominating *fwk.NominatingInfo, start time.Time) {
		fail(ctx, profile, pod, status, nominating, start)
		// The pods of one instant share a timer.
		if due := time.Now().Add(retryAfter).Truncate(time.Millisecond).Add(2 * time.Millisecond); lastDue.Swap(due.UnixNano()) != due.UnixNano() {
			logger := klog.FromContext(ctx)
			time.AfterFunc(time.Until(due), func() { retryLeftovers(pods, logger) })
		}
	}
}

// seedTies decides among nodes with the same score. Upstream's choice depends on which of its goroutines was quickest.
func (a *Adapter) seedTies(engine *scheduler.Scheduler) {
	schedule := engine.SchedulePod
	engine.SchedulePod = func(ctx context.Context, profile framework.Framework, state fwk.CycleState, pod *framework.QueuedPodInfo) (scheduler.ScheduleResult, error) {
		return schedule(ctx, seededProfile{profile, a.seed}, state, pod)
	}
}

type seededProfile struct {
	framework.Framework
	seed int64
}

// RunScorePlugins sets the field by which upstream orders equal scores.
func (p seededProfile) RunScorePlugins(ctx context.Context, state fwk.CycleState, pod *corev1.Pod, nodes []fwk.NodeInfo) ([]fwk.NodePluginScores, *fwk.Status) {
	scores, status := p.Framework.RunScorePlugins(ctx, state, pod, nodes)
	// A generated name differs between runs. The count of a node's pods keeps replicas from all preferring one node.
	ofPod := hash(fmt.Sprint(p.seed, pod.Namespace, "/", cmp.Or(pod.GenerateName, pod.Name)))
	for i := range scores {
		scores[i].Randomizer = int(rand.NewPCG(ofPod+uint64(len(nodes[i].GetPods())), hash(scores[i].Name)).Uint64() >> 1)
	}
	return scores, status
}

func hash(text string) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write([]byte(text))
	return sum.Sum64()
}

// OrderedClock never gives the same time twice. The scheduler's queue is ordered by time, and would lose
// the order of the pods that enter it in one instant.
type OrderedClock struct {
	clock.RealClock
	last atomic.Int64
}

// Now implements clock.Clock.
func (c *OrderedClock) Now() time.Time {
	for {
		last := c.last.Load()
		if now := max(time.Now().UnixNano(), last+1); c.last.CompareAndSwap(last, now) {
			return time.Unix(0, now)
		}
	}
}
