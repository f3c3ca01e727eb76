package shard

import (
	"context"
	"net/netip"
	"sync"
)

// Share is the work that one replica owns during one membership. A nil Share stands
// for a simulator with no replicas, which owns everything and takes no locks.
//
// A slot is held once no other replica can be working on it. It is caught up once
// the caches also show what the previous owner wrote, in particular the addresses.
type Share struct {
	mu             sync.Mutex
	held, caughtUp slots
	// catchingUp are the held slots that the catch-up in progress covers.
	catchingUp slots
	// syncs counts the syncs that began since slots were last released.
	syncs *sync.WaitGroup

	leading         chan struct{}
	onNodes, onPods []func(gained func(node string) bool)
	replicas        int
	complete, ready bool
}

// NewShare returns a Share that is empty until Group.Serve fills it.
func NewShare() *Share { return &Share{syncs: &sync.WaitGroup{}, leading: make(chan struct{})} }

// EnterNode reports whether this replica owns a node and its Lease. If
// so, no other replica takes the node over before leave is called.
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
	return s.enter(&s.caughtUp, slotOf(node))
}

// EnterLeader is EnterNode for work that only the leader does.
func (s *Share) EnterLeader() (leave func(), ok bool) {
	if s == nil {
		return func() {}, true
	}
	return s.enter(&s.caughtUp, leaderSlot)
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

// Contains reports whether this replica may allocate an address of a pool
// that all replicas share. The answer holds until the caller calls leave.
func (s *Share) Contains(addr netip.Addr) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.caughtUp.has(int(addr.As16()[15]))
}

// AwaitLead returns once this replica is the leader, or ctx has ended. A leader stays one until it leaves the group.
func (s *Share) AwaitLead(ctx context.Context) {
	if s == nil {
		return
	}
	select {
	case <-s.leading:
	case <-ctx.Done():
	}
}

// OnNodes has notify called when the replica gains nodes or becomes
// the leader. Subscribe before calling Serve. notify must not block.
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

// Status describes a replica within its group.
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
	return Status{Ready: s.ready, Leader: s.caughtUp.has(leaderSlot), Replicas: s.replicas, Owns: s.held.hasNode}
}

// hold changes the held slots. drained is nil unless some are released, and returns once no sync can be working on those.
func (s *Share) hold(held slots, replicas int, complete bool) (drained func()) {
	s.mu.Lock()
	gained := held.without(s.held)
	if !s.held.without(held).empty() {
		drained, s.syncs = s.syncs.Wait, &sync.WaitGroup{}
	}
	s.held, s.caughtUp, s.catchingUp = held, s.caughtUp.within(held), s.catchingUp.within(held)
	s.replicas, s.complete = replicas, complete
	s.noteReady()
	s.mu.Unlock()
	announce(s.onNodes, gained)
	return drained
}

// beginCatchUp reports whether any slot waits for the caches.
func (s *Share) beginCatchUp() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchingUp = s.held.without(s.caughtUp)
	return !s.catchingUp.empty()
}

func (s *Share) finishCatchUp() {
	s.mu.Lock()
	gained := s.catchingUp
	s.caughtUp, s.catchingUp = s.caughtUp.with(gained), slots{}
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

func (s *Share) noteReady() { s.ready = s.ready || s.complete && s.caughtUp == s.held }

func announce(subscribers []func(gained func(node string) bool), gained slots) {
	if gained.count() > 0 {
		for _, notify := range subscribers {
			notify(gained.hasNode)
		}
	}
}
