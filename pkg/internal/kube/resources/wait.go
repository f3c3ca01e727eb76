package resources

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
)

// GetCRD reads a CustomResourceDefinition, for a caller that has no client of that group.
func GetCRD(ctx context.Context, client discovery.DiscoveryInterface, name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	result := client.RESTClient().Get().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", name).
		SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	body, err := result.Raw()
	if err != nil {
		return nil, result.Error() // Unlike err, this has the server's message.
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	return crd, json.Unmarshal(body, crd)
}

// OfCRD returns a resource for each version that a CRD serves. Only their names are set.
func OfCRD(crd *apiextensionsv1.CustomResourceDefinition) []Resource {
	var resources []Resource
	names := crd.Spec.Names
	for _, version := range crd.Spec.Versions {
		if version.Served {
			resources = append(resources, Resource{APIResource: metav1.APIResource{
				Group: crd.Spec.Group, Version: version.Name,
				Name: names.Plural, SingularName: names.Singular, ShortNames: names.ShortNames, Kind: names.Kind,
			}})
		}
	}
	return resources
}

// HasCRD reports whether the catalog has every version that a CRD serves.
func (c *Catalog) HasCRD(crd *apiextensionsv1.CustomResourceDefinition) bool {
	return !slices.ContainsFunc(OfCRD(crd), func(want Resource) bool { return c.byKind[want.GVK()].Name != want.Name })
}

// WaitForCRD waits until a CRD is established and discovery lists it, and refreshes the catalog as needed.
// The timeout counts from start, so that several calls can share one. It checks at least once.
func (c *Catalog) WaitForCRD(ctx context.Context, client discovery.DiscoveryInterface, name string, start time.Time, timeout time.Duration) error {
	polling, cancel := context.WithDeadline(ctx, start.Add(timeout))
	defer cancel()
	// It usually takes only a few milliseconds.
	backoff := wait.Backoff{Duration: 2 * time.Millisecond, Factor: 1.5, Steps: math.MaxInt, Cap: 25 * time.Millisecond}
	err := backoff.DelayFunc().Until(polling, true, true, func(context.Context) (bool, error) {
		crd, err := GetCRD(ctx, client, name)
		switch {
		case err != nil:
			return false, err
		case apihelpers.IsCRDConditionFalse(crd, apiextensionsv1.NamesAccepted):
			return false, errors.New("its names clash with those of another CustomResourceDefinition: " + apihelpers.FindCRDCondition(crd, apiextensionsv1.NamesAccepted).Message)
		case !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established):
			return false, nil
		case c.HasCRD(crd):
			return true, nil
		}
		refreshed, err := Discover(ctx, client)
		if err == nil {
			*c = refreshed
		}
		return c.HasCRD(crd), err
	})
	switch {
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("wait for it to be served: %w", context.Cause(ctx))
	case wait.Interrupted(err) && polling.Err() != nil:
		return fmt.Errorf("still not served after %s; see the log of kube-apiserver", timeout)
	}
	return err
}

// RetryAdmission repeats a write that was rejected only because admission reads from caches that lag behind earlier
// writes. transient recognises those errors, and must in the end say no. The result is that of the last write.
func RetryAdmission(ctx context.Context, transient func(error) bool, write func() error) (err error) {
	_ = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(context.Context) (bool, error) {
		err = write()
		return err == nil || !transient(err), nil
	})
	return err
}
