package history

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
)

// node is a name that a node has, or that pods are bound to. Their requests count only while the node exists.
type node struct {
	exists      bool
	terms       terms
	allocatable amounts

	pods      int
	requested amounts
}

// terms say what a node costs, and under which names.
type terms struct {
	fleet, instanceType string
	price               float64
	priced              bool
}

// nodeGroup is the nodes of a fleet or an instance type.
type nodeGroup struct {
	NodeHours float64 `json:"nodeHours"`
	Cost      float64 `json:"cost"`

	nodes int
	price float64
	until time.Duration
}

func (g *nodeGroup) restart(at time.Duration) { g.until = at }

func (g *nodeGroup) advance(to time.Duration) {
	hours := (to - g.until).Hours()
	g.NodeHours += float64(g.nodes) * hours
	g.Cost += g.price * hours
	g.until = to
}

func (g *nodeGroup) count(at time.Duration, price float64, sign int) {
	g.advance(at)
	g.nodes += sign
	if g.price += float64(sign) * price; g.nodes == 0 || g.price < 0 {
		g.price = 0 // Rounding may have left a rest.
	}
}

// Node notes that a node was created or changed.
func (r *Recorder) Node(now time.Time, object *corev1.Node) {
	r.Advance(now)
	r.updateNode(object)
}

// NodeDeleted notes that a node is gone.
func (r *Recorder) NodeDeleted(now time.Time, object *corev1.Node) {
	r.Advance(now)
	r.removeNode(object.Name)
}

// Nodes takes all nodes, after changes may have been missed.
func (r *Recorder) Nodes(now time.Time, objects []*corev1.Node) {
	r.Advance(now)
	r.listNodes(objects)
}

func (r *Recorder) listNodes(objects []*corev1.Node) {
	gone := maps.Clone(r.nodes)
	for _, object := range objects {
		r.updateNode(object)
		delete(gone, object.Name)
	}
	for name := range gone {
		r.removeNode(name)
	}
}

func (r *Recorder) updateNode(object *corev1.Node) {
	known, current, offered := r.nodeNamed(object.Name), termsOf(object), amountsOf(object.Status.Allocatable)
	if known.exists {
		if known.terms == current && slices.Equal(known.allocatable, offered) {
			return
		}
		r.countNode(known, -1)
	}
	known.exists, known.terms, known.allocatable = true, current, offered
	r.countNode(known, 1)
}

func (r *Recorder) removeNode(name string) {
	known := r.nodes[name]
	if known == nil || !known.exists {
		return
	}
	r.countNode(known, -1)
	if !known.terms.priced {
		r.UnpricedNodes++
	}
	if known.exists = false; known.pods == 0 {
		delete(r.nodes, name)
	}
}

func (r *Recorder) nodeNamed(name string) *node {
	return entry(r.nodes, name, len(r.nodes)+1)
}

// countNode adds a node and its pods' requests to the totals, or with a sign of -1 takes them out.
func (r *Recorder) countNode(known *node, sign int) {
	r.changed = true
	r.NodeCount.add(r.Elapsed, float64(sign))
	r.countAmounts(allocatable, known.allocatable, sign)
	r.countAmounts(requested, known.requested, sign)
	entryOrOther(r.ByFleet, known.terms.fleet, maxNodeGroups).count(r.Elapsed, known.terms.price, sign)
	entryOrOther(r.ByInstanceType, known.terms.instanceType, maxNodeGroups).count(r.Elapsed, known.terms.price, sign)
}

func (r *Recorder) countRequests(nodeName string, requests amounts, sign int) {
	known := r.nodeNamed(nodeName)
	known.pods += sign
	known.requested = known.requested.plus(requests, sign)
	if known.exists {
		r.countAmounts(requested, requests, sign)
	} else if known.pods == 0 {
		delete(r.nodes, nodeName)
	}
}

func termsOf(object *corev1.Node) terms {
	const maxPrice = 1e12
	result := terms{
		fleet:        cmp.Or(object.Labels[v1alpha1.FleetLabel], None),
		instanceType: cmp.Or(object.Labels[corev1.LabelInstanceTypeStable], object.Labels[corev1.LabelInstanceType], None),
	}
	if price, err := strconv.ParseFloat(object.Annotations[v1alpha1.PriceAnnotation], 64); err == nil && price >= 0 && price <= maxPrice {
		result.price, result.priced = price, true
	}
	return result
}
