package crd

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	definitionclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/typed/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/yaml"

	"github.com/kwokctl/kwokctl/kustomize"
	kwokv1alpha1 "github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/kwokkind"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

const (
	// servingTimeout bounds the wait for a definition that the server has stored but does not serve.
	servingTimeout = 30 * time.Second
	// createDelayWindow is the maximum time for which any Kubernetes release treats a definition as new.
	createDelayWindow = 5 * time.Second
)

// Definitions returns the CustomResourceDefinitions of our own kinds, and of the named kinds of kwok.
func Definitions(kwokKinds []string) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	files, err := fs.Glob(kustomize.Definitions, "crd/bases/"+v1alpha1.Group+"_*.yaml")
	if err != nil {
		return nil, err
	}
	for _, kind := range kwokkind.All() {
		if slices.Contains(kwokKinds, kind.Name) {
			files = append(files, "crd/bases/"+kwokv1alpha1.Group+"_"+kind.Plural+".yaml")
		}
	}
	definitions := make([]*apiextensionsv1.CustomResourceDefinition, len(files))
	for i, file := range files {
		text, err := kustomize.Definitions.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if err := yaml.Unmarshal(text, &definitions[i]); err != nil {
			return nil, fmt.Errorf("read %s: %w", file, err)
		}
		apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(&definitions[i].Spec)
	}
	return definitions, nil
}

// Install creates the definitions that the cluster lacks and updates those that
// differ. It returns once every kind is served and can be discovered.
func Install(ctx context.Context, config *rest.Config, kwokKinds []string) error {
	definitions, err := Definitions(kwokKinds)
	if err != nil {
		return err
	}
	return install(ctx, config, definitions)
}

// InstallKwoks is Install without our own kinds, for a simulator that would not act on them.
func InstallKwoks(ctx context.Context, config *rest.Config, kwokKinds []string) error {
	definitions, err := Definitions(kwokKinds)
	if err != nil {
		return err
	}
	return install(ctx, config, slices.DeleteFunc(definitions, func(d *apiextensionsv1.CustomResourceDefinition) bool { return d.Spec.Group == v1alpha1.Group }))
}

func install(ctx context.Context, config *rest.Config, definitions []*apiextensionsv1.CustomResourceDefinition) error {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	config.QPS, config.RateLimiter = -1, nil
	client, err := clientset.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("make a client for custom resource definitions: %w", err)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for _, definition := range definitions {
		group.Go(func() error {
			err := put(groupCtx, client.ApiextensionsV1().CustomResourceDefinitions(), definition)
			if err == nil {
				err = await(groupCtx, func(ctx context.Context) error { return served(ctx, client.RESTClient(), definition) })
			}
			if err == nil {
				err = SkipCreateDelay(groupCtx, client.ApiextensionsV1().CustomResourceDefinitions(), definition.Name)
			}
			if err != nil {
				return fmt.Errorf("install the custom resource definition %s: %w", definition.Name, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return await(ctx, func(ctx context.Context) error {
		catalog, err := resources.Discover(ctx, client.DiscoveryClient)
		for _, definition := range definitions {
			if err == nil && !catalog.HasCRD(definition) {
				return fmt.Errorf("discovery does not list %s", definition.Name)
			}
		}
		return err
	})
}

func put(ctx context.Context, client definitionclient.CustomResourceDefinitionInterface, wanted *apiextensionsv1.CustomResourceDefinition) error {
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, raced, func() error {
		stored, err := client.Get(ctx, wanted.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			_, err = client.Create(ctx, wanted, metav1.CreateOptions{})
		case err == nil && !equality.Semantic.DeepEqual(stored.Spec, wanted.Spec):
			stored.Spec = wanted.Spec
			_, err = client.Update(ctx, stored, metav1.UpdateOptions{})
		}
		return err
	})
}

// SkipCreateDelay backdates a new definition's Established condition. While that is
// recent, the API server delays every create so that its replicas can catch up, and
// the first `kubectl apply` would take longer than creating the cluster did.
func SkipCreateDelay(ctx context.Context, client definitionclient.CustomResourceDefinitionInterface, name string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored, err := client.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		established := apihelpers.FindCRDCondition(stored, apiextensionsv1.Established)
		if established == nil || time.Since(established.LastTransitionTime.Time) >= createDelayWindow {
			return nil
		}
		established.LastTransitionTime.Time = established.LastTransitionTime.Add(-createDelayWindow)
		_, err = client.UpdateStatus(ctx, stored, metav1.UpdateOptions{})
		return err
	})
}

// await repeats check until it passes: at first within milliseconds, as that is all it usually takes.
func await(ctx context.Context, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, servingTimeout)
	defer cancel()
	var problem error
	pace := wait.Backoff{Duration: 2 * time.Millisecond, Factor: 1.2, Steps: 25}
	if pace.DelayFunc().Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		problem = check(ctx)
		return problem == nil, nil
	}) != nil {
		return fmt.Errorf("wait for it to be served: %w", problem)
	}
	return nil
}

func served(ctx context.Context, client rest.Interface, definition *apiextensionsv1.CustomResourceDefinition) error {
	// A server whose cache of the kind is still filling would have the client sleep for a second.
	return client.Get().AbsPath("/apis", definition.Spec.Group, definition.Spec.Versions[0].Name, definition.Spec.Names.Plural).
		Param("limit", "1").MaxRetries(0).Do(ctx).Error()
}
