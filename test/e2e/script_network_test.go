//go:build e2e

package e2e

import (
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"

	"k8s.io/client-go/util/cert"
)

// These lie below the ports that kwokctl or the system choose, so one that is
// free now stays free.
const (
	firstPort = 12000
	portCount = 8000
)

// portSource hands each port to one script only.
type portSource struct{ next atomic.Uint32 }

func newPortSource() *portSource {
	source := &portSource{}
	// Another run of the suite on this machine is then unlikely to pick the same ports.
	source.next.Store(rand.Uint32N(portCount))
	return source
}

func (p *portSource) take() (port string, err error) {
	for range portCount {
		port = strconv.Itoa(int(firstPort + p.next.Add(1)%portCount))
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			return port, listener.Close()
		}
	}
	return "", err
}

func (s *script) freePort(variables []string) {
	for _, variable := range variables {
		port, err := s.ports.take()
		s.ts.Check(err)
		s.ts.Setenv(variable, port)
	}
}

// heldPort is a stub of another program's listener. It closes each connection at once.
type heldPort struct{ connections atomic.Int32 }

func (s *script) holdPort(args []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:"+args[0])
	s.ts.Check(err)
	s.ts.Defer(func() { _ = listener.Close() })
	held := &heldPort{}
	s.held[args[0]] = held
	go func() {
		for {
			connection, err := listener.Accept()
			if err != nil {
				return
			}
			held.connections.Add(1)
			go func() {
				if slices.Contains(args, "silent") {
					_, _ = io.Copy(io.Discard, connection)
				}
				_ = connection.Close()
			}()
		}
	}()
}

func (s *script) untouched(args []string) {
	held := s.held[args[0]]
	if held == nil {
		s.ts.Fatalf("port %s is not held", args[0])
	}
	if count := held.connections.Load(); count > 0 {
		s.ts.Fatalf("port %s had %d connections", args[0], count)
	}
}

// https fails only when there is no answer, and then prints why.
func (s *script) https(negated bool, args []string) {
	answer, err := s.get(args[0], args[1], args[2])
	if err != nil {
		answer = err.Error() + "\n"
	}
	s.print(answer)
	s.expect(negated, err)
}

func (s *script) get(authority, pair, url string) (string, error) {
	trusted, err := cert.NewPool(s.ts.MkAbs(authority))
	s.ts.Check(err)
	config := &tls.Config{RootCAs: trusted}
	if pair != "-" {
		identity, err := tls.LoadX509KeyPair(s.ts.MkAbs(pair+".crt"), s.ts.MkAbs(pair+".key"))
		s.ts.Check(err)
		// Left to choose, Go would hold back a certificate that the server does not ask for.
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &identity, nil }
	}
	client := http.Client{Timeout: waitTimeout, Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	s.ts.Check(err)
	return response.Status + "\n" + string(body), nil
}
