package report

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/discovery"

	"github.com/kwokctl/kwokctl/pkg/internal/base/version"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/history"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/readiness"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/skewcheck"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/podtimes"
)

// Source is a cluster to describe.
type Source struct {
	Name   string
	Client readiness.Client
	// Namespace, unless empty, is the only one to read.
	Namespace string
	// The rest is nil unless the cluster is ours.
	Components      []Component
	PodTimes        func(context.Context) ([]podtimes.Times, error)
	SkippedWebhooks func() ([]SkippedWebhook, error)
	History         func(context.Context) (history.Summary, error)
	// VirtualNow is nil unless the cluster has a virtual clock.
	VirtualNow func(context.Context) (time.Time, error)
}

// Gather reads a cluster, in pages.
func Gather(ctx context.Context, source Source) (*Report, error) {
	objects, err := readiness.Gather(ctx, source.Client, readiness.Scope{Namespace: source.Namespace})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	server, err := discovery.ToDiscoveryInterfaceWithContext(source.Client.Typed.Discovery()).ServerVersionWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("ask the API server for its version: %w", err)
	}
	// Read the simulator's times after the pods, so that they cover every pod.
	var seen []podtimes.Times
	var clockErr error
	if source.PodTimes != nil {
		seen, clockErr = source.PodTimes(ctx)
	}
	r := describe(objects, seen)
	r.Cluster, r.GeneratedAt = source.Name, time.Now().UTC()
	if source.VirtualNow != nil {
		now, err := source.VirtualNow(ctx)
		if err != nil {
			return nil, err
		}
		r.GeneratedAt = now.UTC()
		r.Notes = append(r.Notes, "Times are those of a virtual clock, on which computation takes no time, so they do not measure the control plane's latency.")
	}
	r.KwokctlVersion, r.KubernetesVersion = version.Kwokctl(), server.GitVersion
	r.Components = describeComponents(source.Components, server.GitVersion, objects)
	if clockErr != nil {
		r.Notes = append(r.Notes, "The simulator's clock could not be read: "+clockErr.Error())
	}
	if source.SkippedWebhooks != nil {
		skipped, err := source.SkippedWebhooks()
		if err != nil {
			r.Notes = append(r.Notes, "The skipped webhooks are unknown: "+err.Error())
		}
		r.SkippedWebhooks = append(r.SkippedWebhooks, skipped...)
	}
	if source.History != nil {
		r.addHistory(ctx, source)
	}
	return r, nil
}

func (r *Report) addHistory(ctx context.Context, source Source) {
	summary, err := source.History(ctx)
	if err != nil {
		r.Notes = append(r.Notes, "The history could not be read: "+err.Error())
		return
	}
	r.History, r.Notes = &summary.History, append(r.Notes, summary.Notes...)
	if source.Namespace != "" {
		r.Notes = append(r.Notes, "The history is that of all namespaces.")
	}
}

// describe fills in all that follows from the objects and the simulator's clock.
func describe(objects *readiness.Objects, seen []podtimes.Times) *Report {
	r := &Report{Verdict: readiness.Judge(objects), Notes: []string{}, SkippedWebhooks: []SkippedWebhook{}, Warnings: describeWarnings(objects.Events)}
	if namespace := objects.Scope.Namespace; namespace != "" {
		r.Notes = append(r.Notes, fmt.Sprintf("Only namespace %q was read, so nodes may be fuller than shown.", namespace))
		seen = inNamespace(seen, namespace)
	}
	for _, resource := range objects.Hidden {
		r.Notes = append(r.Notes, "You may not list "+resource+".")
	}
	r.Nodes, r.Resources = describeNodes(objects.Nodes, objects.Pods)
	r.Pods = describePods(objects.Pods, r.Nodes, seen)
	r.Latency, r.Timeline = measure(objects.Pods, r.Pods, seen)
	r.Totals = r.totals()
	return r
}

func (r *Report) totals() Totals {
	totals := Totals{Nodes: len(r.Nodes), Pods: len(r.Pods)}
	for _, node := range r.Nodes {
		if node.Ready {
			totals.ReadyNodes++
		}
	}
	for _, pod := range r.Pods {
		switch {
		case pod.Phase == corev1.PodSucceeded:
			totals.SucceededPods++
		case pod.Phase == corev1.PodFailed:
			totals.FailedPods++
		case pod.Node == "":
			totals.UnscheduledPods++
		case pod.Ready:
			totals.ReadyPods++
		}
	}
	for _, warning := range r.Warnings {
		totals.WarningEvents += warning.Count
	}
	return totals
}

// describeComponents lists the daemon's components, or else the API server, and then those that nodes and pods reveal.
func describeComponents(own []Component, serverVersion string, objects *readiness.Objects) []Component {
	described := slices.Clone(own)
	if len(own) == 0 {
		described = append(described, Component{Name: skew.KubeApiserver, Version: serverVersion, Count: 1})
	}
	counts := map[Component]int{}
	for _, observation := range skewcheck.Observe(objects.Nodes, objects.Pods) {
		counts[Component{Name: observation.Component, Version: observation.Version}]++
	}
	observed := make([]Component, 0, len(counts))
	for component, instances := range counts {
		component.Count = instances
		observed = append(observed, component)
	}
	slices.SortFunc(observed, func(a, b Component) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), compareNatural(a.Version, b.Version))
	})
	return append(described, observed...)
}
