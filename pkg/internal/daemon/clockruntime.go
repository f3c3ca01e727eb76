package daemon

import (
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// startGrace is how long a program that has just started has for its first request, or to end.
const startGrace = 200 * time.Millisecond

// realTimeRuntime lets a simulator on a virtual clock drive processes, which stay on real time.
type realTimeRuntime struct {
	// Its Runs and State only read under a lock, and so work on either side.
	podruntime.Runtime
	clock *virtualclock.Clock

	mu sync.Mutex
	// known has the pods that the runtime may have, so that all others cost no call to the outside.
	known map[types.NamespacedName]knownPod
}

type knownPod struct {
	uid types.UID
	// holds release the clock, by what it waits for.
	holds map[string]func(grace time.Duration)
}

func (r *realTimeRuntime) Attach(changed func(types.NamespacedName), existing map[types.UID]types.NamespacedName) {
	r.mu.Lock()
	r.known = make(map[types.NamespacedName]knownPod, len(existing))
	for uid, name := range existing {
		r.known[name] = knownPod{uid: uid}
	}
	r.mu.Unlock()
	r.clock.Call(func() {
		r.Runtime.Attach(func(name types.NamespacedName) { r.clock.Go(func() { changed(name) }) }, existing)
	})
}

// Sync holds the clock for each change of the pod's processes, for as long as it waits for any client.
func (r *realTimeRuntime) Sync(pod *corev1.Pod, wanted podruntime.Wanted) {
	r.hold(types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}, pod.UID, awaitedChanges(pod, wanted, r.State(pod.UID)))
	r.clock.Call(func() { r.Runtime.Sync(pod, wanted) })
}

// hold replaces the changes of a pod that the clock waits for.
func (r *realTimeRuntime) hold(name types.NamespacedName, uid types.UID, changes []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	earlier, holds := r.known[name].holds, map[string]func(time.Duration){}
	for _, change := range changes {
		if holds[change] = earlier[change]; holds[change] == nil {
			holds[change] = r.clock.Hold("pod " + name.String())
		}
	}
	for change, release := range earlier {
		if holds[change] == nil {
			release(startGrace)
		}
	}
	r.known[name] = knownPod{uid: uid, holds: holds}
}

// awaitedChanges names what a pod's processes are about to do by themselves.
func awaitedChanges(pod *corev1.Pod, wanted podruntime.Wanted, state podruntime.State) (changes []string) {
	if wanted.Sandbox && !state.Ready && state.Problem == (podruntime.Problem{}) {
		changes = append(changes, "sandbox")
	}
	for name, run := range wanted.Containers {
		var change string
		switch is := state.Containers[name]; {
		case !run.StopBy.IsZero():
			change = "stop"
		case is.Attempt == run.Attempt && is.Waiting != podruntime.Problem{}, state.Problem != podruntime.Problem{}:
			continue
		case is.Attempt != run.Attempt, !is.Ready, runsToCompletion(pod, name):
			change = "run"
		default:
			continue
		}
		changes = append(changes, fmt.Sprint(change, " ", name, " ", run.Attempt))
	}
	return changes
}

// runsToCompletion is true of an init container that is no sidecar, and of a Job's containers.
func runsToCompletion(pod *corev1.Pod, container string) bool {
	if index := slices.IndexFunc(pod.Spec.InitContainers, func(c corev1.Container) bool { return c.Name == container }); index >= 0 {
		policy := pod.Spec.InitContainers[index].RestartPolicy
		return policy == nil || *policy != corev1.ContainerRestartPolicyAlways
	}
	return pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
}

func (r *realTimeRuntime) Disconnect(pod types.UID) {
	r.clock.Call(func() { r.Runtime.Disconnect(pod) })
}

func (r *realTimeRuntime) Prune(name types.NamespacedName, current types.UID) {
	r.mu.Lock()
	known, exists := r.known[name]
	gone := exists && known.uid != current
	if gone {
		delete(r.known, name)
	}
	r.mu.Unlock()
	if !gone {
		return
	}
	for _, release := range known.holds {
		release(0)
	}
	r.clock.Call(func() { r.Runtime.Prune(name, current) })
}

// realTimeContainers measure processes on real time, also for the metrics API, which is inside the clock.
type realTimeContainers struct {
	podruntime.Containers
	clock *virtualclock.Clock
}

func (c realTimeContainers) Usage(pod types.UID, container string) (used corev1.ResourceList, runs bool) {
	if measure := func() { used, runs = c.Containers.Usage(pod, container) }; virtualclock.Inside() {
		c.clock.Call(measure)
	} else {
		measure()
	}
	return used, runs
}
