package daemon

import (
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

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
	// release is set while the pod holds the clock.
	release func(time.Duration)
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

// State gives the times that the cluster's clock shows as far back.
func (r *realTimeRuntime) State(pod types.UID) podruntime.State {
	state, lead := r.Runtime.State(pod), time.Since(virtualclock.RealNow())
	for name, run := range state.Containers {
		if !run.StartedAt.IsZero() {
			run.StartedAt = run.StartedAt.Add(lead)
		}
		if run.Exit != nil {
			exit := *run.Exit
			exit.At, run.Exit = exit.At.Add(lead), &exit
		}
		state.Containers[name] = run
	}
	return state
}

// Sync holds the clock while a process is starting or stopping.
func (r *realTimeRuntime) Sync(pod *corev1.Pod, wanted podruntime.Wanted) {
	state, lead := r.Runtime.State(pod.UID), time.Since(virtualclock.RealNow())
	changing := wanted.Sandbox && !state.Ready && state.Problem == podruntime.Problem{}
	for name, run := range wanted.Containers {
		is := state.Containers[name]
		changing = changing || is.Attempt != run.Attempt || !is.Ready && is.Waiting == podruntime.Problem{}
		if !run.StopBy.IsZero() {
			run.StopBy, changing = run.StopBy.Add(-lead), true
			wanted.Containers[name] = run
		}
	}
	name := types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}
	r.mu.Lock()
	known := knownPod{uid: pod.UID, release: r.known[name].release}
	if changing && known.release == nil {
		known.release = r.clock.Hold("pod " + name.String())
	} else if !changing && known.release != nil {
		known.release(startGrace)
		known.release = nil
	}
	r.known[name] = known
	r.mu.Unlock()
	r.clock.Call(func() { r.Runtime.Sync(pod, wanted) })
}

// startGrace is how long a program that has just started has for its first request, or to end.
const startGrace = 200 * time.Millisecond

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
	if known.release != nil {
		known.release(0)
	}
	r.clock.Call(func() { r.Runtime.Prune(name, current) })
}
