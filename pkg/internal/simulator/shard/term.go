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

// term is the life of one Lease. All but its channels belong to the goroutine of Serve.
type term struct {
	*Group
	api   coordinationclient.LeaseInterface
	share *Share
	// look asks for a round, and gained for catching up.
	look, gained signal

	lease *coordinationv1.Lease
	// unsure is true after a failed write, which may yet land.
	unsure  bool
	renewed time.Time
	// sightings say since when each other Lease has been as it is.
	sightings map[string]sighting

	replicas    []string
	dealt, held slots
	// draining are given up, but claimed until drained is closed.
	draining slots
	drained  chan struct{}
}

type sighting struct {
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
// caller's caches show all that was written before the call. Serve returns nil
// when ctx ends, ErrLapsed if the caller is to start afresh, and any other error
// if the replica is not allowed to join. The caller then stops its work, and calls Leave.
func (g *Group) Serve(ctx context.Context, share *Share, catchUp func(context.Context) error) error {
	t := &term{Group: g, api: g.client.CoordinationV1().Leases(g.settings.Namespace), share: share, look: make(signal, 1), gained: make(signal, 1)}
	if err := t.join(ctx); err != nil || ctx.Err() != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	// The watch only saves waiting for the next round: decisions rest on lists.
	informer := coordinationinformers.NewTypedFilteredLeaseInformer(g.client, g.settings.Namespace, 0, nil, t.selectGroup)
	if _, err := informer.AddTypedEventHandler(coordinationinformers.LeaseHandlerFuncs{
		AddFunc:    func(*coordinationv1.Lease) { t.look.raise() },
		DeleteFunc: func(coordinationinformers.DeletedLease) { t.look.raise() },
		UpdateFunc: func(before, after *coordinationv1.Lease) {
			if claimsOf(before) != claimsOf(after) {
				t.look.raise()
			}
		},
	}); err != nil {
		return fmt.Errorf("watch the replicas' Leases: %w", err)
	}
	running.Go(func() { informer.RunWithContext(ctx) })
	running.Go(func() { t.settle(ctx, catchUp) })
	return t.keep(ctx)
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

func (t *term) selectGroup(options *metav1.ListOptions) {
	options.LabelSelector = GroupLabel + "=" + t.settings.Group
}

// join tries until it succeeds or ctx ends. Only a replica that has never been in the group takes a refusal as final.
func (t *term) join(ctx context.Context) error {
	tries := 0
	err := wait.PollUntilContextCancel(ctx, renewPeriod/2, true, func(ctx context.Context) (bool, error) {
		err := t.create(ctx)
		switch tries++; {
		case err == nil || ctx.Err() != nil:
			return true, nil
		case !t.joined && (apierrors.IsForbidden(err) || apierrors.IsNotFound(err)):
			return false, fmt.Errorf("join shard group %s: %w; namespace %s must exist, and the controller may need the right to create, list, watch, update and delete Leases there",
				t.settings.Group, err, t.settings.Namespace)
		case tries&(tries-1) == 0:
			t.logger.Warn("Cannot join the group yet", "tries", tries, "err", err)
		}
		return false, nil
	})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

func (t *term) create(ctx context.Context) error {
	if err := t.Leave(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	// A replica that may not list would keep the others from its share.
	var options metav1.ListOptions
	t.selectGroup(&options)
	if _, err := t.api.List(ctx, options); err != nil {
		return err
	}
	name, now := t.settings.Group+"-"+rand.String(10), time.Now()
	t.leases = append(t.leases, name)
	lease, err := t.api.Create(ctx, &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      map[string]string{GroupLabel: t.settings.Group},
			Annotations: map[string]string{slotsAnnotation: slots{}.String()},
		},
		Spec: coordinationv1.LeaseSpec{
			HolderIdentity:       new(cmp.Or(t.settings.Holder, name)),
			LeaseDurationSeconds: new(int32(leaseDuration / time.Second)),
			AcquireTime:          new(metav1.NewMicroTime(now)),
			RenewTime:            new(metav1.NewMicroTime(now)),
		},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	t.lease, t.renewed = lease, now
	t.writeUntil.Store(new(now.Add(writeFor)))
	t.logger.Info("Joined the group", "group", t.settings.Group, "lease", name)
	return nil
}

func (t *term) keep(ctx context.Context) error {
	for {
		err := t.round(ctx)
		pause := renewPeriod - time.Since(t.renewed)
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, ErrLapsed):
			t.writeUntil.Store(nil)
			return err
		case !t.joined && apierrors.IsForbidden(err):
			return fmt.Errorf("join shard group %s: %w; grant the controller that right", t.settings.Group, err)
		case err != nil:
			t.logger.Warn("Cannot keep up with the group", "err", err)
			pause = renewPeriod / 4
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		case <-t.look:
		case <-t.drained:
			t.draining, t.drained = slots{}, nil
		}
	}
}

func (t *term) round(ctx context.Context) error {
	if t.timeLeft() <= 0 {
		return fmt.Errorf("%w: it was not renewed for %s", ErrLapsed, writeFor)
	}
	// The renewal goes first, as flow control lets it past a queue of lists.
	var renewalErr error
	if t.unsure || time.Since(t.renewed) >= renewPeriod {
		renewalErr = t.write(ctx, claimsOf(t.lease))
	}
	others, err := t.list(ctx)
	if err = errors.Join(renewalErr, err); err != nil {
		return err
	}
	wanted, taken := t.want(others)
	held := t.held.with(wanted.within(claimsOf(t.lease)).without(taken))
	if t.drained == nil {
		held = held.within(wanted)
	}
	t.hold(held, held == wanted)
	if claims := wanted.with(held).with(t.draining); claims != claimsOf(t.lease) {
		if err := t.write(ctx, claims); err != nil {
			return err
		}
		t.look.raise()
	}
	return t.evict(ctx, others)
}

func (t *term) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, min(requestTimeout, t.timeLeft()))
}

