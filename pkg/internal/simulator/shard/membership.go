package shard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	coordinationinformers "k8s.io/client-go/informers/coordination/v1"
	coordinationclient "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"
)

// membership lasts as long as one Lease. Only the goroutine of Serve uses its fields, except for the channels.
type membership struct {
	*Group
	api   coordinationclient.LeaseInterface
	share *Share
	// resync triggers a reconcile, and gained a catch-up.
	resync, gained signal

	lease *coordinationv1.Lease
	// writeFailed is true after a failed write, which the server may still have applied.
	writeFailed bool
	renewed     time.Time
	// observations record since when each other Lease has been unchanged.
	observations map[string]observation

	replicas       []string
	assigned, held slots
	// draining are released, but stay claimed until drained is closed.
	draining slots
	drained  chan struct{}
}

type observation struct {
	version string
	since   time.Time
}

type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Serve joins the group and keeps share up to date. catchUp returns once the
// caller's caches show all that was written before the call. Serve returns nil when
// ctx ends, ErrLeaseLost if the caller must start over, and any other error if the
// replica is not allowed to join. The caller then stops its work, and calls Leave.
func (g *Group) Serve(ctx context.Context, share *Share, catchUp func(context.Context) error) error {
	m := &membership{Group: g, api: g.client.CoordinationV1().Leases(g.settings.Namespace), share: share, resync: make(signal, 1), gained: make(signal, 1)}
	if err := m.join(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	// The watch only triggers an earlier reconcile. Decisions are based on lists.
	informer := coordinationinformers.NewTypedFilteredLeaseInformer(g.client, g.settings.Namespace, 0, nil, m.selectGroup)
	if _, err := informer.AddTypedEventHandler(coordinationinformers.LeaseHandlerFuncs{
		AddFunc:    func(*coordinationv1.Lease) { m.resync.raise() },
		DeleteFunc: func(coordinationinformers.DeletedLease) { m.resync.raise() },
		UpdateFunc: func(before, after *coordinationv1.Lease) {
			if claimsOf(before) != claimsOf(after) {
				m.resync.raise()
			}
		},
	}); err != nil {
		return fmt.Errorf("watch the replicas' Leases: %w", err)
	}
	running.Go(func() { informer.RunWithContext(ctx) })
	running.Go(func() { m.runCatchUp(ctx, catchUp) })
	return m.run(ctx)
}

// Leave hands the nodes over at once. If it fails, the others wait for the Lease to expire.
func (g *Group) Leave(ctx context.Context) error {
	g.writeUntil.Store(nil)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for ; len(g.leases) > 0; g.leases = g.leases[1:] {
		err := g.client.CoordinationV1().Leases(g.settings.Namespace).Delete(ctx, g.leases[0], metav1.DeleteOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete Lease %s: %w", g.leases[0], err)
		}
	}
	return nil
}

func (m *membership) selectGroup(options *metav1.ListOptions) {
	options.LabelSelector = GroupLabel + "=" + m.settings.Group
}

// join retries until it succeeds or ctx ends. Forbidden and NotFound are final only for a replica that has never joined.
func (m *membership) join(ctx context.Context) error {
	tries := 0
	err := wait.PollUntilContextCancel(ctx, renewPeriod/2, true, func(ctx context.Context) (bool, error) {
		err := m.create(ctx)
		switch tries++; {
		case err == nil || ctx.Err() != nil:
			return true, nil
		case !m.joined && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)):
			return false, fmt.Errorf("join shard group %s: %w; namespace %s must exist, and the controller may need the right to create, list, watch, update and delete Leases there",
				m.settings.Group, err, m.settings.Namespace)
		case tries&(tries-1) == 0:
			m.logger.Warn("Cannot join the group yet", "tries", tries, "err", err)
		}
		return false, nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (m *membership) create(ctx context.Context) error {
	if err := m.Leave(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// Check the right to list first. Without it, this replica would be assigned slots that it never works on.
	var options metav1.ListOptions
	m.selectGroup(&options)
	if _, err := m.api.List(ctx, options); err != nil {
		return err
	}
	name, now := m.settings.Group+"-"+rand.String(10), time.Now()
	m.leases = append(m.leases, name)
	lease, err := m.api.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{GroupLabel: m.settings.Group},
			Annotations: map[string]string{slotsAnnotation: slots{}.String()},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       new(cmp.Or(m.settings.Holder, name)),
			LeaseDurationSeconds: new(int32(leaseDuration / time.Second)),
			AcquireTime:          new(metav1.NewMicroTime(now)),
			RenewTime:            new(metav1.NewMicroTime(now)),
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	m.lease, m.renewed = lease, now
	m.writeUntil.Store(new(now.Add(renewDeadline)))
	m.logger.Info("Joined the group", "group", m.settings.Group, "lease", name)
	return nil
}

func (m *membership) run(ctx context.Context) error {
	for {
		err := m.reconcile(ctx)
		pause := renewPeriod - time.Since(m.renewed)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, ErrLeaseLost):
			m.writeUntil.Store(nil)
			return err
		case !m.joined && apierrors.IsForbidden(err):
			return fmt.Errorf("join shard group %s: %w; grant the controller that right", m.settings.Group, err)
		case err != nil:
			m.logger.Warn("Cannot sync with the group", "err", err)
			pause = renewPeriod / 4
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		case <-m.resync:
		case <-m.drained:
			m.draining, m.drained = slots{}, nil
		}
	}
}

func (m *membership) reconcile(ctx context.Context) error {
	if m.timeLeft() <= 0 {
		return fmt.Errorf("%w: it was not renewed for %s", ErrLeaseLost, renewDeadline)
	}
	// Renew first, because API Priority and Fairness lets the renewal pass a queue of lists.
	var renewalErr error
	if m.writeFailed || time.Since(m.renewed) >= renewPeriod {
		renewalErr = m.write(ctx, claimsOf(m.lease))
	}
	others, err := m.list(ctx)
	if err = errors.Join(renewalErr, err); err != nil {
		return err
	}
	wanted, taken := m.want(others)
	held := m.held.with(wanted.within(claimsOf(m.lease)).without(taken))
	if m.drained == nil {
		held = held.within(wanted)
	}
	m.hold(held, held == wanted)
	if claims := wanted.with(held).with(m.draining); claims != claimsOf(m.lease) {
		if err := m.write(ctx, claims); err != nil {
			return err
		}
		m.resync.raise()
	}
	return m.evict(ctx, others)
}

func (m *membership) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, min(requestTimeout, m.timeLeft()))
}

