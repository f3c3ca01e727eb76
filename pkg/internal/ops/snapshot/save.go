package snapshot

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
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
	// WithoutSecrets keeps only the keys of Secrets, and masks copies of their values in other objects.
	WithoutSecrets bool
	// ForClone leaves out webhooks and APIServices and disables HPA scale-down, as a clone runs no containers and has no load.
	ForClone bool
	// PageSize is in objects, and PageBuffer in pages that are read ahead.
	PageSize   int64
	PageBuffer int32
	// Warn may be nil.
	Warn func(string)
}

// Save writes the file at path, which must not exist, and returns the number of objects.
// It sends only GET requests. The file is written atomically.
func Save(ctx context.Context, connection *rest.Config, path string, options SaveOptions) (count int, err error) {
	err = atomicfile.Create(path, func(file *os.File) error {
		out, finish := bufio.NewWriter(file), func() error { return nil }
		if extension := filepath.Ext(path); extension == ".gz" || extension == ".tgz" {
			compressed := gzip.NewWriter(file)
			out, finish = bufio.NewWriter(compressed), compressed.Close
		}
		if count, err = write(ctx, connection, out, options); err != nil {
			return err
		}
		return cmp.Or(out.Flush(), finish())
	})
	return count, err
}

type saver struct {
	SaveOptions
	client *discovery.DiscoveryClient
	served resources.Catalog
	out    io.Writer
	count  int
	mask   dump.Mask
	// storedAs has the version in which a resource needs no conversion webhook.
	storedAs map[schema.GroupResource]string
}

func write(ctx context.Context, connection *rest.Config, out io.Writer, options SaveOptions) (int, error) {
	connection = rest.CopyConfig(connection)
	connection.QPS, connection.RateLimiter, connection.WarningHandler = -1, nil, rest.NoWarnings{}
	// A discovery client's default timeout is only 32 seconds.
	connection.Timeout = cmp.Or(connection.Timeout, requestTimeout)
	s := saver{SaveOptions: options, out: out, storedAs: map[schema.GroupResource]string{}}
	if s.Warn == nil {
		s.Warn = func(string) {}
	}
	var err error
	if s.client, err = discovery.NewDiscoveryClientForConfig(connection); err != nil {
		return 0, err
	}
	if s.served, err = resources.Discover(ctx, s.client); err != nil {
		return 0, err
	}
	chosen, err := s.choose(ctx)
	if err != nil {
		return 0, err
	}
	secretsUnknown, err := s.readSecrets(ctx)
	if err != nil {
		return 0, err
	}
	if _, err := fmt.Fprintln(out, header); err != nil {
		return 0, err
	}
	var forbidden []string
	for _, r := range chosen {
		r.Version = cmp.Or(s.storedAs[r.GVR().GroupResource()], r.Version)
		if len(forbidden) > 0 {
			// The save has failed. Only find the other forbidden resources, for the error.
			if _, err := s.page(ctx, r, metav1.ListOptions{Limit: 1}); apierrors.IsForbidden(err) {
				forbidden = append(forbidden, r.String())
			}
			continue
		}
		check := sync.OnceValues(func() (schemaCheck, error) { return s.schemaOf(ctx, r) })
		switch err := s.list(ctx, r, func(object *unstructured.Unstructured) error { return s.writeObject(object, check) }); {
		case apierrors.IsForbidden(err):
			forbidden = append(forbidden, r.String())
		case apierrors.IsResourceExpired(err):
			return 0, fmt.Errorf("list %s: the server forgot the list before its last page; try again, or export with a larger --page-size", r)
		case errors.As(err, new(*apierrors.StatusError)):
			return 0, fmt.Errorf("list %s: %w; try again, or export with --exclude %[1]s", r, err)
		case err != nil:
			return 0, fmt.Errorf("list %s: %w", r, err)
		}
	}
	if len(forbidden) > 0 {
		return 0, fmt.Errorf("these credentials may not list every resource: use others, or export with --exclude %s", strings.Join(forbidden, ","))
	}
	if s.count == 0 {
		return 0, errors.New("found no objects, so no file is written; check --filter")
	}
	if secretsUnknown {
		s.Warn("these credentials may not list Secrets, so the file keeps any copy of a password in another object; only private keys and tokens are taken out")
	}
	_, err = fmt.Fprintln(out, trailer)
	return s.count, err
}

// choose returns one version of each resource to save, in the order of a restore.
func (s *saver) choose(ctx context.Context) ([]resources.Resource, error) {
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
func (s *saver) defaultResources(ctx context.Context) ([]resources.Resource, error) {
	aggregated := map[string]bool{}
	if r, found := s.served.Preferred(schema.ParseGroupKind(kindAPIService)); found {
		err := s.list(ctx, r, func(object *unstructured.Unstructured) error {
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
func (s *saver) page(ctx context.Context, r resources.Resource, options metav1.ListOptions) (runtime.Object, error) {
	root := "/apis"
	if r.Group == "" {
		root = "/api"
	}
	request := s.client.RESTClient().Get().AbsPath(path.Join(root, r.Group, r.Version, r.Name)).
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

func (s *saver) list(ctx context.Context, r resources.Resource, each func(*unstructured.Unstructured) error) error {
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return s.page(ctx, r, options)
	})
	pages.PageSize, pages.PageBufferSize = cmp.Or(s.PageSize, DefaultPageSize), cmp.Or(s.PageBuffer, DefaultPageBuffer)
	return pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object, err := decode(item.(*runtime.Unknown).Raw)
		if err != nil {
			return err
		}
		object.SetGroupVersionKind(r.GVK())
		return each(object)
	})
}

func (s *saver) writeObject(object *unstructured.Unstructured, check func() (schemaCheck, error)) error {
	object.SetResourceVersion("")
	if s.WithoutSecrets && kindOf(object) == kindSecret {
		clearSecretValues(object)
	} else if s.WithoutSecrets {
		if err := s.maskCopies(object, check); err != nil {
			return err
		}
	}
	switch kindOf(object) {
	case kindCRD:
		s.noteConversion(object)
	case kindAutoscaler:
		// Simulated pods are idle, so a clone would scale down to its minimum. autoscaling/v1 has no such field.
		if s.ForClone && object.GroupVersionKind().Version != "v1" {
			if err := unstructured.SetNestedField(object.Object, "Disabled", "spec", "behavior", "scaleDown", "selectPolicy"); err != nil {
				return err
			}
		}
	}
	data, err := encode(object)
	if err == nil {
		s.count++
		_, err = fmt.Fprintf(s.out, "---\n%s", data)
	}
	return err
}

func (s *saver) noteConversion(definition *unstructured.Unstructured) {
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
