package snapshot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"

	"github.com/kwokctl/kwokctl/pkg/internal/base/atomicfile"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/dump"
)

// The defaults of SaveOptions.
const (
	DefaultPageSize   = 500
	DefaultPageBuffer = 10
)

// SaveOptions say what goes into a file. The zero value saves all, Secrets' values included.
type SaveOptions struct {
	// Filters are the resources to save, and Excluded those not to, as kubectl names them.
	Filters, Excluded []string
	// Namespaces, if any, limit the resources that have one.
	Namespaces []string
	// WithoutSecrets keeps only the keys of Secrets, and masks copies of their values in other objects.
	WithoutSecrets bool
	// ForClone leaves out webhooks and APIServices and disables HPA scale-down, as a clone runs no containers and has no load.
	ForClone bool
	// PageSize is in objects, and PageBuffer in pages that are read ahead.
	PageSize   int64
	PageBuffer int32
	// Verb names the command in a remedy, if that is not "export".
	Verb string
	// Warn may be nil.
	Warn func(string)
}

// Save writes the file at path, which must not exist, and returns the number of objects.
// It sends only GET requests. The file is written atomically.
func Save(ctx context.Context, connection *rest.Config, path string, options SaveOptions) (count int, err error) {
	err = atomicfile.Create(path, func(file *os.File) error {
		source, err := OpenSource(ctx, connection, options)
		if err != nil {
			return err
		}
		out := NewEncoder(file, path, Objects)
		_, err = source.Each(ctx, func(r resources.Resource, object *unstructured.Unstructured) error {
			count++
			if err := source.Prepare(ctx, r, object); err != nil {
				return err
			}
			return out.Encode(object)
		})
		if err == nil && count == 0 {
			err = errors.New("found no objects, so no file is written; check --filter")
		}
		return cmp.Or(err, out.Close(0))
	})
	return count, err
}

// Source reads the objects that SaveOptions choose from a cluster. Only List may be called concurrently.
type Source struct {
	SaveOptions
	client *discovery.DiscoveryClient
	served resources.Catalog
	chosen []resources.Resource
	// secrets are the values that mask hides. mask is nil if they have changed.
	secrets sets.Set[string]
	mask    *dump.Mask
	// Secrets are the lists that the values came from.
	Secrets []Listing
	// storedAs has the version in which a resource needs no conversion webhook.
	storedAs map[schema.GroupResource]string
	schemas  map[schema.GroupVersionResource]schemaCheck
}

// Listing is the objects of one resource, in one namespace or in all, as of a resource version.
type Listing struct {
	Resource                   resources.Resource
	Namespace, ResourceVersion string
}

// OpenSource finds the resources, and reads the Secrets if their values are to be left out.
func OpenSource(ctx context.Context, connection *rest.Config, options SaveOptions) (s *Source, err error) {
	connection = rest.CopyConfig(connection)
	connection.QPS, connection.RateLimiter, connection.WarningHandler = -1, nil, rest.NoWarnings{}
	// A discovery client's default timeout is only 32 seconds.
	connection.Timeout = cmp.Or(connection.Timeout, requestTimeout)
	s = &Source{SaveOptions: options, secrets: sets.New[string](), storedAs: map[schema.GroupResource]string{}, schemas: map[schema.GroupVersionResource]schemaCheck{}}
	if s.Warn == nil {
		s.Warn = func(string) {}
	}
	if s.client, err = discovery.NewDiscoveryClientForConfig(connection); err != nil {
		return nil, err
	}
	if s.served, err = resources.Discover(ctx, s.client); err != nil {
		return nil, err
	}
	if s.chosen, err = s.choose(ctx); err != nil {
		return nil, err
	}
	return s, s.readSecrets(ctx)
}

// Resources returns those that the options choose.
func (s *Source) Resources() []resources.Resource { return s.chosen }

