// Package skewcheck checks the versions in any running cluster against the version skew policy. It only reads.
package skewcheck

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/release/skew"
)

// Observation is one instance of a component, and the version that it reports.
type Observation struct {
	Component, Instance, Version string
}

// Inventory is the component versions that a cluster reports.
type Inventory struct {
	Server skew.Server
	// ServerVersion is the API server's version as it reports it.
	ServerVersion string
	Observations  []Observation
	// Hidden says what could not be seen.
	Hidden []string
}

// Gather reads the API server's version and every node's. With pods, it also
// reads the images of the control plane's pods, where a cluster shows them as kubeadm does.
func Gather(ctx context.Context, client kubernetes.Interface, pods bool) (*Inventory, error) {
	info, err := discovery.ToDiscoveryInterfaceWithContext(client.Discovery()).ServerVersionWithContext(ctx)
	if err != nil {
		return nil, fmt.Errorf("ask the API server for its version: %w", err)
	}
	inventory := &Inventory{ServerVersion: info.GitVersion, Server: skew.Server{
		Version:               skew.ParseReported(info.GitVersion),
		EmulationMinor:        skew.ReportedMinor(info.EmulationMinor),
		MinCompatibilityMinor: skew.ReportedMinor(info.MinCompatibilityMinor),
	}}
	err = resources.Each(ctx, client.CoreV1().Nodes().List, metav1.ListOptions{}, func(node *corev1.Node) error {
		inventory.add(skew.Kubelet, node.Name, node.Status.NodeInfo.KubeletVersion)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list nodes: %w", err)
	}
	if pods {
		err = inventory.addPods(ctx, client)
	}
	return inventory, err
}

func (i *Inventory) add(component, instance, version string) {
	i.Observations = append(i.Observations, Observation{component, instance, version})
}

// podKinds are the components that run as pods in kube-system, with their name as a label's value.
var podKinds = []struct {
	component, label string
	// expected says that every cluster has one, so that its absence means it is hidden.
	expected bool
}{
	{skew.Etcd, "component", false},
	{skew.KubeControllerManager, "component", true},
	{skew.KubeScheduler, "component", true},
	{skew.KubeProxy, "k8s-app", false},
}

// Observe finds the versions in nodes and pods that have been read already.
func Observe(nodes []*corev1.Node, pods []*corev1.Pod) []Observation {
	var inventory Inventory
	for _, node := range nodes {
		inventory.add(skew.Kubelet, node.Name, node.Status.NodeInfo.KubeletVersion)
	}
	for _, pod := range pods {
		for _, kind := range podKinds {
			if pod.Namespace == metav1.NamespaceSystem && pod.Labels[kind.label] == kind.component {
				inventory.addPod(kind.component, pod)
			}
		}
	}
	return inventory.Observations
}

func (i *Inventory) addPod(component string, pod *corev1.Pod) {
	// A sidecar may come first.
	main := max(0, slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == component }))
	i.add(component, pod.Name, imageTag(pod.Spec.Containers[main].Image))
}

func (i *Inventory) addPods(ctx context.Context, client kubernetes.Interface) error {
	for _, kind := range podKinds {
		list, err := client.CoreV1().Pods(metav1.NamespaceSystem).List(ctx, metav1.ListOptions{LabelSelector: kind.label + "=" + kind.component})
		if apierrors.IsForbidden(err) {
			i.Hidden = append(i.Hidden, "only nodes were checked, as you may not list the pods in "+metav1.NamespaceSystem)
			return nil
		}
		if err != nil {
			return fmt.Errorf("list the pods of %s: %w", kind.component, err)
		}
		if len(list.Items) == 0 && kind.expected {
			i.Hidden = append(i.Hidden, kind.component+" was not checked, as the cluster shows no pod of it")
		}
		for _, pod := range list.Items {
			i.addPod(kind.component, &pod)
		}
	}
	return nil
}

func imageTag(image string) string {
	name, _, _ := strings.Cut(image, "@")
	_, tag, _ := strings.Cut(name[strings.LastIndex(name, "/")+1:], ":")
	return tag
}

// AddKnown adds the components of one of our clusters, which do not run as pods.
func (i *Inventory) AddKnown(set skew.Set) {
	for _, choice := range set {
		if choice.Name != skew.Etcd && choice.Name != skew.KubeControllerManager && choice.Name != skew.KubeScheduler {
			continue
		}
		var version string
		if choice.Version != nil {
			version = "v" + choice.Version.String()
		}
		i.add(choice.Name, choice.Name, version)
	}
}
