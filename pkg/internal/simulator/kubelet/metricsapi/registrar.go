package metricsapi

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	registration "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration/v1/helper"
	registrationclient "k8s.io/kube-aggregator/pkg/client/clientset_generated/clientset/typed/apiregistration/v1"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kwokctl/kwokctl/pkg/internal/base/process"
)

// registerTimeout bounds a registration, which takes some tens of milliseconds.
const registerTimeout = 30 * time.Second

const pollInterval = 5 * time.Millisecond

// Registrar manages the APIService and the other objects through which the API server finds the API.
type Registrar struct {
	client      kubernetes.Interface
	apiServices registrationclient.APIServiceInterface
}

// NewRegistrar sends no request.
func NewRegistrar(connection *rest.Config) (*Registrar, error) {
	connection = rest.CopyConfig(connection)
	connection.WarningHandler = rest.NoWarnings{}
	client, err := kubernetes.NewForConfig(connection)
	if err != nil {
		return nil, err
	}
	aggregator, err := registrationclient.NewForConfig(connection)
	if err != nil {
		return nil, err
	}
	return &Registrar{client: client, apiServices: aggregator.APIServices()}, nil
}

// Register creates the missing objects, and returns once clients can discover the API.
// If the APIService is someone else's, it changes nothing. endpoint is the API's
// synthetic IPv4 address, and invalid unless the API server routes to endpoints.
func (r *Registrar) Register(ctx context.Context, endpoint netip.Addr) error {
	ctx, cancel := context.WithTimeout(ctx, registerTimeout)
	defer cancel()
	switch current, err := r.apiServices.Get(ctx, apiServiceName, metav1.GetOptions{}); {
	case err == nil && !isOurs(current):
		return nil
	case ignoreNotFound(err) != nil:
		return err
	}
	var group errgroup.Group
	group.Go(func() error { return ensure(ctx, r.client.RbacV1().ClusterRoles(), role()) })
	group.Go(func() error {
		if err := r.ensureService(ctx, endpoint); err != nil {
			return err
		}
		wanted, err := apiService()
		if err != nil {
			return err
		}
		if err := ensure(ctx, r.apiServices, wanted); err != nil {
			return err
		}
		return r.awaitDiscovery(ctx)
	})
	return group.Wait()
}

// Withdraw removes our APIService, which would block the deletion of
// namespaces if nothing answered for it, and the objects that go with it.
func (r *Registrar) Withdraw(ctx context.Context) error {
	current, err := r.apiServices.Get(ctx, apiServiceName, metav1.GetOptions{})
	if err != nil || !isOurs(current) {
		return ignoreNotFound(err)
	}
	// Deleting a Service deletes its Endpoints too.
	return errors.Join(
		ignoreNotFound(r.client.RbacV1().ClusterRoles().Delete(ctx, roleName, metav1.DeleteOptions{})),
		ignoreNotFound(r.client.DiscoveryV1().EndpointSlices(metav1.NamespaceSystem).Delete(ctx, serviceName, metav1.DeleteOptions{})),
		ignoreNotFound(r.client.CoreV1().Services(metav1.NamespaceSystem).Delete(ctx, serviceName, metav1.DeleteOptions{})),
		ignoreNotFound(r.apiServices.Delete(ctx, apiServiceName, *metav1.NewPreconditionDeleteOptions(string(current.UID)))),
	)
}

func (r *Registrar) ensureService(ctx context.Context, endpoint netip.Addr) error {
	services, wanted := r.client.CoreV1().Services(metav1.NamespaceSystem), service(endpoint.IsValid())
	if current, err := services.Get(ctx, serviceName, metav1.GetOptions{}); err == nil && current.Spec.Type != wanted.Spec.Type {
		if err := services.Delete(ctx, serviceName, metav1.DeleteOptions{}); err != nil {
			return err
		}
	}
	// A new API server is ready a moment before it has made the namespace.
	err := process.WaitHealthy(ctx, pollInterval, func(context.Context) error {
		_, err := r.client.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}
	if err := ensure(ctx, services, wanted); err != nil || !endpoint.IsValid() {
		return err
	}
	sliceClient, endpointsClient := r.client.DiscoveryV1().EndpointSlices(metav1.NamespaceSystem), r.client.CoreV1().Endpoints(metav1.NamespaceSystem)
	slice := endpointSlice(endpoint)
	// A snapshot of a cluster with other ranges restores a different address.
	if current, err := sliceClient.Get(ctx, serviceName, metav1.GetOptions{}); err == nil && !equality.Semantic.DeepEqual(current.Endpoints, slice.Endpoints) {
		err := errors.Join(
			ignoreNotFound(endpointsClient.Delete(ctx, serviceName, metav1.DeleteOptions{})),
			ignoreNotFound(sliceClient.Delete(ctx, serviceName, metav1.DeleteOptions{})),
		)
		if err != nil {
			return err
		}
	}
	return errors.Join(ensure(ctx, sliceClient, slice), ensure(ctx, endpointsClient, endpoints(endpoint)))
}

// awaitDiscovery waits for three things that follow each other: the condition,
// the proxy, and the aggregated document in the releases that have one.
func (r *Registrar) awaitDiscovery(ctx context.Context) error {
	return process.WaitHealthy(ctx, pollInterval, func(context.Context) error {
		current, err := r.apiServices.Get(ctx, apiServiceName, metav1.GetOptions{})
		if err != nil || !isOurs(current) {
			return err
		}
		if !helper.IsAPIServiceConditionTrue(current, registration.Available) {
			return fmt.Errorf("APIService %s is not available: %v", apiServiceName, current.Status.Conditions)
		}
		if err := r.client.Discovery().RESTClient().Get().AbsPath(root).MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		aggregated, ok := r.client.Discovery().(discovery.AggregatedDiscoveryInterface)
		if !ok {
			return nil
		}
		_, resources, _, err := aggregated.GroupsAndMaybeResources()
		if err == nil && len(resources) > 0 && resources[schema.GroupVersion{Group: metrics.GroupName, Version: version}] == nil {
			return fmt.Errorf("discovery does not list %s", groupVersion)
		}
		return err
	})
}

type creator[T metav1.Object] interface {
	Get(context.Context, string, metav1.GetOptions) (T, error)
	Create(context.Context, T, metav1.CreateOptions) (T, error)
}

// ensure reads first, so that a restart writes nothing that a user's webhook could refuse.
func ensure[T metav1.Object](ctx context.Context, client creator[T], object T) error {
	_, err := client.Get(ctx, object.GetName(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		_, err = client.Create(ctx, object, metav1.CreateOptions{})
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("create %s: %w", object.GetName(), err)
	}
	return nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