// Each visits the objects in the order of a restore, and returns what it has listed.
func (s *Source) Each(ctx context.Context, visit func(resources.Resource, *unstructured.Unstructured) error) (listed []Listing, err error) {
	var forbidden []string
	verb := cmp.Or(s.Verb, "export")
	for _, r := range s.chosen {
		r.Version = cmp.Or(s.storedAs[r.GVR().GroupResource()], r.Version)
		for _, listing := range s.listingsOf(r) {
			if len(forbidden) > 0 {
				// The save has failed. Only find the other forbidden resources, for the error.
				if _, err := s.page(ctx, listing, metav1.ListOptions{Limit: 1}); apierrors.IsForbidden(err) {
					forbidden = append(forbidden, r.String())
				}
				continue
			}
			switch err := s.List(ctx, &listing, func(object *unstructured.Unstructured) error { return visit(r, object) }); {
			case apierrors.IsForbidden(err):
				forbidden = append(forbidden, r.String())
			case apierrors.IsResourceExpired(err):
				return nil, fmt.Errorf("list %s: the server forgot the list before its last page; try again, or export with a larger --page-size", r)
			case errors.As(err, new(*apierrors.StatusError)):
				return nil, fmt.Errorf("list %s: %w; try again, or %s with --exclude %[1]s", r, err, verb)
			case err != nil:
				return nil, fmt.Errorf("list %s: %w", r, err)
			}
			listed = append(listed, listing)
		}
	}
	if len(forbidden) > 0 {
		return nil, fmt.Errorf("these credentials may not list every resource: use others, or %s with --exclude %s", verb, strings.Join(slices.Compact(forbidden), ","))
	}
	if s.WithoutSecrets && len(s.Secrets) == 0 {
		s.Warn("these credentials may not list Secrets, so the file keeps any copy of a password in another object; only private keys and tokens are taken out")
	}
	return listed, nil
}

func (s *Source) listingsOf(r resources.Resource) []Listing {
	if !r.Namespaced || len(s.Namespaces) == 0 {
		return []Listing{{Resource: r}}
	}
	var listings []Listing
	for _, namespace := range sets.List(sets.New(s.Namespaces...)) {
		listings = append(listings, Listing{Resource: r, Namespace: namespace})
	}
	return listings
}

// choose returns one version of each resource to save, in the order of a restore.
func (s *Source) choose(ctx context.Context) ([]resources.Resource, error) {
	candidates, err := resources.Named(s.served.Resources, s.Filters)
	if len(s.Filters) == 0 {
		candidates, err = s.defaultResources(ctx)
	}
	excluded, unknown := resources.Named(s.served.Resources, s.Excluded)
	if err = errors.Join(err, unknown); err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, r := range excluded {
		seen[r.String()] = true
	}
	var chosen []resources.Resource
	for _, r := range candidates {
		if !seen[r.String()] {
			seen[r.String()], chosen = true, append(chosen, r)
		}
	}
	slices.SortStableFunc(chosen, func(a, b resources.Resource) int {
		return cmp.Or(cmp.Compare(phaseOf(a.GVK().GroupKind()), phaseOf(b.GVK().GroupKind())), cmp.Compare(a.Group, b.Group), cmp.Compare(a.Name, b.Name))
	})
	return chosen, nil
}

// defaultResources returns what is saved with no filter: all that the API server itself stores, except short-lived objects such as events.
func (s *Source) defaultResources(ctx context.Context) ([]resources.Resource, error) {
	aggregated := map[string]bool{}
	if r, found := s.served.Preferred(schema.ParseGroupKind(kindAPIService)); found {
		err := s.List(ctx, &Listing{Resource: r}, func(object *unstructured.Unstructured) error {
			if text(object, "spec", "service", "name") != "" {
				aggregated[text(object, "spec", "group")] = true
			}
			return nil
		})
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, fmt.Errorf("list %s: %w", r, err)
		}
	}
	for version, err := range s.served.Failed {
		if !aggregated[version.Group] {
			return nil, fmt.Errorf("the cluster does not say what %s holds: %w; try again, or name the resources with --filter", version, err)
		}
	}
	return slices.DeleteFunc(slices.Clone(s.served.Resources), func(r resources.Resource) bool {
		switch r.String() {
		case "events", "events.events.k8s.io", "certificatesigningrequests.certificates.k8s.io", "podcertificaterequests.certificates.k8s.io", "ipaddresses.networking.k8s.io":
			return true
		case "mutatingwebhookconfigurations.admissionregistration.k8s.io", "validatingwebhookconfigurations.admissionregistration.k8s.io", "apiservices.apiregistration.k8s.io":
			return s.ForClone
		}
		return aggregated[r.Group] || !r.Supports("list", "create")
	}), nil
}

