// Package simconfig holds the simulator's settings as plain data, so that code which only describes a simulator links no controller.
package simconfig

import (
	"errors"
	"fmt"
	"net/netip"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
)

// Settings are the part of a simulator's options that comes from the user's configuration.
type Settings struct {
	// KubeletVersion is what nodes report unless the user set one, such as "v1.37.2".
	KubeletVersion string
	// NodeCIDRs hold the nodes' addresses: one range, or one per family.
	NodeCIDRs []netip.Prefix
	// PodCIDRs are the cluster's pod pool: one range, or one per family.
	PodCIDRs []netip.Prefix
	// ServiceCIDRs hold the Services' cluster IPs, which load balancers do not use.
	ServiceCIDRs []netip.Prefix
	// RealAddresses are those of real hosts, which load balancers do not use either.
	RealAddresses []netip.Prefix
	// ExternalRanges says that the controller manager gives nodes their pod ranges, from PodCIDRs.
	ExternalRanges bool
	// KubeletPort is published in status.daemonEndpoints unless the user set one.
	KubeletPort int32
	// LeaseDuration is the life of a node's Lease, renewed every quarter of it. Zero means no Leases.
	LeaseDuration time.Duration
	// MaxHeartbeatInterval, unless zero, renews Leases more often where a quarter of their life is longer.
	MaxHeartbeatInterval time.Duration
	// StatusPeriod is the period of the heartbeat in a node's status, spread over the nodes.
	StatusPeriod time.Duration
	// ManagedLabels and ManagedAnnotations are selectors, both in the syntax of a
	// label selector, and ManagedNode is a name. A node is managed if it meets
	// all that are set.
	ManagedLabels, ManagedAnnotations, ManagedNode string
	// Disregard matches the objects, of any kind, that are left alone.
	Disregard disregard.Selectors
	// AllowVersionSkew lets a fleet have a kubelet version outside the skew policy.
	AllowVersionSkew bool
	// FollowCommands and CheckReferences are the defaults for pods whose rules and annotations do not set them.
	FollowCommands, CheckReferences bool
	// PodEvents is "none", "warnings" or "all". Empty means "warnings".
	PodEvents string
	// Strict turns on all that a kubelet does and that costs time or may hold a pod, whatever the settings above say.
	Strict bool
	// PodSeed seeds the random delays and failures of pods.
	PodSeed int64
	// Volumes and LoadBalancers turn the provisioner and the load-balancer controller on.
	Volumes, LoadBalancers bool
	// Kwok says where Stages and kwok's other kinds come from.
	Kwok kwokkind.Set
	// OverlayStages leaves an object that no stage matches to the built-in behaviour.
	OverlayStages bool
}

// PodEventTypes are the types of a kubelet's events that are recorded.
func (s Settings) PodEventTypes() []string {
	switch {
	case s.PodEvents == "all" || s.Strict:
		return []string{corev1.EventTypeWarning, corev1.EventTypeNormal}
	case s.PodEvents == "none":
		return nil
	}
	return []string{corev1.EventTypeWarning}
}

// Manages returns a function that reports whether a simulator with these settings manages a node.
func (s Settings) Manages() (func(metav1.ObjectMeta) bool, error) {
	scope, err := s.NodeScope()
	return func(node metav1.ObjectMeta) bool { return scope.Contains(&node) }, err
}

// NodeScope parses the settings that select the managed nodes.
func (s Settings) NodeScope() (NodeScope, error) {
	var problems []error
	parse := func(kind, text string) labels.Selector {
		selector, err := labels.Parse(text)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s selector %q of the managed nodes is not of the form key=value: %w", kind, text, err))
		}
		return selector
	}
	scope := NodeScope{Labels: parse("label", s.ManagedLabels), Annotations: parse("annotation", s.ManagedAnnotations), Name: s.ManagedNode, Disregard: s.Disregard}
	if reasons := validation.IsDNS1123Subdomain(s.ManagedNode); s.ManagedNode != "" && len(reasons) > 0 {
		problems = append(problems, fmt.Errorf("managed node %q is not a node's name: %s", s.ManagedNode, reasons[0]))
	}
	return scope, errors.Join(problems...)
}

// NodeScope selects the managed nodes, which match all of its fields. The zero value contains every node.
type NodeScope struct {
	Labels, Annotations labels.Selector
	Name                string
	// Disregard excludes nodes.
	Disregard disregard.Selectors
}

// Contains reports whether the node with this metadata is in the scope.
func (s NodeScope) Contains(node *metav1.ObjectMeta) bool {
	return (s.Name == "" || s.Name == node.Name) && !s.Disregard.Match(node) &&
		(s.Labels == nil || s.Labels.Matches(labels.Set(node.Labels))) &&
		(s.Annotations == nil || s.Annotations.Matches(labels.Set(node.Annotations)))
}
