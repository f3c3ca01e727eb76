package podnet

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/miekg/dns"
	corev1 "k8s.io/api/core/v1"
)

const (
	dnsPort = 53
	// queryTimeout is shorter than a resolver's default 5 seconds, so that the client hears of a failure.
	queryTimeout = 4 * time.Second
)

func (n *Network) zone() zone { return zone{origin: dns.Fqdn(n.settings.ClusterDomain), cluster: n} }

func (n *Network) serveDNS() error {
	address := netip.AddrPortFrom(n.settings.Nameserver, dnsPort)
	n.taken[frontend{corev1.ProtocolTCP, address}], n.taken[frontend{corev1.ProtocolUDP, address}] = true, true
	socket, err := n.router.ListenPacket(address)
	if err != nil {
		return fmt.Errorf("listen for DNS on UDP %s: %w", address, err)
	}
	n.closeAtEnd(socket)
	listener, err := n.router.Listen(address)
	if err != nil {
		return fmt.Errorf("listen for DNS on TCP %s: %w", address, err)
	}
	n.closeAtEnd(listener)
	for _, server := range []*dns.Server{{PacketConn: socket, UDPSize: dns.DefaultMsgSize}, {Listener: listener}} {
		server.Handler = dns.HandlerFunc(n.answerQuery)
		go func() {
			if err := server.ActivateAndServe(); n.life.Err() == nil {
				n.logger.Error("serve cluster DNS", "err", err)
			}
		}()
	}
	return nil
}

func (n *Network) answerQuery(w dns.ResponseWriter, query *dns.Msg) {
	ctx, cancel := context.WithTimeout(n.life, queryTimeout)
	defer cancel()
	reply, err := n.zone().answer(ctx, query)
	if err != nil {
		n.logger.Warn("answer a DNS query", "question", query.Question, "err", err)
		reply = new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
	}
	size := dns.MinMsgSize
	if options := query.IsEdns0(); options != nil {
		size = int(options.UDPSize())
		reply.SetEdns0(dns.DefaultMsgSize, false)
	}
	if _, isTCP := w.LocalAddr().(*net.TCPAddr); isTCP {
		size = dns.MaxMsgSize
	}
	reply.Truncate(size)
	_ = w.WriteMsg(reply)
}
