package runner

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"

	"github.com/kwokctl/kwokctl/pkg/internal/base/anymode"
	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// pod is one pod that has, or had, containers which run.
type pod struct {
	runner *Runner
	uid    types.UID
	name   types.NamespacedName
	dir    string

	// mu also guards the changing fields of the runs.
	mu           sync.Mutex
	object       *corev1.Pod
	wanted       podruntime.Wanted
	disconnected bool
	// release ends the worker that keeps the sandbox, and is nil while none is wanted.
	release context.CancelFunc
	// released is closed once the latest such worker has ended.
	released chan struct{}
	// sandbox is nil until it is ready, and problem may then say why.
	sandbox *podSandbox
	problem podruntime.Problem
	// runs has the latest run of each container.
	runs map[string]*run
}

func (p *pod) state() podruntime.State {
	p.mu.Lock()
	defer p.mu.Unlock()
	state := podruntime.State{Ready: p.sandbox != nil, Problem: p.problem, Containers: make(map[string]podruntime.Run, len(p.runs))}
	for name, run := range p.runs {
		state.Containers[name] = run.state
	}
	return state
}

func (p *pod) current() *corev1.Pod {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.object
}

// update makes a change to the pod or its runs, and tells the state machine.
func (p *pod) update(change func()) {
	p.mu.Lock()
	change()
	p.mu.Unlock()
	p.runner.notify(p.name)
}

func (p *pod) sync(object *corev1.Pod, wanted podruntime.Wanted) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sandbox != nil && p.object != object {
		p.sandbox.volumes.Update(object)
	}
	p.object, p.wanted = object, wanted
	p.setDisconnected(false)
	p.reconcile()
}

func (p *pod) disconnect() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.setDisconnected(true)
}

// setDisconnected needs the lock.
func (p *pod) setDisconnected(disconnected bool) {
	if p.sandbox != nil && p.disconnected != disconnected {
		if err := p.sandbox.SetConnected(!disconnected); err != nil {
			p.runner.logger.Warn("connect or disconnect a pod", "pod", p.name, "err", err)
			return
		}
	}
	p.disconnected = disconnected
}

// reconcile starts and ends workers until they match what is wanted. It needs the lock.
func (p *pod) reconcile() {
	for name, run := range p.runs {
		wanted, is := p.wanted.Containers[name]
		// A new image ends the wait for the old one at once.
		if !is || wanted.Attempt != run.attempt || run.state.StartedAt.IsZero() && run.image != containerOf(p.object, name).Image {
			run.kill()
		} else if !wanted.StopBy.IsZero() {
			run.stopBy(wanted.StopBy)
		}
	}
	switch {
	case p.wanted.Sandbox && p.release == nil:
		ctx, release := context.WithCancel(p.runner.life)
		earlier, released := p.released, make(chan struct{})
		p.release, p.released = release, released
		p.runner.workers.Go(func() {
			defer close(released)
			if earlier != nil {
				<-earlier
			}
			p.keepSandbox(ctx)
		})
	case !p.wanted.Sandbox && p.release != nil:
		p.release()
		p.release = nil
	case p.sandbox != nil:
		p.startContainers()
	}
}

// startContainers starts the missing runs in the order of the spec, each after the one before it, as a kubelet does.
func (p *pod) startContainers() {
	var before *run
	for spec := range podutil.ContainerIter(&p.object.Spec, podutil.AllContainers) {
		wanted, is := p.wanted.Containers[spec.Name]
		if !is {
			continue
		}
		last := p.runs[spec.Name]
		if last == nil || last.attempt != wanted.Attempt || last.abandoned() {
			p.runs[spec.Name] = startRun(p, wanted.Attempt, spec, last, before)
		}
		before = p.runs[spec.Name]
	}
}

// containerOf finds a container that the pod has had, as the API server lets nobody remove one.
func containerOf(object *corev1.Pod, name string) *corev1.Container {
	for container := range podutil.ContainerIter(&object.Spec, podutil.AllContainers) {
		if container.Name == name {
			return container
		}
	}
	return &corev1.Container{Name: name}
}

// remove kills the pod's containers and deletes its files.
func (p *pod) remove() {
	p.mu.Lock()
	p.wanted = podruntime.Wanted{}
	p.reconcile()
	released := p.released
	p.mu.Unlock()
	if released != nil {
		<-released
	}
	for p.runner.mayBeUndone() {
		if !interrupt.Sleep(p.runner.life, time.Second) {
			return
		}
	}
	if err := anymode.RemoveAll(p.dir); err != nil {
		p.runner.logger.Warn("remove a pod's files", "pod", p.name, "err", err)
	}
}

// record writes a kubelet's event about the pod or, with a field path, one of its containers.
func (p *pod) record(fieldPath string, event events.Event) {
	if slices.Contains(p.runner.options.Plan.Simulator.PodEventTypes(), event.Type) {
		p.runner.events.Record(p.runner.life, event.OfPod(p.current(), fieldPath, "kubelet"))
	}
}
