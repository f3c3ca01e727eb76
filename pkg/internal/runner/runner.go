// Package runner runs the containers that --run-image names. The simulator's pod state machine
// decides when each starts and stops; this package does it, and reports what the processes do.
package runner

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/daemon"
	"github.com/kwokctl/kwokctl/pkg/internal/runner/volumes"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
)

// Runner runs the pods of one cluster. It outlives a restart of the simulator, as a container runtime does a kubelet's.
type Runner struct {
	options daemon.RunnerOptions
	logger  *slog.Logger
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup
	// slots has an element for each pod that has a sandbox.
	slots   chan struct{}
	routers routers

	// The first Connect sets these.
	client  kubernetes.Interface
	events  *events.Recorder
	volumes *volumes.Manager

	mu      sync.RWMutex
	changed func(types.NamespacedName)
	byName  map[types.NamespacedName]*pod
	byUID   map[types.UID]*pod
}

// New returns a Runner, which starts no process until a pod needs one.
func New(options daemon.RunnerOptions) daemon.Runner {
	r := &Runner{
		options: options,
		logger:  options.Logger,
		slots:   make(chan struct{}, options.Plan.MaxRunningPods),
		byName:  map[types.NamespacedName]*pod{},
		byUID:   map[types.UID]*pod{},
	}
	r.life, r.end = context.WithCancel(context.Background())
	return r
}

// Close kills all containers, and keeps their files for the next start.
func (r *Runner) Close() {
	r.end()
	r.workers.Wait()
}

// Runs implements podruntime.Runtime.
func (r *Runner) Runs(image string) bool { return r.options.Images.Matches(image) }

// Connect implements daemon.Runner.
func (r *Runner) Connect(client kubernetes.Interface) {
	if r.client != nil {
		return
	}
	r.client, r.events = client, events.NewRecorder(client.CoreV1(), r.options.Now, r.logger)
	r.volumes = volumes.New(volumes.Options{Client: client, Dir: r.options.Dir.Volumes(), MayReturn: r.mayBeUndone, Logger: r.logger, Runs: r.Runs})
	r.workers.Go(func() { r.volumes.Run(r.life) })
}

// Attach implements podruntime.Runtime.
func (r *Runner) Attach(changed func(types.NamespacedName), existing map[types.UID]types.NamespacedName) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed == nil {
		// These are an earlier daemon's. There is no such directory until a pod has run.
		left, _ := os.ReadDir(r.options.Dir.Pods())
		for _, entry := range left {
			uid := types.UID(entry.Name())
			r.add(uid, existing[uid])
		}
	}
	r.changed = changed
	for uid, p := range r.byUID {
		if _, exists := existing[uid]; !exists {
			r.remove(p)
		}
	}
}

// State implements podruntime.Runtime.
func (r *Runner) State(uid types.UID) podruntime.State {
	if p := r.find(uid); p != nil {
		return p.state()
	}
	return podruntime.State{}
}

// Sync implements podruntime.Runtime.
func (r *Runner) Sync(object *corev1.Pod, wanted podruntime.Wanted) {
	r.mu.Lock()
	p := r.byUID[object.UID]
	if p == nil {
		p = r.add(object.UID, types.NamespacedName{Namespace: object.Namespace, Name: object.Name})
	}
	r.mu.Unlock()
	p.sync(object, wanted)
}

// Disconnect implements podruntime.Runtime.
func (r *Runner) Disconnect(uid types.UID) {
	if p := r.find(uid); p != nil {
		p.disconnect()
	}
}

// Prune implements podruntime.Runtime.
func (r *Runner) Prune(name types.NamespacedName, current types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.byName[name]; p != nil && p.uid != current {
		r.remove(p)
	}
}

// LogFile implements podruntime.Containers.
func (r *Runner) LogFile(uid types.UID, container string, attempt int32) string {
	return r.options.Dir.PodLog(string(uid), container, attempt)
}

// mayBeUndone is true during a restore, reset or upgrade. If that fails, the earlier pods and volumes come back.
func (r *Runner) mayBeUndone() bool {
	_, pending := r.options.Dir.PendingBackup()
	return pending
}

func (r *Runner) podDir(uid types.UID) string {
	return filepath.Join(r.options.Dir.Pods(), string(uid))
}

func (r *Runner) find(uid types.UID) *pod {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.byUID[uid]
}

// add and remove need the lock.
func (r *Runner) add(uid types.UID, name types.NamespacedName) *pod {
	p := &pod{runner: r, uid: uid, name: name, dir: r.podDir(uid), runs: map[string]*run{}}
	r.byUID[uid], r.byName[name] = p, p
	return p
}

func (r *Runner) remove(p *pod) {
	delete(r.byUID, p.uid)
	delete(r.byName, p.name)
	r.workers.Go(p.remove)
}

// notify has the state machine look at a pod again.
func (r *Runner) notify(name types.NamespacedName) {
	r.mu.RLock()
	changed := r.changed
	r.mu.RUnlock()
	changed(name)
}
