package podnet

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"
)

const (
	maxDatagram = 1 << 16
	// flowIdleTimeout is Linux's for UDP connection tracking.
	flowIdleTimeout = 30 * time.Second
	// maxFlows bounds the sockets of one frontend, as some clients use a new port for each datagram.
	maxFlows = 256
)

// datagramProxy serves one UDP frontend, with a socket towards an endpoint for each client's port.
type datagramProxy struct {
	socket     net.PacketConn
	router     Router
	candidates func(client net.Addr) []endpoint

	mutex sync.Mutex
	flows map[netip.AddrPort]*flow
}

type flow struct {
	server   net.Conn
	lastSent time.Time
}

// serve returns when the socket is closed.
func (p *datagramProxy) serve() {
	p.flows = map[netip.AddrPort]*flow{}
	buffer := make([]byte, maxDatagram)
	for {
		size, client, err := p.socket.ReadFrom(buffer)
		if errors.Is(err, net.ErrClosed) {
			break
		}
		if err != nil {
			continue
		}
		if server := p.serverFor(client); server != nil {
			_ = server.SetReadDeadline(time.Now().Add(flowIdleTimeout))
			_, _ = server.Write(buffer[:size])
		}
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	for _, open := range p.flows {
		_ = open.server.Close()
	}
}

// serverFor returns nil if the client's datagram has nowhere to go.
func (p *datagramProxy) serverFor(client net.Addr) net.Conn {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if open := p.flows[addressOf(client)]; open != nil {
		open.lastSent = time.Now()
		return open.server
	}
	candidates := p.candidates(client)
	if len(candidates) == 0 {
		return nil
	}
	server, err := p.router.DialPacket(candidates[0].address)
	if err != nil {
		return nil
	}
	if len(p.flows) >= maxFlows {
		p.closeOldestFlow()
	}
	opened := &flow{server: server, lastSent: time.Now()}
	p.flows[addressOf(client)] = opened
	go p.returnReplies(candidates[0].pod.life, opened, client)
	return server
}

func (p *datagramProxy) closeOldestFlow() {
	var oldest netip.AddrPort
	for client, open := range p.flows {
		if !oldest.IsValid() || open.lastSent.Before(p.flows[oldest].lastSent) {
			oldest = client
		}
	}
	_ = p.flows[oldest].server.Close()
	delete(p.flows, oldest)
}

// returnReplies ends the flow when it is idle or its pod is gone.
func (p *datagramProxy) returnReplies(podLife context.Context, open *flow, client net.Addr) {
	defer context.AfterFunc(podLife, func() { _ = open.server.Close() })()
	buffer := make([]byte, maxDatagram)
	for {
		size, err := open.server.Read(buffer)
		if err != nil {
			break
		}
		_ = open.server.SetReadDeadline(time.Now().Add(flowIdleTimeout))
		_, _ = p.socket.WriteTo(buffer[:size], client)
	}
	p.mutex.Lock()
	defer p.mutex.Unlock()
	_ = open.server.Close()
	if p.flows[addressOf(client)] == open {
		delete(p.flows, addressOf(client))
	}
}
