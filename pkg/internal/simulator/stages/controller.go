// Package stages plays kwok's Stages on the objects of a cluster.
//
// The Controller keeps the stages compiled, and passes those of each kind
// to a Player. The pod and node controllers call their Players; for any
// other kind the Controller runs an informer. Without stages, it runs none.
package stages

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/apis/kwok/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/disregard"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/events"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/shard"
)

// Settings say where stages come from, and what they replace.
type Settings struct {
	// Files are the stages from configuration files, whose templates may read from the host.
	Files []*v1alpha1.Stage
	// API is nil unless stages are read from there.
	API *crd.Stages
	// Manages, unless nil, limits apply steps to the nodes that it accepts and their pods.
	Manages func(*metav1.ObjectMeta) bool
	// Overlay leaves an object that no stage matches to the built-in behaviour.
	Overlay bool
	// Disregard matches the objects that neither stages nor the built-in behaviour touch.
	Disregard disregard.Selectors
	// Share, unless nil, makes only the leader write Stages' status and play kinds other than Pod and Node.
	Share *shard.Share
}

// Controller holds the current stages.
type Controller struct {
	settings Settings
	sender   *sender
	objects  dynamic.Interface
	logger   *slog.Logger
	listed   cache.DoneChecker

	// These three are nil unless stages come from the API.
	informer   cache.SharedIndexInformer
	cache      *workloop.Cache[*v1alpha1.Stage]
	statusLoop *workloop.Loop

	// watchers belong to kindLoop, which has one worker.
	kindLoop *workloop.Loop
	watchers map[schema.GroupVersionKind]*watcher

	mu      sync.Mutex
	players map[schema.GroupVersionKind]*Player
	sources map[string]source
	// absent says why a kind that has stages is not watched.
	absent map[schema.GroupVersionKind]error
}

// source is a Stage from the API, with either its compiled form or its compile error.
type source struct {
	*v1alpha1.Stage
	compiled *stage.Stage
	problem  error
}

func (s source) isSpecOf(object *v1alpha1.Stage) bool {
	return s.Stage != nil && object != nil && s.UID == object.UID && s.Generation == object.Generation
}

// NewController returns a Controller, or an error if a stage from a file is invalid. It sends no request.
func NewController(client coreclient.CoreV1Interface, objects dynamic.Interface, settings Settings, logger *slog.Logger) (*Controller, error) {
	c := &Controller{
		settings: settings,
		sender:   &sender{client: client.RESTClient(), resources: newResources(client.RESTClient()), events: events.NewRecorder(client, time.Now, logger), manages: settings.Manages},
		objects:  objects,
		logger:   logger,
		listed:   nothingToList{},
		watchers: map[schema.GroupVersionKind]*watcher{},
		players:  map[schema.GroupVersionKind]*Player{},
		sources:  map[string]source{},
		absent:   map[schema.GroupVersionKind]error{},
	}
	byKind := map[schema.GroupVersionKind][]*stage.Stage{}
	for _, file := range settings.Files {
		compiled, err := stage.Compile(file, stage.Options{Host: true})
		if err != nil {
			return nil, fmt.Errorf("stage %s: %w", file.Name, err)
		}
		byKind[compiled.Kind] = append(byKind[compiled.Kind], compiled)
	}
	if settings.API != nil {
		informer := settings.API.NewInformer()
		registration, err := informer.AddTypedEventHandler(workloop.Handler(func(key workloop.Key, _, object *v1alpha1.Stage) { c.changed(key.Name, object) }))
		if err != nil {
			return nil, fmt.Errorf("watch stages: %w", err)
		}
		c.informer, c.cache, c.listed = informer, workloop.NewCache[*v1alpha1.Stage](informer.GetStore()), registration.HasSyncedChecker()
		c.statusLoop = workloop.New(logger, 2, c.syncStatus)
	}
	c.kindLoop = workloop.New(logger, 1, c.syncKind)
	for kind, set := range byKind {
		c.publish(kind, set)
	}
	return c, nil
}

