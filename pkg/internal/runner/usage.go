package runner

import (
	"context"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/base/sandbox"
)

const (
	cpuSamplePeriod = 5 * time.Second
	// minCPUWindow is long enough for the kernel's ticks of 10 ms to give a rate.
	minCPUWindow = time.Second
)

// Usage implements podruntime.Containers.
func (r *Runner) Usage(pod types.UID, container string) (corev1.ResourceList, bool) {
	live, err := r.process(pod, container)
	if err != nil {
		return nil, false
	}
	used, err := live.container.Usage()
	if err != nil {
		return nil, false
	}
	cores := live.cpu.rate(cpuSample{time.Now(), used.CPU})
	return corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewScaledQuantity(int64(cores*1e9), resource.Nano),
		corev1.ResourceMemory: *resource.NewQuantity(used.MemoryBytes, resource.BinarySI),
	}, true
}

// cpuHistory has a container's last two samples, so that a rate needs no waiting.
type cpuHistory struct {
	mu           sync.Mutex
	older, newer cpuSample
}

type cpuSample struct {
	at    time.Time
	total time.Duration
}

func newCPUHistory(started time.Time) *cpuHistory {
	return &cpuHistory{older: cpuSample{at: started}, newer: cpuSample{at: started}}
}

// record takes samples until ctx ends.
func (h *cpuHistory) record(ctx context.Context, container *sandbox.Container) {
	for interrupt.Sleep(ctx, cpuSamplePeriod) {
		if used, err := container.Usage(); err == nil {
			h.add(cpuSample{time.Now(), used.CPU})
		}
	}
}

func (h *cpuHistory) add(sample cpuSample) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.older, h.newer = h.newer, sample
}

// rate returns the cores used since the latest sample that is old enough.
func (h *cpuHistory) rate(now cpuSample) float64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	since := h.newer
	if now.at.Sub(since.at) < minCPUWindow {
		since = h.older
	}
	// A later sample may have been added since now was taken.
	return max(now.total-since.total, 0).Seconds() / max(now.at.Sub(since.at), minCPUWindow).Seconds()
}
