package sandbox

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
)

// Pod is the network, host name, IPC objects and in-memory volumes that some containers share.
type Pod struct {
	supervisor *Supervisor
	id         uint64
}

// NewPod makes a pod that is connected to the router.
func (s *Supervisor) NewPod(spec PodSpec) (*Pod, error) {
	answer, err := s.call(request{Operation: opNewPod, PodSpec: spec})
	if err != nil {
		return nil, err
	}
	return &Pod{supervisor: s, id: answer.ID}, nil
}

// Dial opens a TCP connection from inside the pod, so it reaches the pod's loopback.
func (p *Pod) Dial(ctx context.Context, address netip.AddrPort) (net.Conn, error) {
	return p.supervisor.dial(ctx, p.id, "tcp", address)
}

// SetConnected cuts the pod's network off from the router and other pods, or connects it again.
// While it is cut off, connections to it are refused and what it sends is dropped.
func (p *Pod) SetConnected(connected bool) error {
	_, err := p.supervisor.call(request{Operation: opSetConnected, Pod: p.id, Connected: connected})
	return err
}

// Run starts a container. Its other processes and its writable layer go when the first process ends.
func (p *Pod) Run(spec ContainerSpec) (*Container, error) {
	setup := containerSetup{Root: spec.Root, ReadOnlyRoot: spec.ReadOnlyRoot, Mounts: slices.Clone(spec.Mounts), User: spec.User, Group: spec.Group}
	hostPaths := []*string{&setup.Root}
	for i := range setup.Mounts {
		if !setup.Mounts[i].InMemory {
			hostPaths = append(hostPaths, &setup.Mounts[i].Source)
		}
	}
	for _, path := range hostPaths {
		if *path == "" {
			continue
		}
		var err error
		if *path, err = filepath.Abs(*path); err != nil {
			return nil, err
		}
	}
	process, err := p.supervisor.startProcess(request{Operation: opRun, Pod: p.id, Container: setup}, spec.Command)
	if err != nil {
		return nil, err
	}
	return &Container{process}, nil
}

// Close kills the pod's containers, and returns when they have ended and its addresses are free. It may be repeated.
func (p *Pod) Close() error {
	_, err := p.supervisor.call(request{Operation: opClosePod, Pod: p.id})
	if errors.Is(err, errEnded) {
		return nil
	}
	return err
}
