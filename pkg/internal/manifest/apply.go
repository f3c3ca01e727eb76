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
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/interrupt"
)

const (
	fieldManager = "kwokctl"
	parallelism  = 16
	pollInterval = 25 * time.Millisecond
	// admissionPatience is how long after the last success a refusal may still be the cluster catching up.
	admissionPatience = 10 * time.Second
)

// Apply applies the objects by forced server-side apply, in an order that lets each find what it needs.
// It goes on after a failure, and the error names every object that failed, with its file. When it
// returns nil, the bundle's CRDs are served. progress may be nil; its calls do not overlap.
func (b *Bundle) Apply(ctx context.Context, config *rest.Config, progress func(done, total int)) error {
	if b.Len() == 0 {
		return nil
	}
	a, err := newApplier(config)
	if err != nil {
		return err
	}
	if progress != nil {
		a.progress = func(done int) { progress(done, b.Len()) }
	}
	if err := a.discover(ctx); err != nil {
		return err
	}
	var problems []error
	for _, tier := range tiers(b.objects) {
		failures := a.applyAll(ctx, tier)
		if rankOf(tier[0].GroupVersionKind().GroupKind()) == definitions {
			a.awaitDefinitions(ctx, tier, failures)
		}
		if ctx.Err() != nil {
			return errors.Join(append(problems, fmt.Errorf("apply manifests: %w", context.Cause(ctx)))...)
		}
		for i, err := range failures {
			if err != nil {
				problems = append(problems, tier[i].failed(err))
			}
		}
	}
	return errors.Join(problems...)
}

type applier struct {
	client    dynamic.Interface
	discovery *discovery.DiscoveryClient
	// served changes only between tiers.
	served catalog

	mutex       sync.Mutex
	progress    func(done int)
	done        int
	lastSuccess time.Time
}

func newApplier(config *rest.Config) (*applier, error) {
	config = rest.CopyConfig(config)
	// The number of workers is the limit.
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
			failures[i] = a.applyPatiently(ctx, o)
			return nil
		})
	}
	_ = group.Wait()
	return failures
}

func (a *applier) applyPatiently(ctx context.Context, o object) error {
	err := a.apply(ctx, o)
	for mayPass(err) && a.sinceSuccess() < admissionPatience && interrupt.Sleep(ctx, 2*pollInterval) {
		err = a.apply(ctx, o)
	}
	if err != nil {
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

// mayPass recognises the refusals that end by themselves: a controller has yet to make a new namespace's
// ServiceAccount or count a new quota, or admission has yet to see a new PriorityClass.
func mayPass(err error) bool {
	return apierrors.IsForbidden(err) &&
		regexp.MustCompile(`serviceaccount "default" not found|status unknown for quota|no PriorityClass with name`).MatchString(err.Error())
}

func (a *applier) apply(ctx context.Context, o object) error {
	kind := o.GroupVersionKind()
	resource, err := a.served.find(kind)
	if err != nil {
		return err
	}
	body, namespace := o.DeepCopy(), ""
	if resource.Namespaced {
		namespace = cmp.Or(o.GetNamespace(), metav1.NamespaceDefault)
	}
	body.SetNamespace(namespace)
	client := a.client.Resource(kind.GroupVersion().WithResource(resource.Name)).Namespace(namespace)
	if o.GetName() == "" {
		_, err := client.Create(ctx, body, metav1.CreateOptions{FieldManager: fieldManager, FieldValidation: metav1.FieldValidationStrict})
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
