package kwoktest

import (
	"context"
	"fmt"
	"io"
	"math/rand"
	"net"
	"path/filepath"
	"strconv"
	"strings"
)

const (
	loopback = "127.0.0.1"
	// These are the ports that kwokctl picks from. Systems give none of them to outgoing connections.
	firstPort = 20000
	portCount = 10000
)

// Webhook says where a test serves a Service's calls. The fields are those of
// controller-runtime's webhook.Options.
type Webhook struct {
	// Host and Port are where to listen. No other cluster or Webhook is given this port.
	Host string
	Port int
	// CertDir holds tls.crt and tls.key, which the API server trusts for the Service, and ca.crt.
	CertDir string
}

// Addr joins Host and Port.
func (w Webhook) Addr() string {
	return net.JoinHostPort(w.Host, strconv.Itoa(w.Port))
}

// Webhook returns where to serve the Service NAMESPACE/NAME.
// It panics if that was not given to [WithWebhooks].
func (c *Cluster) Webhook(service string) Webhook {
	webhook, ok := c.webhooks[service]
	if !ok {
		panic(fmt.Sprintf("kwoktest: the cluster was not started with WithWebhooks(%q)", service))
	}
	return webhook
}

func (c *Cluster) forward(ctx context.Context, service string) error {
	port, token, err := reservePort()
	if err != nil {
		return err
	}
	c.ports = append(c.ports, token)
	webhook := Webhook{Host: loopback, Port: port, CertDir: filepath.Join(c.holder.scratch, strconv.Itoa(port))}
	namespace, name, _ := strings.Cut(service, "/")
	if _, err := c.Kwokctl(ctx, "kubectl", "annotate", "--overwrite", "--namespace="+namespace, "service/"+name,
		"kwokctl.dev/forward-to="+webhook.Addr()); err != nil {
		return fmt.Errorf("%w\nThe Service must be among the objects of WithManifests", err)
	}
	if _, err := c.Kwokctl(ctx, "get", "webhook-certs", "--service="+service, "--dir="+webhook.CertDir); err != nil {
		return err
	}
	c.webhooks[service] = webhook
	return nil
}

// reservePort finds a free TCP port, and holds the UDP port of the same number.
// kwokctl does the same, so parallel tests and their clusters never pick one port twice.
func reservePort() (port int, token io.Closer, err error) {
	for try := 0; try < 1000; try++ {
		address := &net.UDPAddr{IP: net.ParseIP(loopback), Port: firstPort + rand.Intn(portCount)}
		// The UDP socket is connected to itself, so it receives nothing from others.
		if token, err = net.DialUDP("udp", address, address); err != nil {
			continue
		}
		var listener net.Listener
		if listener, err = net.Listen("tcp", address.String()); err == nil {
			_ = listener.Close()
			return address.Port, token, nil
		}
		_ = token.Close()
	}
	return 0, nil, fmt.Errorf("find a free port on %s: %w", loopback, err)
}
