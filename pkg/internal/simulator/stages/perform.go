package stages

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kwokctl/kwokctl/pkg/internal/kinds/stage"
	"github.com/kwokctl/kwokctl/pkg/internal/simulator/controller/workloop"
)

// Network backs the address functions in the templates of a pod's or a node's stages. Other kinds have none.
type Network struct {
	// NodeIP, NodeName and NodePort are those of the node itself, or of the pod's.
	NodeIP   netip.Addr
	NodeName string
	NodePort int32
	// NodeIPs and PodIPs take a node's name. An error of PodIPs has the stage tried again.
	NodeIPs func(node string) []netip.Addr
	PodIPs  func(node string) ([]netip.Addr, error)
}

// addresses adapts a Network to the template functions.
type addresses struct {
	network Network
	// err is kept here, as a template passes on only its text.
	err error
}

func (a *addresses) NodeName() string             { return a.network.NodeName }
func (a *addresses) NodePort() int                { return int(a.network.NodePort) }
func (a *addresses) NodeIPs(node string) []string { return texts(a.network.NodeIPs(node)) }

func (a *addresses) NodeIP() string {
	if !a.network.NodeIP.IsValid() {
		return ""
	}
	return a.network.NodeIP.String()
}

func (a *addresses) PodIPs(node string) ([]string, error) {
	var given []netip.Addr
	given, a.err = a.network.PodIPs(node)
	return texts(given), a.err
}

func texts(addrs []netip.Addr) []string {
	result := make([]string, len(addrs))
	for i, addr := range addrs {
		result[i] = addr.String()
	}
	return result
}

// perform sends the remaining actions of a run. It returns only transient
// errors; after any other, the object is left alone until it or its
// stages change. object is r.object if that is already converted, or nil.
func (p *Player) perform(ctx context.Context, r *run, object *stage.Object, network Network) (err error) {
	if object == nil {
		if object, err = stage.NewObject(r.object); err != nil {
			return err
		}
	}
	asked := &addresses{network: network}
	if r.actions == nil {
		r.actions, err = r.stage.Actions(object, asked)
	}
	for err == nil && len(r.actions) > 0 {
		action := r.actions[0]
		// After a patch, the old object cannot tell whether the next action changes anything.
		if r.written != nil || action.Changes(object) {
			if err = p.send(ctx, r, action); err != nil {
				err = fmt.Errorf("%s: %w", action.Field, err)
				break
			}
		}
		r.actions = r.actions[1:]
	}

	switch {
	case errors.Is(asked.err, workloop.ErrStale):
		return asked.err
	case asked.err != nil || errors.Is(err, errNotServed):
		if !r.stalled {
			r.stalled = true
			p.report(ctx, r, err)
		}
		return err
	case isTransient(err):
		return err
	case err != nil && !p.sender.changedSince(ctx, p.kind, r.latest()):
		p.report(ctx, r, err)
	}
	r.done, r.actions = true, nil
	return nil
}

func (p *Player) send(ctx context.Context, r *run, action stage.Action) error {
	switch action.Verb {
	case stage.Event:
		p.sender.record(ctx, p.kind, r.object, action.Event.Type, action.Event.Reason, action.Event.Message)
		return nil
	case stage.Delete:
		return p.sender.delete(ctx, p.kind, r.object)
	case stage.Apply:
		return p.sender.apply(ctx, r.object, action)
	}
	written, err := p.sender.patch(ctx, p.kind, r.object, action)
	if written != nil && written.GetResourceVersion() != r.object.GetResourceVersion() {
		r.written = written
	}
	return err
}

func (p *Player) report(ctx context.Context, r *run, err error) {
	err = fmt.Errorf("stage %s: %w", r.stage.Name, err)
	p.logProblem("Stage failed", r.object, err)
	// A stage for events would fail again on the event about its failure.
	if p.kind.Kind != "Event" {
		p.sender.record(ctx, p.kind, r.object, corev1.EventTypeWarning, ReasonFailed, fmt.Sprintf("%.1000s", err))
	}
}

func isTransient(err error) bool {
	_, unreached := errors.AsType[*url.Error](err)
	return unreached || errors.Is(err, context.Canceled) || apierrors.IsTooManyRequests(err) ||
		apierrors.IsServiceUnavailable(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
}
