// Package crd installs kwokctl's custom resources, and has clients and informers for them.
package crd

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// Client has a typed client for each kind.
type Client struct {
	NodeRules  *NodeRules
	NodeFleets *NodeFleets
	PodRules   *PodRules
	// Stages are served only if they were named to Install.
	Stages *Stages
}

type (
	// NodeRules is a client for NodeRules.
	NodeRules = Resource[*v1alpha1.NodeRule, *v1alpha1.NodeRuleList]
	// NodeFleets is a client for NodeFleets.
	NodeFleets = Resource[*v1alpha1.NodeFleet, *v1alpha1.NodeFleetList]
	// PodRules is a client for PodRules.
	PodRules = Resource[*v1alpha1.PodRule, *v1alpha1.PodRuleList]
	// Stages is a client for kwok's Stages.
	Stages = Resource[*kwokv1alpha1.Stage, *kwokv1alpha1.StageList]
)

// NewClient returns a Client for the cluster at config. It sends no request.
func NewClient(config *rest.Config) (*Client, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(v1alpha1.AddToScheme(scheme), kwokv1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.APIPath = "/apis"
	config.GroupVersion = &schema.GroupVersion{Group: v1alpha1.Group, Version: v1alpha1.Version}
	// Custom resources have no protobuf form.
	config.ContentType, config.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("make a client for %s: %w", v1alpha1.APIVersion, err)
	}
	config.GroupVersion = &schema.GroupVersion{Group: kwokv1alpha1.Group, Version: kwokv1alpha1.Version}
	kwokClient, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("make a client for %s: %w", kwokv1alpha1.APIVersion, err)
	}
	codec := runtime.NewParameterCodec(scheme)
	return &Client{
		NodeRules:  newResource("noderules", client, codec, &v1alpha1.NodeRule{}, &v1alpha1.NodeRuleList{}),
		NodeFleets: newResource("nodefleets", client, codec, &v1alpha1.NodeFleet{}, &v1alpha1.NodeFleetList{}),
		PodRules:   newResource("podrules", client, codec, &v1alpha1.PodRule{}, &v1alpha1.PodRuleList{}),
		Stages:     newResource("stages", kwokClient, codec, &kwokv1alpha1.Stage{}, &kwokv1alpha1.StageList{}),
	}, nil
}

// Object is a pointer to a custom resource.
type Object interface {
	comparable
	runtime.Object
	metav1.Object
}

// Resource is a client for one kind, with the methods of client-go's typed clients.
type Resource[T Object, L runtime.Object] struct {
	*gentype.ClientWithList[T, L]
	empty     T
	emptyList L
}

func newResource[T Object, L runtime.Object](plural string, client rest.Interface, codec runtime.ParameterCodec, empty T, emptyList L) *Resource[T, L] {
	return &Resource[T, L]{empty: empty, emptyList: emptyList, ClientWithList: gentype.NewClientWithList(plural, client, codec, metav1.NamespaceNone,
		func() T { return empty.DeepCopyObject().(T) },
		func() L { return emptyList.DeepCopyObject().(L) },
	)}
}

// NewInformer returns an informer for the caller to run. It starts from the server's latest state,
// and is empty for as long as the kind is not served.
func (r *Resource[T, L]) NewInformer() cache.TypedSharedIndexInformer[T] {
	source := cache.ToListWatcherWithWatchListSemantics(&cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
			workloop.ListLatest(&options)
			return r.ListServed(ctx, options)
		},
		WatchFuncWithContext: r.watchServed,
	}, workloop.NoWatchList{})
	return cache.NewTypedSharedIndexInformer[T](cache.NewSharedIndexInformer(source, r.empty, 0, cache.Indexers{}))
}

// Accepted returns the Accepted condition of an object, which is False if problem is set.
func Accepted(generation int64, problem error) metav1.Condition {
	accepted := metav1.Condition{Type: v1alpha1.ConditionAccepted, Status: metav1.ConditionTrue, Reason: "Valid", ObservedGeneration: generation}
	if problem != nil {
		accepted.Status, accepted.Reason, accepted.Message = metav1.ConditionFalse, "Invalid", fmt.Sprintf("%.4000s", problem)
	}
	return accepted
}