// page leaves its objects as text, which is a tenth of their decoded size.
func (s *Source) page(ctx context.Context, listing Listing, options metav1.ListOptions) (*metav1.List, error) {
	r, root := listing.Resource, "/apis"
	if r.Group == "" {
		root = "/api"
	}
	request := s.client.RESTClient().Get().AbsPath(path.Join(root, r.Group, r.Version)).NamespaceIfScoped(listing.Namespace, listing.Namespace != "").Resource(r.Name).
		SetHeader("Accept", runtime.ContentTypeJSON).Param("limit", fmt.Sprint(options.Limit))
	if options.Continue != "" {
		request.Param("continue", options.Continue)
	}
	result := request.Do(ctx)
	body, err := result.Raw()
	if err != nil {
		return nil, result.Error() // This one has the server's message.
	}
	page := &metav1.List{}
	err = json.Unmarshal(body, page)
	for index, item := range page.Items {
		page.Items[index].Object = &runtime.Unknown{Raw: item.Raw} // The pager passes on only this field.
	}
	return page, err
}

// List visits the objects in pages, and sets the listing's resource version.
func (s *Source) List(ctx context.Context, listing *Listing, each func(*unstructured.Unstructured) error) error {
	var version atomic.Pointer[string]
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		page, err := s.page(ctx, *listing, options)
		if err == nil {
			version.Store(&page.ResourceVersion)
		}
		return page, err
	})
	pages.PageSize, pages.PageBufferSize = cmp.Or(s.PageSize, DefaultPageSize), cmp.Or(s.PageBuffer, DefaultPageBuffer)
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object, err := decode(item.(*runtime.Unknown).Raw)
		if err != nil {
			return err
		}
		object.SetGroupVersionKind(listing.Resource.GVK())
		return each(object)
	})
	if err == nil {
		listing.ResourceVersion = *version.Load()
	}
	return err
}

// Prepare edits an object into what the file is to hold.
func (s *Source) Prepare(ctx context.Context, r resources.Resource, object *unstructured.Unstructured) error {
	object.SetResourceVersion("")
	if s.WithoutSecrets && kindOf(object) == kindSecret {
		clearSecretValues(object)
	} else if s.WithoutSecrets {
		if err := s.MaskCopies(ctx, r.GVR(), object); err != nil {
			return err
		}
	}
	switch kindOf(object) {
	case kindCRD:
		s.noteConversion(object)
	case kindAutoscaler:
		// Simulated pods are idle, so a clone would scale down to its minimum. autoscaling/v1 has no such field.
		if s.ForClone && object.GroupVersionKind().Version != "v1" {
			return unstructured.SetNestedField(object.Object, "Disabled", "spec", "behavior", "scaleDown", "selectPolicy")
		}
	}
	return nil
}

func (s *Source) noteConversion(definition *unstructured.Unstructured) {
	if text(definition, "spec", "conversion", "strategy") != "Webhook" {
		return
	}
	for _, version := range children(definition.Object, "spec", "versions") {
		if name, _ := version["name"].(string); version["storage"] == true && version["served"] == true {
			s.storedAs[schema.ParseGroupResource(definition.GetName())] = name
		}
	}
	if s.ForClone {
		child(definition.Object, "spec")["conversion"] = fields{"strategy": "None"}
	}
}