// write renews the Lease.
func (t *term) write(ctx context.Context, claims slots) error {
	ctx, cancel := t.bounded(ctx)
	defer cancel()
	now, wanted := time.Now(), t.lease.DeepCopy()
	metav1.SetMetaDataAnnotation(&wanted.ObjectMeta, slotsAnnotation, claims.String())
	wanted.Spec.RenewTime = new(metav1.NewMicroTime(now))
	// The UID in it keeps the server from making a deleted Lease anew.
	written, err := t.api.Update(ctx, wanted, metav1.UpdateOptions{})
	if t.unsure = err != nil; t.unsure {
		return fmt.Errorf("renew Lease %s: %w", wanted.Name, err)
	}
	t.lease, t.renewed, t.joined = written, now, true
	t.writeUntil.Store(new(now.Add(writeFor)))
	return nil
}

// list returns the Leases of the other replicas, and takes in our own.
func (t *term) list(ctx context.Context) ([]coordinationv1.Lease, error) {
	ctx, cancel := t.bounded(ctx)
	defer cancel()
	var options metav1.ListOptions
	t.selectGroup(&options)
	list, err := t.api.List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("list the replicas' Leases: %w", err)
	}
	own := slices.IndexFunc(list.Items, func(lease coordinationv1.Lease) bool { return lease.Name == t.lease.Name })
	if own < 0 || !t.held.without(claimsOf(&list.Items[own])).empty() {
		return nil, fmt.Errorf("%w: someone has deleted or changed it", ErrLapsed)
	}
	t.lease = list.Items[own].DeepCopy()
	return slices.Delete(list.Items, own, own+1), nil
}

// want returns the slots that are due to this replica, and those that others claim.
func (t *term) want(others []coordinationv1.Lease) (wanted, taken slots) {
	replicas, oldest := []string{t.lease.Name}, true
	for _, other := range others {
		replicas, taken = append(replicas, other.Name), taken.with(claimsOf(&other))
		oldest = oldest && cmp.Or(t.lease.CreationTimestamp.Compare(other.CreationTimestamp.Time), cmp.Compare(t.lease.Name, other.Name)) < 0
	}
	if slices.Sort(replicas); !slices.Equal(replicas, t.replicas) {
		t.replicas, t.dealt = replicas, deal(replicas)[t.lease.Name]
	}
	wanted = t.dealt
	if t.held.has(leaderSlot) || oldest && !taken.has(leaderSlot) {
		wanted.add(leaderSlot)
	}
	return wanted, taken
}

func (t *term) hold(held slots, complete bool) {
	if wait := t.share.hold(held, len(t.replicas), complete); wait != nil {
		drained := make(chan struct{})
		t.draining, t.drained = t.held.without(held), drained
		go func() {
			wait()
			close(drained)
		}()
	}
	if held != t.held {
		t.held = held
		t.gained.raise()
		t.logger.Info("The share has changed", "replicas", len(t.replicas), "slots", held.count(), "of", nodeSlots, "leader", held.has(leaderSlot))
	}
}

// evict deletes the Leases that have expired, unless one is renewed at the last moment.
func (t *term) evict(ctx context.Context, others []coordinationv1.Lease) error {
	ctx, cancel := t.bounded(ctx)
	defer cancel()
	var problems []error
	sightings := map[string]sighting{}
	for _, other := range others {
		seen, known := t.sightings[other.Name]
		if !known || seen.version != other.ResourceVersion {
			seen = sighting{other.ResourceVersion, time.Now()}
		}
		sightings[other.Name] = seen
		if time.Since(seen.since) < leaseDuration {
			continue
		}
		err := t.api.Delete(ctx, other.Name, *metav1.NewRVDeletionPrecondition(other.ResourceVersion))
		if err == nil {
			t.logger.Warn("A replica has stopped renewing its Lease, and its nodes are taken over", "lease", other.Name, "holder", ptr.Deref(other.Spec.HolderIdentity, ""))
		} else if !apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
			problems = append(problems, fmt.Errorf("delete the expired Lease %s: %w", other.Name, err))
		}
	}
	t.sightings = sightings
	return errors.Join(problems...)
}

func (t *term) settle(ctx context.Context, catchUp func(context.Context) error) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-t.gained:
		}
		_ = wait.PollUntilContextCancel(ctx, renewPeriod/2, true, func(ctx context.Context) (bool, error) {
			if !t.share.beginSettling() {
				return true, nil
			}
			err := catchUp(ctx)
			if err == nil {
				t.share.settle()
			} else if ctx.Err() == nil {
				t.logger.Warn("Pods wait for the caches to catch up", "err", err)
			}
			return err == nil, nil
		}) // It fails only when ctx ends.
	}
}

func claimsOf(lease *coordinationv1.Lease) slots {
	return parseSlots(lease.Annotations[slotsAnnotation])
}