// Run works until ctx ends. The kind Stage must be served by then, if stages come from the API.
func (c *Controller) Run(ctx context.Context) {
	var running sync.WaitGroup
	if c.informer != nil {
		running.Go(func() { c.informer.RunWithContext(ctx) })
		running.Go(func() {
			c.settings.Share.AwaitLead(ctx)
			c.statusLoop.Run(ctx, c.listed)
		})
	}
	c.settings.Share.AwaitLead(ctx)
	c.kindLoop.Run(ctx, c.listed)
	for _, w := range c.watchers {
		w.stop()
		running.Go(w.running.Wait)
	}
	running.Wait()
}

// Player returns the one Player of a kind, whether or not that has stages.
func (c *Controller) Player(kind schema.GroupVersionKind) *Player {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.players[kind] == nil {
		c.players[kind] = &Player{
			kind: kind, overlay: c.settings.Overlay, disregard: c.settings.Disregard,
			sender: c.sender, listed: c.listed, logger: c.logger.With("kind", kind.Kind),
		}
	}
	return c.players[kind]
}

func (c *Controller) publish(kind schema.GroupVersionKind, set []*stage.Stage) {
	player := c.Player(kind)
	if len(set) == 0 {
		player.set.Store(nil)
	} else {
		player.set.Store(&set)
	}
	c.kindLoop.Add(kindKey(kind))
	for _, changed := range player.subscribers {
		changed()
	}
}

// changed activates a Stage before its status is written. An invalid one counts as absent.
func (c *Controller) changed(name string, object *v1alpha1.Stage) {
	defer c.statusLoop.Add(workloop.Key{Name: name})
	before, _ := c.source(name)
	if before.isSpecOf(object) {
		return
	}
	after := source{Stage: object}
	if object != nil {
		after.compiled, after.problem = stage.Compile(object, stage.Options{})
	}
	for _, one := range []*stage.Stage{after.compiled, before.compiled} {
		if one == nil {
			continue
		}
		var set []*stage.Stage
		if current := c.Player(one.Kind).set.Load(); current != nil {
			set = slices.DeleteFunc(slices.Clone(*current), func(s *stage.Stage) bool { return s.Name == name })
		}
		if after.compiled != nil && after.compiled.Kind == one.Kind {
			set = append(set, after.compiled)
		}
		slices.SortFunc(set, func(a, b *stage.Stage) int { return cmp.Compare(a.Name, b.Name) })
		c.publish(one.Kind, set)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sources[name] = after; object == nil {
		delete(c.sources, name)
	}
}

// source also says why the stage's kind is not watched.
func (c *Controller) source(name string) (found source, absence error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if found = c.sources[name]; found.compiled != nil {
		absence = c.absent[found.compiled.Kind]
	}
	return found, absence
}

func (c *Controller) noteAbsence(kind schema.GroupVersionKind, cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if (c.absent[kind] == nil) == (cause == nil) {
		return
	}
	if c.absent[kind] = cause; cause == nil {
		delete(c.absent, kind)
	} else {
		c.logger.Warn("Stages wait for their kind", "err", cause)
	}
	for name := range c.sources {
		c.statusLoop.Add(workloop.Key{Name: name})
	}
}

func (c *Controller) syncStatus(ctx context.Context, key workloop.Key) (time.Duration, error) {
	object, err := c.cache.Get(key)
	known, absence := c.source(key.Name)
	if !known.isSpecOf(object) {
		return 0, err
	}
	accepted := crd.Accepted(object.Generation, known.problem)
	if known.problem == nil && absence != nil {
		accepted.Reason, accepted.Message = "WaitingForKind", fmt.Sprintf("%.4000s", absence)
	}
	wanted := object.DeepCopy()
	if !meta.SetStatusCondition(&wanted.Status.Conditions, accepted) {
		return 0, nil
	}
	if _, err := c.cache.Update(ctx, wanted, c.settings.API.UpdateStatus); err != nil {
		return 0, fmt.Errorf("write status: %w", err)
	}
	return 0, nil
}

// nothingToList is done from the start.
type nothingToList struct{}

func (nothingToList) Name() string { return "stages from files" }

func (nothingToList) Done() <-chan struct{} {
	done := make(chan struct{})
	close(done)
	return done
}
