package manifest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

const (
	fieldManager = "kwokctl"
	parallelism  = 16
	pollInterval = 25 * time.Millisecond
	// retryTimeout is how long after the last successful write a transient error is still retried.
	retryTimeout = 10 * time.Second
)

// Apply applies the objects by forced server-side apply, in dependency order. It continues after a failure, and the error names
// every object that failed, with its file. When it returns nil, the bundle's CRDs are served and, with AwaitAdmission, its
// policies, webhooks and quotas are enforced. progress may be nil, and is never called concurrently.
func (b *Bundle) Apply(ctx context.Context, config *rest.Config, progress func(done, total int)) error {
	if b.Len() == 0 {
		return nil
	}
	a, err := newApplier(config)
	if err != nil {
		return err
	}
	a.awaitQuotas, a.retryWebhooks = b.AwaitQuotas, b.RetryWebhooks
	if progress != nil {
		a.progress = func(done int) { progress(done, b.Len()) }
	}
	if a.served, err = resources.Discover(ctx, a.discovery); err != nil {
		return err
	}
	var problems []error
	for _, tier := range tiers(b.objects) {
		failures := a.applyAll(ctx, tier)
		if rankOf(tier[0]) == definitions {
			a.waitForCRDs(ctx, tier, failures)
		}
		if ctx.Err() != nil {
			return errors.Join(append(problems, interruptedError(tier, failures, context.Cause(ctx)))...)
		}
		for i, err := range failures {
			if err != nil {
				problems = append(problems, tier[i].failed(err))
			}
		}
		if len(problems) == 0 && b.AwaitAdmission {
			if err := a.waitForAdmission(ctx, tier); err != nil {
				return err
			}
		}
	}
	return errors.Join(problems...)
}

// interruptedError names the first object that was not applied when ctx ended, with its last error.
func interruptedError(tier []object, failures []error, cause error) error {
	for i, err := range failures {
		switch {
		case err == nil:
		case errors.Is(err, cause):
			return tier[i].failed(err)
		default:
			return tier[i].failed(fmt.Errorf("%w (%w)", cause, err))
		}
	}
	return fmt.Errorf("apply manifests: %w", cause)
}

type applier struct {
	awaitQuotas, retryWebhooks bool
	client                     dynamic.Interface
	discovery                  *discovery.DiscoveryClient
	// served changes only between tiers.
	served resources.Catalog

	mutex       sync.Mutex
	progress    func(done int)
	done        int
	lastSuccess time.Time
}

func newApplier(config *rest.Config) (*applier, error) {
	config = rest.CopyConfig(config)
	// No rate limit: the number of workers bounds the load.
	config.QPS, config.RateLimiter = -1, nil
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &applier{client: client, discovery: discoveryClient, progress: func(int) {}, lastSuccess: time.Now()}, nil
}

// applyAll returns each object's error at its index.
func (a *applier) applyAll(ctx context.Context, objects []object) []error {
	failures := make([]error, len(objects))
	var group errgroup.Group
	group.SetLimit(parallelism)
	for i, o := range objects {
		group.Go(func() error {
			failures[i] = a.applyWithRetries(ctx, o)
			return nil
		})
	}
	_ = group.Wait()
	return failures
}

func (a *applier) applyWithRetries(ctx context.Context, o object) error {
	transient := func(err error) bool {
		return (IsTransient(err) || a.retryWebhooks && isFailedCall(err)) && a.sinceSuccess() < retryTimeout
	}
	if err := resources.RetryAdmission(ctx, transient, func() error { return a.apply(ctx, o) }); err != nil {
		return err
	}
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.done++
	a.lastSuccess = time.Now()
	a.progress(a.done)
	return nil
}

func (a *applier) sinceSuccess() time.Duration {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	return time.Since(a.lastSuccess)
}

// IsTransient recognises the errors that go away by themselves: a controller has yet to create a new namespace's
// ServiceAccount or count a new quota, admission has yet to see a new PriorityClass or a webhook's Service, or
// the daemon has yet to add its CA to the bundle of a skipped webhook.
func IsTransient(err error) bool {
	if apierrors.IsInternalError(err) {
		return regexp.MustCompile(`failed calling webhook .*(service "[^"]+" not found|certificate signed by unknown authority)`).MatchString(err.Error())
	}
	return apierrors.IsForbidden(err) &&
		regexp.MustCompile(`serviceaccount "default" not found|status unknown for quota|no PriorityClass with name`).MatchString(err.Error())
}

func isFailedCall(err error) bool {
	return regexp.MustCompile(`failed calling webhook|conversion webhook for .* failed`).MatchString(err.Error())
}

// resourceOf returns the client for an object's kind and namespace.
func (a *applier) resourceOf(o *unstructured.Unstructured) (dynamic.ResourceInterface, error) {
	resource, served := a.served.ForKind(o.GroupVersionKind())
	if !served {
		return nil, a.unknownKindError(o.GroupVersionKind())
	}
	return a.client.Resource(resource.GVR()).Namespace(a.namespaceOf(o)), nil
}

func (a *applier) namespaceOf(o *unstructured.Unstructured) string {
	if resource, _ := a.served.ForKind(o.GroupVersionKind()); !resource.Namespaced {
		return ""
	}
	return cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
}

func (a *applier) create(ctx context.Context, o *unstructured.Unstructured, dryRun ...string) (*unstructured.Unstructured, error) {
	client, err := a.resourceOf(o)
	if err != nil {
		return nil, err
	}
	return client.Create(ctx, o, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict, DryRun: dryRun})
}

func (a *applier) apply(ctx context.Context, o object) error {
	body := o.DeepCopy()
	body.SetNamespace(a.namespaceOf(body))
	if o.GetName() == "" {
		_, err := a.create(ctx, body)
		return err
	}
	client, err := a.resourceOf(body)
	if err != nil {
		return err
	}
	data, err := body.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = client.Patch(ctx, o.GetName(), types.ApplyPatchType, data,
		metav1.PatchOptions{FieldManager: fieldManager, Force: new(true), FieldValidation: metav1.FieldValidationStrict})
	return err
}
