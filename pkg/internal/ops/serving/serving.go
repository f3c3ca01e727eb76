// Package serving waits for what an install needs of pods: the webhooks and aggregated APIs of those that really run,
// an add-on's controller, and a chart's hooks. It fails early if a pod will not start, and names the pod and the cause.
package serving

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
	"github.com/kwokctl/kwokctl/pkg/internal/base/ui"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/servicepods"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/manifest"
)

const pollInterval = 200 * time.Millisecond

// Options say what a cluster has.
type Options struct {
	// Runs reports whether the containers of an image really run.
	Runs func(image string) bool
	// Admission is false if the API server calls no admission webhook, and Scheduler if no scheduler runs.
	Admission, Scheduler bool
}

// Cluster waits in one cluster.
type Cluster struct {
	config  *rest.Config
	client  kubernetes.Interface
	options Options
}

// New makes no request.
func New(config *rest.Config, options Options) (*Cluster, error) {
	client, err := kubernetes.NewForConfig(config)
	return &Cluster{config, client, options}, err
}

// await calls check until it finds no problem. If ctx ends, or a pod will not start, the error has the last problem and its pod.
func (c *Cluster) await(ctx context.Context, check func() (*problem, error)) error {
	var last *problem
	for {
		found, err := check()
		if err == nil && found == nil {
			return nil
		}
		if err == nil {
			last, err = found, c.requireStartable(ctx, found)
		}
		if err == nil {
			interrupt.Sleep(ctx, pollInterval)
		}
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		switch {
		case err == nil:
		case last == nil || errors.Is(ctx.Err(), context.Canceled):
			return err
		default:
			return fmt.Errorf("%s: %w%s", ui.Printable(last.text), err, c.describe(context.WithoutCancel(ctx), last))
		}
	}
}

// AwaitServers waits until the API server gets an answer from each webhook and APIService whose pods really run.
func (c *Cluster) AwaitServers(ctx context.Context) error {
	servers, err := c.servers(ctx)
	if err != nil || len(servers) == 0 {
		return err
	}
	// Most of the time goes here, where a check is cheap.
	if err := c.await(ctx, func() (*problem, error) { return firstProblem(ctx, servers, c.checkEndpoints) }); err != nil {
		return err
	}
	caller, err := manifest.NewCaller(ctx, c.config)
	if err != nil {
		return err
	}
	answered := sets.New[string]()
	check := func(ctx context.Context, s server) (cause string, err error) {
		key := fmt.Sprintf("%s/%s:%d %x %s", s.service.Namespace, s.service.Name, ptr.Deref(s.service.Port, 443), s.caBundle, s.api)
		if answered.Has(key) {
			return "", nil
		}
		switch cause, err = c.checkEndpoints(ctx, s); {
		case cause != "" || err != nil:
		case s.api != "":
			cause = c.checkAPI(ctx, s)
		case c.options.Admission:
			if cause, err = caller.Call(ctx, s.service, s.caBundle); cause != "" && len(s.caBundle) == 0 {
				cause = "it has no caBundle, so what fills that in must be applied with it or before it: " + cause
			}
		}
		if cause == "" && err == nil {
			answered.Insert(key)
		}
		return cause, err
	}
	err = c.await(ctx, func() (*problem, error) {
		// A controller writes its caBundle when it starts, and may add webhooks.
		servers, err := c.servers(ctx)
		if err != nil {
			return nil, err
		}
		return firstProblem(ctx, servers, check)
	})
	if err != nil || !c.options.Admission {
		return err
	}
	return caller.AwaitCaches(ctx)
}

func firstProblem(ctx context.Context, servers []server, check func(context.Context, server) (string, error)) (*problem, error) {
	for _, s := range servers {
		if cause, err := check(ctx, s); err != nil {
			return nil, err
		} else if cause != "" {
			return &problem{fmt.Sprintf("%s does not answer (%s)", s.user, cause), s.service.Namespace, s.pods}, nil
		}
	}
	return nil, nil
}

func (c *Cluster) checkEndpoints(ctx context.Context, s server) (cause string, err error) {
	list, err := c.client.DiscoveryV1().EndpointSlices(s.service.Namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + s.service.Name})
	if err != nil {
		return "", err
	}
	for _, slice := range list.Items {
		if slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) }) {
			return "", nil
		}
	}
	return fmt.Sprintf("the Service %s/%s has no ready pod", s.service.Namespace, s.service.Name), nil
}

// checkAPI also makes a request, as the condition Available is set without a check of the certificate.
func (c *Cluster) checkAPI(ctx context.Context, s server) (cause string) {
	if s.unavailable != "" {
		return s.unavailable
	}
	if err := c.client.Discovery().RESTClient().Get().AbsPath("/apis", s.api).Timeout(5 * time.Second).Do(ctx).Error(); err != nil {
		return err.Error()
	}
	// Clients find kinds in the API server's own copy of the discovery document.
	_, _, err := c.client.Discovery().ServerGroupsAndResources()
	failed, _ := discovery.GroupDiscoveryFailedErrorGroups(err)
	for api, failure := range failed {
		if api.String() == s.api {
			return failure.Error()
		}
	}
	return ""
}

// SimulatedImages returns the images of the cluster's workloads and pods, or none if one of them really runs.
func (c *Cluster) SimulatedImages(ctx context.Context) ([]string, error) {
	found, err := servicepods.Matching(ctx, c.client, metav1.NamespaceAll, labels.Everything())
	if err != nil {
		return nil, err
	}
	jobs, err := c.client.BatchV1().Jobs(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	specs := slices.Concat(found.Expected, found.ScaledDown)
	for _, job := range jobs.Items {
		specs = append(specs, job.Spec.Template.Spec)
	}
	images := sets.New[string]()
	for _, spec := range specs {
		for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
			if c.options.Runs(container.Image) {
				return nil, nil
			}
			images.Insert(container.Image)
		}
	}
	return sets.List(images), nil
}

// AwaitDeployments waits until each Deployment with a container of the image has a ready pod.
func (c *Cluster) AwaitDeployments(ctx context.Context, image string) error {
	return c.await(ctx, func() (*problem, error) {
		deployments, err := c.client.AppsV1().Deployments("").List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, d := range deployments.Items {
			hasImage := slices.ContainsFunc(d.Spec.Template.Spec.Containers, func(container corev1.Container) bool { return container.Image == image })
			if hasImage && d.Status.ReadyReplicas < min(ptr.Deref(d.Spec.Replicas, 1), 1) {
				pods, err := metav1.LabelSelectorAsSelector(d.Spec.Selector)
				return &problem{fmt.Sprintf("the Deployment %s/%s has no ready pod", d.Namespace, d.Name), d.Namespace, pods}, err
			}
		}
		return nil, nil
	})
}
