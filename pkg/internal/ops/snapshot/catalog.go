package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
)

// resource is one version of something that a cluster serves.
type resource struct {
	metav1.APIResource
	hasStatus bool
}

func (r resource) kind() schema.GroupVersionKind {
	return schema.GroupVersionKind{Group: r.Group, Version: r.Version, Kind: r.Kind}
}

func (r resource) id() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.Group, Version: r.Version, Resource: r.Name}
}

func (r resource) String() string { return r.id().GroupResource().String() }

// isCalled takes a plural, a singular, a kind or a short name, alone or with ".GROUP" or ".VERSION.GROUP".
func (r resource) isCalled(filter string) bool {
	name, rest, _ := strings.Cut(strings.ToLower(strings.TrimSpace(filter)), ".")
	return (rest == "" || rest == r.Group || rest == r.Version+"."+r.Group || r.Group == "" && rest == r.Version) &&
		(name == r.Name || name == strings.ToLower(r.Kind) || name == r.SingularName && name != "" || slices.Contains(r.ShortNames, name))
}

// catalog is what a cluster serves. Groups and their versions are in the order that it prefers.
type catalog struct {
	resources []resource
	byKind    map[schema.GroupVersionKind]resource
	// silent are the versions whose servers did not answer.
	silent map[schema.GroupVersion]error
}

func discover(ctx context.Context, client *discovery.DiscoveryClient) (catalog, error) {
	groups, lists, err := client.ServerGroupsAndResourcesWithContext(ctx)
	c := catalog{byKind: map[schema.GroupVersionKind]resource{}}
	if partial := (*discovery.ErrGroupDiscoveryFailed)(nil); errors.As(err, &partial) {
		c.silent = partial.Groups
	} else if err != nil {
		return c, fmt.Errorf("ask the cluster for its kinds: %w", err)
	}
	byVersion := map[string][]metav1.APIResource{}
	for _, list := range lists {
		byVersion[list.GroupVersion] = list.APIResources
	}
	for _, group := range groups {
		for _, version := range group.Versions {
			listed := byVersion[version.GroupVersion]
			for _, found := range listed {
				if strings.Contains(found.Name, "/") {
					continue
				}
				found.Group, found.Version = group.Name, version.Version
				r := resource{found, slices.ContainsFunc(listed, func(other metav1.APIResource) bool { return other.Name == found.Name+"/status" })}
				c.resources, c.byKind[r.kind()] = append(c.resources, r), r
			}
		}
	}
	return c, nil
}

func (c catalog) first(matches func(resource) bool) (resource, bool) {
	if index := slices.IndexFunc(c.resources, matches); index >= 0 {
		return c.resources[index], true
	}
	return resource{}, false
}

func (c catalog) anyVersion(kind schema.GroupKind) (resource, bool) {
	return c.first(func(r resource) bool { return r.kind().GroupKind() == kind })
}

// named resolves filters as kubectl does.
func (c catalog) named(filters []string) (found []resource, err error) {
	for _, filter := range filters {
		if r, known := c.first(func(r resource) bool { return r.isCalled(filter) }); known {
			found = append(found, r)
		} else {
			err = errors.Join(err, fmt.Errorf("there is no resource %q; `kubectl api-resources` lists them", filter))
		}
	}
	return found, err
}
