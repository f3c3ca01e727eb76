package manifest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	quota "k8s.io/apiserver/pkg/quota/v1"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kwokctl/kwokctl/pkg/internal/base/interrupt"
)

const (
	// admissionTimeout allows for a policy's paramKind, which the API server may look up only every 30 seconds.
	admissionTimeout = time.Minute
	// unobservableDelay is how long to wait when no probe can succeed. The API server reloads its policies every second.
	unobservableDelay = 2 * time.Second
)

// waitForAdmission waits until admission enforces the applied objects. Admission reads them
// from caches, so a request that follows at once could bypass them.
func (a *applier) waitForAdmission(ctx context.Context, objects []object) error {
	var quotas errgroup.Group
	quotas.SetLimit(parallelism)
	for _, o := range objects {
		if o.is("ResourceQuota") && a.awaitQuotas {
			quotas.Go(func() error { return a.waitForQuotaStatus(ctx, o) })
		}
	}
	if err := quotas.Wait(); err != nil {
		return err
	}
	var probes errgroup.Group
	probes.SetLimit(parallelism)
	for _, p := range a.probesFor(objects) {
		probes.Go(func() error {
			if err := a.runProbe(ctx, p); err != nil {
				return p.subject.failed(fmt.Errorf("wait for it to be in force: %w", err))
			}
			return nil
		})
	}
	return probes.Wait()
}

// waitForQuotaStatus waits for the quota controller, as admission reads a quota's status and not its spec.
func (a *applier) waitForQuotaStatus(ctx context.Context, o object) error {
	client, err := a.resourceOf(o.Unstructured)
	if err != nil || o.GetName() == "" {
		return err
	}
	err = poll(ctx, "see the log of kube-controller-manager", func() (bool, error) {
		stored, err := client.Get(ctx, o.GetName(), metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		var current corev1.ResourceQuota
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &current)
		return quota.Equals(current.Spec.Hard, current.Status.Hard), err
	})
	if err != nil {
		return o.failed(fmt.Errorf("wait for the quota controller to fill in its status: %w", err))
	}
	return nil
}

func (a *applier) runProbe(ctx context.Context, p probe) (err error) {
	if p.dryRunFirst {
		_, _ = a.create(ctx, p.request, metav1.DryRunAll)
	}
	for _, marker := range p.markers {
		if _, rejection := a.create(ctx, marker); rejection != nil {
			if ctx.Err() == nil && marker.GroupVersionKind().Group == admissionGroup {
				return fmt.Errorf("create the temporary %s %s: %w", marker.GetKind(), marker.GetName(), rejection)
			}
			// Other kinds are themselves subject to the user's policies and webhooks.
			interrupt.Sleep(ctx, unobservableDelay)
			return context.Cause(ctx)
		}
		defer func() {
			// An interrupted `create cluster` deletes the whole cluster anyway.
			if ctx.Err() == nil {
				err = errors.Join(err, a.deleteMarker(ctx, marker))
			}
		}()
	}
	began, pluginSeen := time.Now(), false
	return poll(ctx, "see the log of kube-apiserver", func() (bool, error) {
		admitted, rejection := a.create(ctx, p.request, metav1.DryRunAll)
		switch {
		case p.succeeded(admitted, rejection):
			return true, nil
		case ctx.Err() != nil, time.Since(began) < unobservableDelay:
			return false, nil
		case len(p.markers) == 0, rejection != nil && !strings.Contains(rejection.Error(), markerPrefix):
			// One of the user's own policies or webhooks handles the request first.
			return true, nil
		}
		var err error
		if !pluginSeen {
			pluginSeen, err = a.hasPlugin(ctx, p.plugin)
		}
		return !pluginSeen, err
	})
}

func (a *applier) deleteMarker(ctx context.Context, marker *unstructured.Unstructured) error {
	client, err := a.resourceOf(marker)
	if err == nil {
		err = client.Delete(ctx, marker.GetName(), metav1.DeleteOptions{})
	}
	if err != nil {
		return fmt.Errorf("delete the temporary %s %s: %w", marker.GetKind(), marker.GetName(), err)
	}
	return nil
}

// hasPlugin reads the API server's metrics, which name each admission plugin that has seen a request.
func (a *applier) hasPlugin(ctx context.Context, plugin string) (bool, error) {
	metrics, err := a.discovery.RESTClient().Get().AbsPath("/metrics").DoRaw(ctx)
	if err != nil {
		return false, fmt.Errorf("read the API server's metrics: %w", err)
	}
	return strings.Contains(string(metrics), `apiserver_admission_controller_admission_duration_seconds_count{name="`+plugin+`"`), nil
}

// poll calls done until it is true or fails, for up to admissionTimeout. The timeout does not cancel a request in flight.
func poll(ctx context.Context, hint string, done func() (bool, error)) (err error) {
	timedOut := wait.PollUntilContextTimeout(ctx, pollInterval, admissionTimeout, true, func(context.Context) (finished bool, _ error) {
		finished, err = done()
		return finished || err != nil, nil
	})
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case timedOut != nil:
		return fmt.Errorf("not done after %s; %s", admissionTimeout, hint)
	}
	return err
}
