package recording

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/google/renameio/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/kwokctl/kwokctl/pkg/internal/base/atomicfile"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/resources"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/watchtime"
	"github.com/kwokctl/kwokctl/pkg/internal/ops/snapshot"
)

const (
	// tickPeriod is how often the recorder reads the clock and flushes the file.
	tickPeriod = 200 * time.Millisecond
	// lastEventsWait is for the events of writes just before the end.
	lastEventsWait = 500 * time.Millisecond
	// maxQueued events can get their time while the file is being written.
	maxQueued = 10_000
)

// Options say what to record.
type Options struct {
	snapshot.SaveOptions
	// Content is snapshot.Recording or snapshot.WorkloadRecording.
	Content snapshot.Content
	// Duration, unless zero, ends the recording. It is in the cluster's time.
	Duration time.Duration
	// VirtualClock is nil for a cluster on the real clock.
	VirtualClock func(context.Context) (time.Time, error)
	// Progress is first called once the first state is written and the watches have begun.
	Progress func(Summary)
}

// Summary is what a file holds.
type Summary struct {
	Objects, Changes int
	Length           time.Duration
}

type recorder struct {
	Options
	source  *snapshot.Source
	clock   *stopwatch
	out     *writer
	summary Summary
	// kinds are those that are recorded.
	kinds []schema.GroupKind
}

// Record writes a new file until ctx or the duration ends, and sends only GET requests. After
// the first state, the file is kept and whole even if there is an error, unless it cannot be written.
func Record(ctx context.Context, connection *rest.Config, path string, options Options) (summary Summary, err error) {
	file, err := atomicfile.CreateInPlace(path)
	if err != nil {
		return summary, err
	}
	r := &recorder{Options: options}
	listings, err := r.writeFirstState(ctx, connection, file)
	if err != nil {
		return summary, errors.Join(err, file.Close(), os.Remove(path))
	}
	secrets := r.source.SecretValues()
	stopped := r.writeChanges(ctx, connection, listings)
	if err := cmp.Or(r.out.out.Close(r.summary.Length), file.Sync(), file.Close()); err != nil {
		return r.summary, fmt.Errorf("%w; the file lacks its end: make room, and record again", err)
	}
	if r.source.SecretValues() > secrets {
		if err := r.maskAgain(context.WithoutCancel(ctx), path); err != nil {
			return r.summary, fmt.Errorf("mask the values of new Secrets in %s: %w; do not share the file, as it may hold copies of them", path, err)
		}
	}
	if stopped != nil {
		return r.summary, fmt.Errorf("the recording ended early, and %s is whole up to there: %w", path, stopped)
	}
	return r.summary, nil
}

func (r *recorder) writeFirstState(ctx context.Context, connection *rest.Config, file *os.File) (listings []snapshot.Listing, err error) {
	if r.source, err = snapshot.OpenSource(ctx, connection, r.SaveOptions); err != nil {
		return nil, err
	}
	for _, resource := range r.source.Resources() {
		r.kinds = append(r.kinds, resource.GVK().GroupKind())
	}
	if len(r.kinds) == 0 {
		return nil, errors.New("every resource is excluded, so there is nothing to record: shorten --exclude")
	}
	if r.clock, err = startStopwatch(ctx, r.VirtualClock); err != nil {
		return nil, err
	}
	r.out = newWriter(snapshot.NewEncoder(file, file.Name(), r.Content), r.clock.start)
	listings, err = r.source.Each(ctx, func(resource resources.Resource, object *unstructured.Unstructured) error {
		if wanted, err := r.prepare(ctx, resource, object); !wanted || err != nil {
			return err
		}
		r.summary.Objects++
		return r.out.first(object)
	})
	return listings, cmp.Or(err, r.out.out.Flush())
}

// prepare edits an object into what the file is to hold, and returns false if that is nothing.
func (r *recorder) prepare(ctx context.Context, resource resources.Resource, object *unstructured.Unstructured) (bool, error) {
	if r.Content == snapshot.WorkloadRecording && !reduce(object, func(kind schema.GroupKind) bool { return slices.Contains(r.kinds, kind) }) {
		return false, nil
	}
	return true, r.source.Prepare(ctx, resource, object)
}

