package usage

import (
	"context"
	"log/slog"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/utils/lru"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
)

const (
	// An expression that fails does so for every container at every scrape.
	warnInterval    = time.Minute
	maxWarnedFields = 1024
)

// Meter starts readings, and keeps the totals of CumulativeUsage between them.
type Meter struct {
	Language *Language

	kinds      kwokkind.Set
	now        func() time.Time
	logger     *slog.Logger
	counters   counters
	lastWarned *lru.Cache
}

// NewMeter returns a Meter that takes kwok's kinds from where the set says. now gives the cluster's time.
func NewMeter(kinds kwokkind.Set, now func() time.Time, logger *slog.Logger) *Meter {
	return &Meter{
		Language: NewLanguage(now), kinds: kinds, now: now, logger: logger,
		counters: counters{nodes: map[string]*nodeCounters{}, swept: now()}, lastWarned: lru.New(maxWarnedFields),
	}
}

// Warn logs the failure of a field, at most once in a minute.
func (m *Meter) Warn(field string, err error) {
	now := m.now()
	if last, known := m.lastWarned.Get(field); !known || now.Sub(last.(time.Time)) > warnInterval {
		m.lastWarned.Add(field, now)
		m.logger.Warn("cannot evaluate "+field, "err", err)
	}
}

// Fallback gives the usage of a container that no object applies to.
type Fallback func(pod *corev1.Pod, container string) (corev1.ResourceList, error)

// Read begins a reading, which fetches what it needs until ctx ends.
func (m *Meter) Read(ctx context.Context, core corev1client.CoreV1Interface, fallback Fallback) *Reading {
	r := &Reading{
		ctx: ctx, meter: m, core: core, fallback: fallback, now: m.now(),
		own: map[string]map[string]*v1alpha1.ResourceUsage{}, nodes: map[string]*corev1.Node{}, podsByNode: map[string][]corev1.Pod{},
		measured: map[measurement]*float64{},
	}
	r.shared = List[*v1alpha1.ClusterResourceUsage](r, metav1.NamespaceAll)
	if m.counters.sweepIsDue(r.now) {
		if nodes, err := core.Nodes().List(ctx, metav1.ListOptions{}); r.succeeded(err) {
			m.counters.keepOnly(nodes.Items)
		}
	}
	return r
}

// List returns the objects of one of kwok's kinds. A kind whose definition has yet to be installed has none.
func List[T kwokkind.Object](r *Reading, namespace string) []T {
	objects, err := kwokkind.List[T](r.ctx, kwokkind.Reader{Set: r.meter.kinds, Client: r.core.RESTClient()}, namespace)
	r.succeeded(err)
	return objects
}

// Node returns nil if there is none of that name.
func (r *Reading) Node(name string) *corev1.Node {
	if _, known := r.nodes[name]; !known && name != "" {
		r.nodes[name] = nil
		if node, err := r.core.Nodes().Get(r.ctx, name, metav1.GetOptions{}); r.succeeded(err) {
			r.nodes[name] = node
		}
	}
	return r.nodes[name]
}

// Pods returns those that are bound to a node, in any phase.
func (r *Reading) Pods(nodeName string) []corev1.Pod {
	if _, known := r.podsByNode[nodeName]; !known && r.Node(nodeName) != nil {
		r.podsByNode[nodeName] = nil
		asked := r.meter.now()
		bound := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", nodeName).String()}
		if pods, err := r.core.Pods(metav1.NamespaceAll).List(r.ctx, bound); r.succeeded(err) {
			r.podsByNode[nodeName] = pods.Items
			r.meter.counters.observe(r.Node(nodeName), pods.Items, asked, r.meter.now())
		}
	}
	return r.podsByNode[nodeName]
}

func (r *Reading) entry(pod *corev1.Pod, container string) *entry {
	if r.own[pod.Namespace] == nil {
		byName := map[string]*v1alpha1.ResourceUsage{}
		for _, object := range List[*v1alpha1.ResourceUsage](r, pod.Namespace) {
			if byName[object.Name] == nil {
				byName[object.Name] = object
			}
		}
		r.own[pod.Namespace] = byName
	}
	return choose(r.own[pod.Namespace][pod.Name], r.shared, pod, container)
}

// byDefault is the usage of a container that no object applies to.
func (r *Reading) byDefault(pod *corev1.Pod, container string) corev1.ResourceList {
	used, err := r.fallback(pod, container)
	r.succeeded(err)
	return used
}

// succeeded keeps the first error for Err. NotFound is not kept.
func (r *Reading) succeeded(err error) bool {
	if r.err == nil && !apierrors.IsNotFound(err) {
		r.err = err
	}
	return err == nil
}

// Err says why the reading is incomplete, and must not be shown.
func (r *Reading) Err() error {
	if r.ctx.Err() != nil {
		return context.Cause(r.ctx)
	}
	return r.err
}
