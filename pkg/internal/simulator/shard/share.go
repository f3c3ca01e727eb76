package shard

import (
	"context"
	"net/netip"
	"sync"
)

// Share is the work that is one replica's for one term. A nil Share is that of
// a simulator with no replicas: all work is its own, at no cost.
//
// A slot is held from when no other replica can be at work on it. It is settled
// once the caches also show what the replica before wrote, addresses above all.
type Share struct {
	mu            sync.Mutex
	held, settled slots
	// settling are the held slots that the catching up under way will settle.
	settling slots
	// syncs are those begun since slots were last given up.
	syncs *sync.WaitGroup

	leading         chan struct{}
	onNodes, onPods []func(gained func(node string) bool)
	replicas        int
	complete, ready bool
}

// NewShare returns a Share that is empty until Group.Serve fills it.
func NewShare() *Share { return &Share{syncs: &sync.WaitGroup{}, leading: make(chan struct{})} }

// EnterNode reports whether this replica keeps a node and its Lease. If so,
// no other takes the node over before leave is called.
func (s *Share) EnterNode(name string) (leave func(), ok bool) {
	if s == nil {
		return func() {}, true
	}
	return s.enter(&s.held, slotOf(name))
}

// EnterPods is EnterNode for the pods of a node.
func (s *Share) EnterPods(node string) (leave func(), ok bool) {
	if s == nil {
		return func() {}, true
	}
	return s.enter(&s.settled, slotOf(node))
}

// EnterLeader is EnterNode for work that only the leader does.
func (s *Share) EnterLeader() (leave func(), ok bool) {
	if s == nil {
		return func() {}, true
	}
	return s.enter(&s.settled, leaderSlot)
}

func (s *Share) enter(set *slots, slot int) (leave func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !set.has(slot) {
		return nil, false
	}
	s.syncs.Add(1)
	return s.syncs.Done, true
}

// Gives reports whether this replica may give an address of a pool that all
// draw from. The answer holds until the caller leaves what it has entered.
func (s *Share) Gives(addr netip.Addr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settled.has(int(addr.As16()[15]))
}

// AwaitLead returns once this replica leads, which it then does to the end of its term, or ctx has ended.
func (s *Share) AwaitLead(ctx context.Context) {
	if s == nil {
		return
	}
	select {
	case <-s.leading:
	case <-ctx.Done():
	}
}

// OnNodes has notify called when EnterNode or EnterLeader begins to let in
// more. Subscribe before the Share is served. notify must not block.
func (s *Share) OnNodes(notify func(gained func(node string) bool)) {
	if s != nil {
		s.onNodes = append(s.onNodes, notify)
	}
}

// OnPods is OnNodes for EnterPods.
func (s *Share) OnPods(notify func(gained func(node string) bool)) {
	if s != nil {
		s.onPods = append(s.onPods, notify)
	}
}

// Status is a replica's standing in its group.
type Status struct {
	// Ready is true from when the replica first has all of its share.
	Ready bool
	// Leader is true of the replica that does the cluster-wide work.
	Leader bool
	// Replicas is the size of the group.
	Replicas int
	// Owns tells whether a node is this replica's.
	Owns func(node string) bool
}

// Status may be called at any time, but not on a nil Share.
func (s *Share) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Status{Ready: s.ready, Leader: s.settled.has(leaderSlot), Replicas: s.replicas, Owns: s.held.hasNode}
}

// hold changes the held slots. drained is nil unless some are given up, and returns once no sync can be at work on those.
func (s *Share) hold(held slots, replicas int, complete bool) (drained func()) {
	s.mu.Lock()
	gained := held.without(s.held)
	if !s.held.without(held).empty() {
		drained, s.syncs = s.syncs.Wait, &sync.WaitGroup{}
	}
	s.held, s.settled, s.settling = held, s.settled.within(held), s.settling.within(held)
	s.replicas, s.complete = replicas, complete
	s.noteReady()
	s.mu.Unlock()
	announce(s.onNodes, gained)
	return drained
}

// beginSettling reports whether any slot waits for the caches.
func (s *Share) beginSettling() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.settling = s.held.without(s.settled)
	return !s.settling.empty()
}

func (s *Share) settle() {
	s.mu.Lock()
	gained := s.settling
	s.settled, s.settling = s.settled.with(gained), slots{}
	s.noteReady()
	s.mu.Unlock()
	announce(s.onPods, gained)
	if gained.has(leaderSlot) {
		close(s.leading)
		for _, notify := range s.onNodes {
			notify(slots{}.hasNode)
		}
	}
}

func (s *Share) noteReady() { s.ready = s.ready || s.complete && s.settled == s.held }

func announce(subscribers []func(gained func(node string) bool), gained slots) {
	if gained.count() > 0 {
		for _, notify := range subscribers {
			notify(gained.hasNode)
		}
	}
}
