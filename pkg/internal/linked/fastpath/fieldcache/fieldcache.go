// Package fieldcache remembers the managed fields that the API server computes for a write.
//
// They depend on which fields the write changes and on who owned what before, and not on the fields'
// values. So the replicas of a workload, and most workloads, repeat a few computations. Upstream does
// the first of each, and every server-side apply.
package fieldcache

import (
	"maps"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/utils/lru"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kwokctl/kwokctl/pkg/internal/base/inprocess"
)

const (
	maxEntries = 512
	maxKeySize = 16 << 10
	// maxManagers is where upstream starts to merge the oldest managers, which depends on their times.
	maxManagers = 10
)

// Cache serves all resources of one API server.
type Cache struct {
	shapes  *shapes
	results *lru.Cache
}

// New takes the definitions from which the server makes its schema for managed fields.
func New(definitions map[string]common.OpenAPIDefinition) *Cache {
	return &Cache{shapes: newShapes(definitions), results: lru.New(maxEntries)}
}

// Wrap returns a field manager that gives the results of upstream, which must have been made with this converter and version.
func (c *Cache) Wrap(upstream *managedfields.FieldManager, converter runtime.ObjectConvertor, version schema.GroupVersion) *managedfields.FieldManager {
	return withManager(upstream, func(inner manager) manager {
		return &cachedManager{manager: inner, cache: c, converter: converter, version: version, apiVersion: fieldpath.APIVersion(version.String())}
	})
}

type cachedManager struct {
	manager
	cache      *Cache
	converter  runtime.ObjectConvertor
	version    schema.GroupVersion
	apiVersion fieldpath.APIVersion
}

type cacheKey struct {
	manager *cachedManager
	write   string
}

// result is what upstream made of one write.
type result struct {
	// names are those of that write's key. The sets hold them.
	names  []string
	fields fieldpath.ManagedFields
	// stamped are the managers whose time became that of the write.
	stamped []string
}

func (m *cachedManager) Update(live, fresh runtime.Object, owners managed, writer string) (runtime.Object, managed, error) {
	inprocess.GrowStack() // Upstream has just started a goroutine for the write.
	write := m.describe(live, fresh, owners.Fields(), writer)
	if write == nil {
		return m.manager.Update(live, fresh, owners, writer)
	}
	key := cacheKey{m, string(write.text)}
	if known, found := m.cache.results.Get(key); found {
		known.(*result).applyTo(owners, write.names)
		return fresh, owners, nil
	}
	before := maps.Clone(owners.Times())
	object, owners, err := m.manager.Update(live, fresh, owners, writer)
	if err == nil {
		m.cache.results.Add(key, newResult(owners, before, write.names))
	}
	return object, owners, err
}

// describe returns nil for a write whose result may depend on more than a key can say.
func (m *cachedManager) describe(live, fresh runtime.Object, owners fieldpath.ManagedFields, writer string) *key {
	// Upstream leaves alone an object that exists and has no managed fields.
	if meta, ok := live.(metav1.Object); !ok || len(owners) >= maxManagers || len(owners) == 0 && meta.GetUID() != "" {
		return nil
	}
	write := newKey()
	write.literal(writer)
	if !write.owners(owners, m.apiVersion) {
		return nil
	}
	before, err := m.converter.ConvertToVersion(live, m.version)
	if err != nil {
		return nil
	}
	after, err := m.converter.ConvertToVersion(fresh, m.version)
	if err != nil || reflect.TypeOf(before) != reflect.TypeOf(after) {
		return nil
	}
	was, is := reflect.ValueOf(before).Elem(), reflect.ValueOf(after).Elem()
	m.cache.shapes.of(was.Type())(write, was, is)
	if write.incomplete || write.invalid || len(write.text) > maxKeySize {
		return nil
	}
	return write
}

func newResult(owners managed, before map[string]*metav1.Time, names []string) *result {
	made := &result{names: names, fields: fieldpath.ManagedFields{}}
	for name, owned := range owners.Fields() {
		made.fields[name] = fieldpath.NewVersionedSet(detach(owned.Set()), owned.APIVersion(), owned.Applied())
		if owners.Times()[name] != before[name] {
			made.stamped = append(made.stamped, name)
		}
	}
	return made
}

// applyTo changes owners as upstream would for a write with these names.
func (r *result) applyTo(owners managed, names []string) {
	fields := owners.Fields()
	clear(fields)
	for name, owned := range r.fields {
		fields[name] = fieldpath.NewVersionedSet(rename(owned.Set(), r.names, names), owned.APIVersion(), owned.Applied())
	}
	for _, name := range r.stamped {
		owners.Times()[name] = &metav1.Time{Time: time.Now().UTC()}
	}
}
