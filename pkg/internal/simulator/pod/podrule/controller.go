// Package podrule keeps the cluster's PodRules compiled, and writes their Accepted condition.
package podrule

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/pod/behavior"
)

const workers = 2

// Controller holds the current rules.
type Controller struct {
	client      *crd.PodRules
	cache       *workloop.Cache[*v1alpha1.PodRule]
	loop        *workloop.Loop
	listed      cache.DoneChecker
	subscribers []func()

	mu      sync.Mutex
	sources map[string]*v1alpha1.PodRule
	// compiled is nil after a change, until someone asks.
	compiled *behavior.Rules
}

// NewController returns a Controller fed by informer, which the caller starts afterwards.
func NewController(client *crd.PodRules, informer cache.TypedSharedIndexInformer[*v1alpha1.PodRule], logger *slog.Logger) (*Controller, error) {
	c := &Controller{client: client, cache: workloop.NewCache[*v1alpha1.PodRule](informer.GetStore()), sources: map[string]*v1alpha1.PodRule{}}
	registration, err := informer.AddTypedEventHandler(workloop.Handler(c.changed))
	if err != nil {
		return nil, fmt.Errorf("watch pod rules: %w", err)
	}
	c.listed = registration.HasSyncedChecker()
	c.loop = workloop.New(logger, workers, c.sync)
	return c, nil
}

// Run works until ctx ends.
func (c *Controller) Run(ctx context.Context) { c.loop.Run(ctx, c.listed) }

// Listed is done once Current has all rules that existed at the start.
func (c *Controller) Listed() cache.DoneChecker { return c.listed }

// Subscribe has changed called after each change of Current that follows
// Listed. Subscribe before the informer starts. changed must not block.
func (c *Controller) Subscribe(changed func()) { c.subscribers = append(c.subscribers, changed) }

// Current returns the rules.
func (c *Controller) Current() behavior.Rules {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.compiled == nil {
		c.compiled = new(behavior.Compile(slices.Collect(maps.Values(c.sources))))
	}
	return *c.compiled
}

func (c *Controller) changed(key workloop.Key, _, rule *v1alpha1.PodRule) {
	defer c.loop.Add(key)
	if c.inForce(rule) {
		return
	}
	c.mu.Lock()
	if c.compiled = nil; rule == nil {
		delete(c.sources, key.Name)
	} else {
		c.sources[key.Name] = rule
	}
	c.mu.Unlock()
	if cache.IsDone(c.listed) {
		for _, changed := range c.subscribers {
			changed()
		}
	}
}

func (c *Controller) inForce(rule *v1alpha1.PodRule) bool {
	if rule == nil {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.sources[rule.Name]
	return known != nil && known.UID == rule.UID && known.Generation == rule.Generation
}

// sync accepts a rule only once Current has it, so the rule applies to every pod created after that.
func (c *Controller) sync(ctx context.Context, key workloop.Key) (time.Duration, error) {
	rule, err := c.cache.Get(key)
	if !c.inForce(rule) {
		return 0, err
	}
	accepted := crd.Accepted(rule.Generation, behavior.Check(rule))
	wanted := rule.DeepCopy()
	wanted.Status.ObservedGeneration = rule.Generation
	if !meta.SetStatusCondition(&wanted.Status.Conditions, accepted) && rule.Status.ObservedGeneration == rule.Generation {
		return 0, nil
	}
	if _, err := c.cache.Update(ctx, wanted, c.client.UpdateStatus); err != nil {
		return 0, fmt.Errorf("write status: %w", err)
	}
	return 0, nil
}
