package rule

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/cache"

	"github.com/kwokctl/kwokctl/pkg/apis/kwokctl/v1alpha1"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/crd"
)

const (
	workers = 2
	// statusDelay batches the outcomes of many nodes into one write of a rule's status.
	statusDelay = 250 * time.Millisecond
)

// Controller holds the current Set, and writes each rule's status.
type Controller struct {
	client      *crd.NodeRules
	logger      *slog.Logger
	rules       *workloop.Cache[*v1alpha1.NodeRule]
	loop        *workloop.Loop
	listed      cache.DoneChecker
	subscribers []func()

	mu       sync.Mutex
	set      Set
	outcomes map[string]Outcome
	tally    tally
	// due is true from when all rules are queued until one of them is synced.
	due bool
}

// NewController returns a Controller fed by informer, which the caller starts afterwards.
func NewController(client *crd.NodeRules, informer cache.TypedSharedIndexInformer[*v1alpha1.NodeRule], logger *slog.Logger) (*Controller, error) {
	c := &Controller{
		client:   client,
		logger:   logger,
		rules:    workloop.NewCache[*v1alpha1.NodeRule](informer.GetStore()),
		outcomes: map[string]Outcome{},
		tally:    newTally(),
	}
	registration, err := informer.AddTypedEventHandler(cache.TypedResourceEventHandlerFuncs[*v1alpha1.NodeRule]{
		AddFunc: c.put,
		UpdateFunc: func(before, after *v1alpha1.NodeRule) {
			if before.UID != after.UID || before.Generation != after.Generation {
				c.put(after)
			} else {
				c.loop.AddAfter(workloop.Key{Name: after.Name}, statusDelay)
			}
		},
		DeleteFunc: func(rule cache.DeletedObject[*v1alpha1.NodeRule]) {
			c.change(func(set Set) Set { return set.Without(rule.GetName()) })
			c.loop.Add(rule.GetObjectName())
		},
	})
	if err != nil {
		return nil, fmt.Errorf("watch node rules: %w", err)
	}
	c.listed = registration.HasSyncedChecker()
	c.loop = workloop.New(logger, workers, c.sync)
	return c, nil
}

// Run works until ctx ends. It writes no status before reported is closed, as the counts would be too low.
func (c *Controller) Run(ctx context.Context, reported <-chan struct{}) {
	select {
	case <-reported:
	case <-ctx.Done():
	}
	c.loop.Run(ctx, c.listed)
}

// Listed is done once Current has all rules that existed at the start.
func (c *Controller) Listed() cache.DoneChecker { return c.listed }

// Current returns the rules.
func (c *Controller) Current() Set {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.set
}

// Subscribe has changed called after each change of Current that follows
// Listed. Subscribe before the informer starts. changed must not block.
func (c *Controller) Subscribe(changed func()) { c.subscribers = append(c.subscribers, changed) }

// Report records the outcome of applying a Set to a managed node.
func (c *Controller) Report(node string, outcome Outcome) {
	c.mu.Lock()
	defer c.mu.Unlock()
	was, known := c.outcomes[node]
	if known && was.revision == outcome.revision && slices.Equal(was.matched, outcome.matched) &&
		slices.Equal(was.oversized, outcome.oversized) && slices.Equal(was.conflicts, outcome.conflicts) {
		return
	}
	if known {
		c.tally.add(was, -1)
	}
	c.outcomes[node] = outcome
	c.tally.add(outcome, 1)
	c.queueAll()
}

// Forget drops the outcome of a node that is deleted or no longer managed.
func (c *Controller) Forget(node string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if was, known := c.outcomes[node]; known {
		delete(c.outcomes, node)
		c.tally.add(was, -1)
		c.queueAll()
	}
}

func (c *Controller) queueAll() {
	if c.due || len(c.set.rules) == 0 {
		return
	}
	c.due = true
	for _, rule := range c.set.rules {
		c.loop.AddAfter(workloop.Key{Name: rule.name}, statusDelay)
	}
}

func (c *Controller) put(rule *v1alpha1.NodeRule) {
	set := c.change(func(set Set) Set { return set.With(rule) })
	if i, _ := set.find(rule.Name); set.rules[i].problem != nil {
		c.logger.Warn("Rule is invalid and is ignored", "name", rule.Name, "problem", set.rules[i].problem)
	}
	c.loop.AddAfter(workloop.Key{Name: rule.Name}, statusDelay)
}

func (c *Controller) change(edit func(Set) Set) Set {
	c.mu.Lock()
	set := edit(c.set)
	c.set = set
	c.mu.Unlock()
	if cache.IsDone(c.listed) {
		for _, changed := range c.subscribers {
			changed()
		}
	}
	return set
}

func (c *Controller) sync(ctx context.Context, key workloop.Key) (time.Duration, error) {
	rule, err := c.rules.Get(key)
	status, known := c.status(rule)
	if !known || equality.Semantic.DeepEqual(status, rule.Status) {
		return 0, err
	}
	wanted := *rule
	wanted.Status = status
	if _, err := c.rules.Update(ctx, &wanted, c.client.UpdateStatus); err != nil {
		return 0, fmt.Errorf("write status: %w", err)
	}
	return 0, nil
}

// status is not known for a nil rule, nor for one whose event is yet to be handled.
func (c *Controller) status(rule *v1alpha1.NodeRule) (_ v1alpha1.NodeRuleStatus, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.due = false
	if rule != nil {
		if i, found := c.set.find(rule.Name); found && c.set.rules[i].uid == rule.UID && c.set.rules[i].generation == rule.Generation {
			return c.tally.status(c.set.rules[i], rule.Status), true
		}
	}
	return v1alpha1.NodeRuleStatus{}, false
}
