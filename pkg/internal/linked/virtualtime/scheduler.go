package virtualtime

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"reflect"
	"sync"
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

	"github.com/kwokctl/kwokctl/pkg/internal/base/private"
)

//go:linkname retryLeftovers k8s.io/kubernetes/pkg/scheduler/backend/queue.(*PriorityQueue).flushUnschedulableEntitiesLeftover
func retryLeftovers(*queue.PriorityQueue, klog.Logger)

// MakeRepeatable has a scheduler decide alike in each run. It must precede the other wrappers of SchedulePod.
// retryAfter is how long the scheduler leaves an unschedulable pod alone.
func (a *Adapter) MakeRepeatable(engine *scheduler.Scheduler, retryAfter time.Duration) {
	a.seedTies(engine)
	q := &orderedQueue{PriorityQueue: engine.SchedulingQueue.(*queue.PriorityQueue), retryAfter: retryAfter}
	q.settleBeforeAttempts(engine)
	q.retryOnTime(engine)
}

// orderedQueue keeps the order of unschedulable pods from depending on which goroutine is quickest.
type orderedQueue struct {
	*queue.PriorityQueue
	retryAfter time.Duration
	// lastRetry is when the latest pod that has failed is tried again, in Unix nanoseconds.
	lastRetry atomic.Int64
}

// settle lets all other work of this instant finish, if pods may be waiting. An event
// during an attempt would have that pod tried twice, and so send it to the back.
func (q *orderedQueue) settle() {
	if time.Now().UnixNano() <= q.lastRetry.Load() {
		time.Sleep(time.Nanosecond)
	}
}

func (q *orderedQueue) settleBeforeAttempts(engine *scheduler.Scheduler) {
	next := engine.NextEntity
	engine.NextEntity = func(logger klog.Logger) (framework.QueuedEntityInfo, error) {
		q.settle()
		return next(logger)
	}
	// That call may wait for a pod, and only the condition's lock comes between the wake-up and the attempt.
	active := reflect.ValueOf(q.PriorityQueue).Elem().FieldByName("activeQ").Elem()
	filled := private.Field[sync.Cond](reflect.NewAt(active.Type().Elem(), active.UnsafePointer()).Interface(), "cond")
	filled.L = settlingLocker{filled.L, q}
}

type settlingLocker struct {
	sync.Locker
	queue *orderedQueue
}

func (l settlingLocker) Lock() {
	l.queue.settle()
	l.Locker.Lock()
}

// retryOnTime comes before upstream's look at the unschedulable pods, which is every 30 s from the scheduler's start.
func (q *orderedQueue) retryOnTime(engine *scheduler.Scheduler) {
	fail := engine.FailureHandler
	engine.FailureHandler = func(ctx context.Context, profile framework.Framework, pod *framework.QueuedPodInfo, status *fwk.Status, nominating *fwk.NominatingInfo, start time.Time) {
		fail(ctx, profile, pod, status, nominating, start)
		// The pods of one instant share a timer.
		if due := time.Now().Add(q.retryAfter).Truncate(time.Millisecond).Add(2 * time.Millisecond); q.lastRetry.Swap(due.UnixNano()) != due.UnixNano() {
			logger := klog.FromContext(ctx)
			time.AfterFunc(time.Until(due), func() { retryLeftovers(q.PriorityQueue, logger) })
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
