//go:build e2e

package e2e

import (
	"bufio"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
)

// testKubeletCredentials calls a kubelet as the API server does, through the socket of the test's own daemon.
func testKubeletCredentials(s simulation, box sandbox) {
	held, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	defer func() { _ = held.Close() }()
	s.addNode("local", corev1.Node{Status: corev1.NodeStatus{
		Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(held.Addr().(*net.TCPAddr).Port)}},
	}})

	// A socket's path may have about 100 bytes.
	short, err := os.MkdirTemp("", "")
	s.check(err)
	defer func() { _ = os.RemoveAll(short) }()
	dir := filepath.Join(short, "c")
	s.check(os.Symlink(filepath.Join(box.workDir(), "clusters", "kwok"), dir))
	trusted, err := cert.NewPool(filepath.Join(dir, "pki", "internal-ca.crt"))
	s.check(err)

	for pair, want := range map[string]string{"": "certificate required", "admin": "unknown certificate authority", "internal": "404 Not Found"} {
		config := &tls.Config{RootCAs: trusted}
		if pair != "" {
			identity, err := tls.LoadX509KeyPair(filepath.Join(dir, "pki", pair+".crt"), filepath.Join(dir, "pki", pair+".key"))
			s.check(err)
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &identity, nil }
		}
		if got := askKubelet(s.Context(), filepath.Join(dir, "egress.sock"), held.Addr().String(), config); !strings.Contains(got, want) {
			s.Errorf("with the certificate %q: got %s, want %s", pair, got, want)
		}
	}
}

// askKubelet returns the status or the error of an exec in a pod that does not exist.
func askKubelet(ctx context.Context, socket, address string, config *tls.Config) string {
	ctx, cancel := context.WithTimeout(ctx, waitTimeout)
	defer cancel()
	connection, err := net.Dial("unix", socket)
	if err != nil {
		return err.Error()
	}
	context.AfterFunc(ctx, func() { _ = connection.Close() })
	_, _ = fmt.Fprintf(connection, "CONNECT %s HTTP/1.1\r\nHost: %[1]s\r\n\r\n", address)
	if _, err := bufio.NewReader(connection).Peek(len("HTTP/1.1 200 OK\r\n\r\n")); err != nil {
		return err.Error()
	}
	config.ServerName = "127.0.0.1"
	secure := tls.Client(connection, config)
	// If this fails, the server's alert is still there to be read.
	_, _ = fmt.Fprint(secure, "GET /exec/default/none/app?command=true&output=1 HTTP/1.1\r\nHost: node\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(secure), nil)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	return response.Status
}
