// Package resources discovers and lists the resources that a cluster serves, and waits for the API server to serve new ones.
package resources

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// Resource is one version of an API resource. Its Group and Version are always set.
type Resource struct {
	metav1.APIResource
	HasStatus, HasScale bool
}

// GVK returns the resource's kind.
func (r Resource) GVK() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

// GVR returns what a dynamic client takes.
func (r Resource) GVR() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Name}
}

// String returns PLURAL.GROUP, as in "deployments.apps".
func (r Resource) String() string { return r.GVR().GroupResource().String() }

// Supports reports whether the resource has all the verbs.
func (r Resource) Supports(verbs ...string) bool {
	return discovery.SupportsAllVerbs{Verbs: verbs}.Match("", &r.APIResource)
}

// hasName takes a plural, a singular, a kind or a short name, alone or with ".GROUP" or ".VERSION.GROUP".
func (r Resource) hasName(text string) bool {
	name, rest, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ".")
	return (rest == "" || rest == r.Group || rest == r.Version+"."+r.Group || r.Group == "" && rest == r.Version) &&
		(name == r.Name || name == strings.ToLower(r.Kind) || name == r.SingularName && name != "" || slices.Contains(r.ShortNames, name))
}

// Catalog is the result of discovery. Unlike a RESTMapper, it keeps verbs, subresources and the groups that failed.
type Catalog struct {
	// Resources has groups and their versions in the server's order of preference.
	Resources []Resource
	// Failed has the group versions whose discovery failed, such as an aggregated API that is down.
	Failed map[schema.GroupVersion]error
	byKind map[schema.GroupVersionKind]Resource
}

// Discover lists all resources. A group that fails is recorded in Failed, and is not an error.
func Discover(ctx context.Context, client discovery.DiscoveryInterface) (Catalog, error) {
	groups, lists, err := discovery.ToDiscoveryInterfaceWithContext(client).ServerGroupsAndResourcesWithContext(ctx)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return Catalog{}, fmt.Errorf("ask the cluster for its kinds: %w", err)
	}
	byVersion := map[string][]metav1.APIResource{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list.APIResources
	}
	c := Catalog{Failed: failed, byKind: map[schema.GroupVersionKind]Resource{}}
	for _, group := range groups {
		for _, version := range group.Versions {
			c.add(schema.GroupVersion{Group: group.Name, Version: version.Version}, byVersion[version.GroupVersion])
		}
	}
	return c, nil
}

// DiscoverKind requests only the kind's group version, so that a broken APIService elsewhere does not delay it.
func DiscoverKind(ctx context.Context, client discovery.DiscoveryInterface, kind schema.GroupVersionKind) (resource Resource, served bool, err error) {
	list, err := discovery.ToDiscoveryInterfaceWithContext(client).ServerResourcesForGroupVersionWithContext(ctx, kind.GroupVersion().String())
	if apierrors.IsNotFound(err) {
		return Resource{}, false, nil
	} else if err != nil {
		return Resource{}, false, fmt.Errorf("look up kind %s: %w", kind.Kind, err)
	}
	c := Catalog{byKind: map[schema.GroupVersionKind]Resource{}}
	c.add(kind.GroupVersion(), list.APIResources)
	resource, served = c.ForKind(kind)
	return resource, served, nil
}

func (c *Catalog) add(version schema.GroupVersion, listed []metav1.APIResource) {
	has := func(name string) bool {
		return slices.ContainsFunc(listed, func(other metav1.APIResource) bool { return other.Name == name })
	}
	for _, found := range listed {
		if !strings.Contains(found.Name, "/") {
			found.Group, found.Version = version.Group, version.Version
			r := Resource{APIResource: found, HasStatus: has(found.Name + "/status"), HasScale: has(found.Name + "/scale")}
			c.Resources, c.byKind[r.GVK()] = append(c.Resources, r), r
		}
	}
}

// ForKind finds the resource of exactly that group, version and kind.
func (c *Catalog) ForKind(kind schema.GroupVersionKind) (Resource, bool) {
	resource, served := c.byKind[kind]
	return resource, served
}

// Preferred finds the preferred version of a kind.
func (c *Catalog) Preferred(kind schema.GroupKind) (Resource, bool) {
	if index := slices.IndexFunc(c.Resources, func(r Resource) bool { return r.GVK().GroupKind() == kind }); index >= 0 {
		return c.Resources[index], true
	}
	return Resource{}, false
}

// Named resolves names as kubectl does. The first match among the resources wins.
func Named(among []Resource, names []string) (found []Resource, err error) {
	for _, name := range names {
		if index := slices.IndexFunc(among, func(r Resource) bool { return r.hasName(name) }); index >= 0 {
			found = append(found, among[index])
		} else {
			err = errors.Join(err, fmt.Errorf("there is no resource %q; `kubectl api-resources` lists them", name))
		}
	}
	return found, err
}
