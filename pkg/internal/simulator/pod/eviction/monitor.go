// Package eviction gives memory usage its consequences: a container over its limit is killed, and a node that runs short evicts pods.
package eviction

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	coreinformers "k8s.io/client-go/informers/core/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/node"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

const (
	// period and transitionPeriod are a kubelet's: how often it measures, and how long it reports a pressure that has ended.
	period           = 10 * time.Second
	transitionPeriod = 5 * time.Minute
	// changeDelay gathers the changes of pods and rules into one measurement.
	changeDelay = time.Second
)

// Monitor measures the pods of all managed nodes.
type Monitor struct {
	client   coreclient.CoreV1Interface
	store    cache.Store
	nodes    *node.Controller
	pods     *pod.Controller
	rules    pod.Rules
	meter    *usage.Meter
	settings pod.Settings
	loop     *workloop.Loop
	listed   cache.DoneChecker
	// lastShort is when each node under pressure was last short of memory.
	lastShort map[string]time.Time
}

// NewMonitor returns a Monitor fed by informer, which the caller starts afterwards.
func NewMonitor(client coreclient.CoreV1Interface, informer coreinformers.PodIndexInformer, nodes *node.Controller, pods *pod.Controller,
	rules pod.Rules, meter *usage.Meter, settings pod.Settings, logger *slog.Logger,
) (*Monitor, error) {
	m := &Monitor{
		client: client, store: informer.GetStore(), nodes: nodes, pods: pods, rules: rules, meter: meter,
		settings: settings, listed: informer.HasSyncedChecker(), lastShort: map[string]time.Time{},
	}
	m.loop = workloop.New(logger, 1, m.measure)
	soon := func() { m.loop.AddAfter(workloop.Key{Name: "usage"}, changeDelay) }
	rules.Subscribe(soon)
	if err := workloop.OnEvent(informer, func(workloop.Key) { soon() }); err != nil {
		return nil, fmt.Errorf("watch pods: %w", err)
	}
	return m, nil
}

// Run works until ctx ends.
func (m *Monitor) Run(ctx context.Context) {
	m.loop.Run(ctx, m.listed, m.nodes.Listed(), m.rules.Listed())
}

func (m *Monitor) measure(ctx context.Context, _ workloop.Key) (time.Duration, error) {
	now, rules := time.Now(), m.rules.Current()
	var active []*corev1.Pod
	for _, item := range m.store.List() {
		if pod := item.(*corev1.Pod); pod.Spec.NodeName != "" && !kubestatus.Finished(pod.Status.Phase) && !m.settings.Disregard.Match(pod) {
			active = append(active, pod)
		}
	}
	loads := behavior.NewLoads(now, func(_ string, selector labels.Selector) (matching []corev1.Pod, _ error) {
		for _, pod := range active {
			if selector.Matches(labels.Set(pod.Labels)) {
				matching = append(matching, *pod)
			}
		}
		return matching, nil
	})
	reading := m.meter.Read(ctx, m.client, func(pod *corev1.Pod, container string) (corev1.ResourceList, error) {
		behaves, _ := behavior.For(pod, rules, m.settings.Defaults) // The pod controller reports bad values.
		return behaves.Usage(container, loads)
	})
	byNode := map[string][]podUsage{}
	for _, pod := range active {
		used := usageOf(pod, func(container string) int64 {
			amounts := reading.Container(pod, container)
			return amounts.Memory().Value()
		})
		byNode[pod.Spec.NodeName] = append(byNode[pod.Spec.NodeName], used)
	}
	if err := reading.Err(); err != nil {
		return period, fmt.Errorf("read usage: %w", err)
	}
	for name, pods := range byNode {
		m.enforce(name, pods, now)
	}
	for name, last := range m.lastShort {
		if now.Sub(last) >= transitionPeriod {
			delete(m.lastShort, name)
			m.nodes.SetMemoryPressure(name, false)
		}
	}
	if len(active)+len(m.lastShort) == 0 {
		return 0, nil
	}
	return period, nil
}

func (m *Monitor) enforce(name string, pods []podUsage, now time.Time) {
	host, object := m.nodes.Lookup(name), m.nodes.Cached(name)
	if !host.Managed() || host.Silent || object == nil {
		return
	}
	leave, ours := m.settings.Share.EnterPods(name)
	if !ours {
		return
	}
	defer leave()
	for i := range pods {
		if killed := pods[i].killOverLimit(); len(killed) > 0 {
			m.pods.KillForMemory(pods[i].pod, killed)
		}
	}
	if available, short := availableMemory(object, pods); short {
		m.lastShort[name] = now
		m.nodes.SetMemoryPressure(name, true)
		// The next measurement follows this pod's end.
		if victim := chooseVictim(pods); victim != nil {
			m.pods.Evict(victim.pod, victim.message(available))
		}
	}
}