// write renews the Lease.
func (m *membership) write(ctx context.Context, claims slots) error {
	ctx, cancel := m.bounded(ctx)
	defer cancel()
	now, wanted := time.Now(), m.lease.DeepCopy()
	metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, slotsAnnotation, claims.String())
	wanted.Spec.RenewTime = new(metav1.NewMicroTime(now))
	// The UID keeps the server from recreating a deleted Lease.
	written, err := m.api.Update(ctx, wanted, metav1.UpdateOptions{})
	if m.writeFailed = err != nil; m.writeFailed {
		return fmt.Errorf("renew Lease %s: %w", wanted.Name, err)
	}
	m.lease, m.renewed, m.joined = written, now, true
	m.writeUntil.Store(new(now.Add(renewDeadline)))
	return nil
}

// list returns the Leases of the other replicas, and refreshes m.lease.
func (m *membership) list(ctx context.Context) ([]coordinationv1.Lease, error) {
	ctx, cancel := m.bounded(ctx)
	defer cancel()
	var options metav1.ListOptions
	m.selectGroup(&options)
	list, err := m.api.List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("list the replicas' Leases: %w", err)
	}
	own := slices.IndexFunc(list.Items, func(lease coordinationv1.Lease) bool { return lease.Name == m.lease.Name })
	if own < 0 || !m.held.without(claimsOf(&list.Items[own])).empty() {
		return nil, fmt.Errorf("%w: someone has deleted or changed it", ErrLeaseLost)
	}
	m.lease = list.Items[own].DeepCopy()
	return slices.Delete(list.Items, own, own+1), nil
}

// want returns the slots that are assigned to this replica, and those that others claim.
func (m *membership) want(others []coordinationv1.Lease) (wanted, taken slots) {
	replicas, oldest := []string{m.lease.Name}, true
	for _, other := range others {
		replicas, taken = append(replicas, other.Name), taken.with(claimsOf(&other))
		oldest = oldest && cmp.Or(m.lease.CreationTimestamp.Compare(other.CreationTimestamp.Time), cmp.Compare(m.lease.Name, other.Name)) < 0
	}
	if slices.Sort(replicas); !slices.Equal(replicas, m.replicas) {
		m.replicas, m.assigned = replicas, assign(replicas)[m.lease.Name]
	}
	wanted = m.assigned
	if m.held.has(leaderSlot) || oldest && !taken.has(leaderSlot) {
		wanted.add(leaderSlot)
	}
	return wanted, taken
}

func (m *membership) hold(held slots, complete bool) {
	if wait := m.share.hold(held, len(m.replicas), complete); wait != nil {
		drained := make(chan struct{})
		m.draining, m.drained = m.held.without(held), drained
		go func() {
			wait()
			close(drained)
		}()
	}
	if held != m.held {
		m.held = held
		m.gained.raise()
		m.logger.Info("The share has changed", "replicas", len(m.replicas), "slots", held.count(), "of", nodeSlots, "leader", held.has(leaderSlot))
	}
}

// evict deletes the Leases that have expired, unless one is renewed at the last moment.
func (m *membership) evict(ctx context.Context, others []coordinationv1.Lease) error {
	ctx, cancel := m.bounded(ctx)
	defer cancel()
	var problems []error
	observations := map[string]observation{}
	for _, other := range others {
		seen, known := m.observations[other.Name]
		if !known || seen.version != other.ResourceVersion {
			seen = observation{other.ResourceVersion, time.Now()}
		}
		observations[other.Name] = seen
		if time.Since(seen.since) < leaseDuration {
			continue
		}
		err := m.api.Delete(ctx, other.Name, *metav1.NewRVDeletionPrecondition(other.ResourceVersion))
		if err == nil {
			m.logger.Warn("A replica has stopped renewing its Lease, and its nodes are taken over", "lease", other.Name, "holder", ptr.Deref(other.Spec.HolderIdentity, ""))
		} else if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			problems = append(problems, fmt.Errorf("delete the expired Lease %s: %w", other.Name, err))
		}
	}
	m.observations = observations
	return errors.Join(problems...)
}

func (m *membership) runCatchUp(ctx context.Context, catchUp func(context.Context) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.gained:
		}
		_ = wait.PollUntilContextCancel(ctx, renewPeriod/2, true, func(ctx context.Context) (bool, error) {
			if !m.share.beginCatchUp() {
				return true, nil
			}
			err := catchUp(ctx)
			if err == nil {
				m.share.finishCatchUp()
			} else if ctx.Err() == nil {
				m.logger.Warn("Pods wait for the caches to catch up", "err", err)
			}
			return err == nil, nil
		}) // It fails only when ctx ends.
	}
}

func claimsOf(lease *coordinationv1.Lease) slots {
	return parseSlots(lease.Annotations[slotsAnnotation])
}
