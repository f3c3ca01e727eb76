package snapshot

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
)

const (
	parallelism    = 16
	requestTimeout = 2 * time.Minute
)

// RestoreOptions adjust a restore. All are optional.
type RestoreOptions struct {
	// Filters are resources, as kubectl names them.
	Filters []string
	// Progress is never called concurrently.
	Progress func(done, total int)
	Warn     func(string)
}

type restorer struct {
	*File
	connection *rest.Config
	client     dynamic.Interface
	discovery  *discovery.DiscoveryClient
	// served and cachesReady change only between phases.
	served resources.Catalog
	// cachesReady is when the API server's caches are sure to have the kinds and namespaces of earlier phases.
	cachesReady time.Time
	report      *report
	// once holds a func() (types.UID, error) for each owner that is looked up and each dependency that is created.
	once sync.Map

	mutex  sync.Mutex
	states []state
}

// state is the progress of the entry with the same index.
type state struct {
	// uid is the object's UID in this cluster, once it exists.
	uid types.UID
	// pending is true for a selected entry until it has been tried.
	pending bool
	created bool
	// unfinished is true while the object needs another write.
	unfinished bool
	// terminating is true if the object was being deleted when it was saved.
	terminating bool
}

func isUnfinished(s state) bool { return s.unfinished }

// Restore adds the objects to a cluster whose controller manager, scheduler and
// simulator are stopped, and whose admission plugins are off. It goes on after a failure, and the error lists what failed.
func (f *File) Restore(ctx context.Context, connection *rest.Config, options RestoreOptions) error {
	r := &restorer{File: f, connection: rest.CopyConfig(connection), states: make([]state, len(f.entries)), report: newReport(options)}
	// No rate limit: the number of workers bounds the load.
	r.connection.QPS, r.connection.RateLimiter, r.connection.Timeout = -1, nil, requestTimeout
	r.connection.WarningHandler = r.report
	var err error
	if r.client, err = dynamic.NewForConfig(r.connection); err != nil {
		return err
	}
	if r.discovery, err = discovery.NewDiscoveryClientForConfig(r.connection); err != nil {
		return err
	}
	if r.served, err = resources.Discover(ctx, r.discovery); err != nil {
		return err
	}
	selected, err := r.selection(options.Filters)
	if err != nil {
		return err
	}
	for _, warning := range f.warnings {
		r.report.warn(warning)
	}
	if err := r.run(ctx, selected); err != nil {
		return errors.Join(r.report.end(), fmt.Errorf("the restore stopped after %d of %d objects: %w", r.report.done, r.report.total, err))
	}
	return r.report.end()
}

// selection marks the entries that filters name as pending, and returns their kinds.
func (r *restorer) selection(filters []string) (map[schema.GroupKind]bool, error) {
	selected := map[schema.GroupKind]bool{}
	if len(filters) > 0 {
		defined, err := r.crdResources()
		if err != nil {
			return nil, err
		}
		named, err := resources.Named(slices.Concat(r.served.Resources, defined), filters)
		if err != nil {
			return nil, err
		}
		for _, one := range named {
			selected[one.GVK().GroupKind()] = true
		}
	}
	for index, entry := range r.entries {
		if kind := entry.kind.GroupKind(); len(filters) == 0 || selected[kind] {
			selected[kind], r.states[index].pending = true, true
			r.report.total++
		}
	}
	if r.report.total == 0 {
		return nil, fmt.Errorf("the file has no object of --filter %s, so nothing is restored", strings.Join(filters, ","))
	}
	return selected, nil
}

func (r *restorer) run(ctx context.Context, selected map[schema.GroupKind]bool) error {
	var usedIPs podsByIP
	if selected[schema.GroupKind{Kind: kindPod}] {
		var err error
		if usedIPs, err = r.listPodIPs(ctx); err != nil {
			return err
		}
	}
	for current := definitions; current <= lastPhase; current++ {
		inPhase := map[schema.GroupKind]bool{}
		for kind := range selected {
			inPhase[kind] = phaseOf(kind) == current
		}
		waves := r.waves(func(e entry) bool { return inPhase[e.kind.GroupKind()] })
		r.cachesReady = time.Now().Add(cacheDelay)
		for _, wave := range waves {
			if err := r.each(ctx, wave, r.put); err != nil {
				return err
			}
		}
		var err error
		switch current {
		case definitions:
			err = r.waitForCRDs(ctx, slices.Concat(waves...))
		case others:
			err = r.finishWorkloads(ctx, usedIPs)
		case lastPhase:
			err = r.each(ctx, r.where(isUnfinished), r.finish)
		}
		if err != nil {
			return err
		}
	}
	return r.each(ctx, r.where(func(s state) bool { return s.terminating && s.created }), r.deleteAgain)
}

// finishWorkloads runs the steps that need all workloads to exist.
func (r *restorer) finishWorkloads(ctx context.Context, before podsByIP) error {
	if err := r.each(ctx, r.where(isUnfinished), r.finish); err != nil {
		return err
	}
	if err := r.each(ctx, r.restored(kindStatefulSet), r.ensureRevision); err != nil {
		return err
	}
	if err := r.keepClaimsWithoutClass(ctx); err != nil {
		return err
	}
	return r.resolveIPConflicts(ctx, before)
}

// restored returns the entries of a kind that are in the cluster.
func (r *restorer) restored(kind string) []int {
	var indexes []int
	for index, entry := range r.entries {
		if r.states[index].uid != "" && entry.kind.GroupKind().String() == kind {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

// each calls do in parallel. It records the failures of single objects, and returns
// an error only if the server is unreachable or ctx ends.
func (r *restorer) each(ctx context.Context, indexes []int, do func(context.Context, int) error) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for _, index := range indexes {
		if groupCtx.Err() != nil {
			break
		}
		group.Go(func() error {
			err := do(groupCtx, index)
			if _, unreachable := errors.AsType[*url.Error](err); unreachable {
				return err
			}
			if err != nil && groupCtx.Err() == nil {
				r.fail(index, err)
			}
			return nil
		})
	}
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return context.Cause(ctx)
}

func (r *restorer) fail(index int, err error) {
	r.change(index, func(s *state) { s.unfinished = false })
	name := r.entries[index].kind.Kind
	if saved, _, err := r.load(index); err == nil {
		name = describe(saved)
	}
	r.report.fail(index, name, err)
}

func (r *restorer) where(matches func(state) bool) []int {
	var indexes []int
	for index, s := range r.states {
		if matches(s) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}

func (r *restorer) state(index int) state {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.states[index]
}

func (r *restorer) change(index int, edit func(*state)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	edit(&r.states[index])
}