// writeChanges returns nil if ctx or the duration has ended.
func (r *recorder) writeChanges(ctx context.Context, connection *rest.Config, listings []snapshot.Listing) error {
	connection = rest.CopyConfig(connection)
	connection.QPS, connection.RateLimiter, connection.Timeout = -1, nil, 0
	if r.VirtualClock != nil {
		connection.Wrap(watchtime.Ask)
	}
	client, err := dynamic.NewForConfig(connection)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	watching, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	watches := &watcher{client: client, source: r.source, clock: r.clock, events: make(chan event, maxQueued)}
	for _, listing := range r.source.Secrets {
		watches.opening.Add(1)
		running.Go(func() { watches.followSecrets(watching, listing) })
	}
	for _, listing := range listings {
		// Leases are heartbeats, which would be most of the file and hold a virtual clock.
		if listing.Resource.Supports("watch") && (listing.Resource.String() != "leases.coordination.k8s.io" || len(r.Filters) > 0) {
			watches.opening.Add(1)
			running.Go(func() { stop(watches.follow(watching, listing, false)) })
		}
	}
	return r.consume(ctx, watching, watches)
}

func (r *recorder) consume(ctx, watching context.Context, watches *watcher) error {
	ticks := time.NewTicker(tickPeriod)
	defer ticks.Stop()
	var (
		end    <-chan time.Time
		events = watches.events
		limit  = cmp.Or(r.Duration, maxLength)
	)
	for {
		select {
		case e := <-events:
			if err := r.handle(watching, e); err != nil {
				return err
			}
			// The watches may be far behind a virtual clock.
			if end != nil && e.at <= limit {
				end = time.After(lastEventsWait)
			}
		case <-ticks.C:
			if end == nil {
				r.summary.Length = min(r.clock.elapsed(watching), limit)
			}
			if end == nil && (ctx.Err() != nil || r.summary.Length == limit) {
				end, limit = time.After(lastEventsWait), r.summary.Length
			}
			if watches.opening.Load() == 0 {
				r.Progress(r.summary)
			}
			if err := r.out.out.Flush(); err != nil {
				return err
			}
		case <-watching.Done():
			return cmp.Or(r.drain(context.WithoutCancel(watching), events), context.Cause(watching))
		case <-end:
			return r.drain(watching, events)
		}
	}
}

// drain handles the events that are queued now.
func (r *recorder) drain(ctx context.Context, events <-chan event) error {
	for range len(events) {
		if err := r.handle(ctx, <-events); err != nil {
			return err
		}
	}
	return nil
}

func (r *recorder) handle(ctx context.Context, e event) (err error) {
	resource, kind := e.listing.Resource.GVR(), e.listing.Resource.GVK().GroupKind()
	switch {
	case e.warning != "":
		r.source.Warn(e.warning)
	case e.onlyForMask && e.object != nil:
		return r.source.NoteSecret(e.object)
	case e.onlyForMask, r.Duration > 0 && e.at > r.Duration:
	case r.out.out.Size > maxRecordedSize:
		return fmt.Errorf("it has reached the limit of %d GiB: record fewer resources, or into several files", maxRecordedSize>>30)
	case e.listed != nil:
		for name := range r.out.objects[kind] {
			if !e.listed.Has(name) && (e.listing.Namespace == "" || e.listing.Namespace == name.Namespace) {
				err = cmp.Or(err, r.out.delete(e.at, resource, kind, name))
			}
		}
	case e.deleted:
		err = r.out.delete(e.at, resource, kind, nameOf(e.object))
	default:
		var wanted bool
		if wanted, err = r.prepare(ctx, e.listing.Resource, e.object); wanted && err == nil {
			err = r.out.put(e.at, resource, e.object)
		}
	}
	r.summary.Changes, r.summary.Length = r.out.changes, max(r.summary.Length, r.out.last)
	return err
}

// maskAgain rewrites the file, as an object may have had a copy of a value before the recorder saw its Secret.
func (r *recorder) maskAgain(ctx context.Context, path string) error {
	written, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = written.Close() }()
	f, err := Read(written, r.out.start)
	if err != nil {
		return err
	}
	replacement, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithStaticPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = replacement.Cleanup() }()
	out := newWriter(snapshot.NewEncoder(replacement, path, r.Content), r.out.start)
	for s, err := range f.states() {
		if err == nil {
			err = r.source.MaskCopies(ctx, s.resource, s.object)
		}
		switch {
		case err != nil:
		case s.first:
			err = out.first(s.object)
		case s.deleted:
			err = out.delete(s.at, s.resource, s.object.GroupVersionKind().GroupKind(), nameOf(s.object))
		default:
			err = out.put(s.at, s.resource, s.object)
		}
		if err != nil {
			return err
		}
	}
	if err := out.out.Close(f.Length); err != nil {
		return err
	}
	r.summary.Changes = out.changes
	return replacement.CloseAtomicallyReplace()
}
