// Package kubelet serves the kubelet API (logs, exec, attach and port-forward) for simulated
// nodes. It keeps no state: each response comes from the objects in the API server, or from a container that really runs.
package kubelet

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/fault"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/usage"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubestatus"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/podruntime"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/simconfig"
)

// Cluster reads the objects that the kubelet API needs.
type Cluster struct {
	Core     corev1client.CoreV1Interface
	PodRules func(context.Context, metav1.ListOptions) (*v1alpha1.PodRuleList, error)
	Defaults behavior.Defaults
	// Manages reports whether a node is simulated.
	Manages func(metav1.ObjectMeta) bool
	Kwok    kwokkind.Reader
	// Containers is nil unless containers may really run.
	Containers podruntime.Containers
	// Now is the cluster's time, which on a virtual clock is ahead of this goroutine's.
	Now func() time.Time
}

// Connect returns the cluster. It is not called before the first request.
type Connect func() (*Cluster, error)

// NewCluster reads the cluster as a simulator with these options does. It sends no request.
func NewCluster(connection *rest.Config, options simconfig.Settings, now func() time.Time) (*Cluster, error) {
	connection = rest.CopyConfig(connection)
	connection.ContentType = runtime.ContentTypeProtobuf
	core, err := corev1client.NewForConfig(connection)
	if err != nil {
		return nil, err
	}
	custom, err := crd.NewClient(connection)
	if err != nil {
		return nil, err
	}
	manages, err := options.Manages()
	return &Cluster{
		Core: core, PodRules: custom.PodRules.ListServed, Manages: manages, Now: now,
		Kwok:     kwokkind.Reader{Set: options.Kwok, Client: core.RESTClient()},
		Defaults: behavior.Defaults{FollowCommands: options.FollowCommands, CheckReferences: options.CheckReferences, Seed: options.PodSeed},
	}, err
}

// Behaviors returns how each pod behaves under the current PodRules.
func (c *Cluster) Behaviors(ctx context.Context) (func(*corev1.Pod) behavior.Pod, error) {
	var all []*v1alpha1.PodRule
	switch list, err := c.PodRules(ctx, metav1.ListOptions{}); {
	case err == nil:
		for index := range list.Items {
			all = append(all, &list.Items[index])
		}
	case !apierrors.IsNotFound(err):
		return nil, fmt.Errorf("list PodRules: %w", err)
	}
	rules := behavior.Compile(all)
	return func(pod *corev1.Pod) behavior.Pod {
		behaves, _ := behavior.For(pod, rules, c.Defaults) // The simulator reports bad values.
		return behaves
	}, nil
}

// CheckReachable returns an error that says why a node's kubelet does not answer, or nil if it does.
func (c *Cluster) CheckReachable(node *corev1.Node, now time.Time) error {
	if !c.Manages(node.ObjectMeta) {
		return fmt.Errorf("node %q is not one that kwokctl simulates", node.Name)
	}
	if fault.Active(node.Annotations, fault.SilentTypes, now) {
		return fmt.Errorf("node %q has a simulated outage, so its kubelet does not answer", node.Name)
	}
	return nil
}

// ReadUsage begins a reading of resource usage. For a container
// that no ResourceUsage covers, it uses PodRules and annotations.
func (c *Cluster) ReadUsage(ctx context.Context, meter *usage.Meter) (*usage.Reading, error) {
	behaviorOf, err := c.Behaviors(ctx)
	if err != nil {
		return nil, err
	}
	loads := behavior.NewLoads(c.Now(), func(namespace string, selector labels.Selector) ([]corev1.Pod, error) {
		pods, err := c.Core.Pods(namespace).List(ctx, metav1.ListOptions{LabelSelector: selector.String(), FieldSelector: "status.phase=" + string(corev1.PodRunning)})
		if err != nil {
			return nil, err
		}
		return pods.Items, nil
	})
	reading := meter.Read(ctx, c.Core, func(pod *corev1.Pod, container string) (corev1.ResourceList, error) {
		return behaviorOf(pod).Usage(container, loads)
	})
	if c.Containers != nil {
		reading.Actual = c.actualUsage
	}
	return reading, nil
}

func (c *Cluster) actualUsage(pod *corev1.Pod, container string) corev1.ResourceList {
	if status, _ := statusOf(pod, container); !kubestatus.InSandbox(status) {
		return nil
	}
	if used, runs := c.Containers.Usage(pod.UID, container); runs {
		return used
	}
	return corev1.ResourceList{corev1.ResourceCPU: {}, corev1.ResourceMemory: {}}
}
