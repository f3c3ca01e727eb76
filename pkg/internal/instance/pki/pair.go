package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
)

// Pair is a certificate and its key.
type Pair struct {
	CertPEM, KeyPEM []byte
	TLS             tls.Certificate
}

// Load reads a stored pair.
func (d Dir) Load(name string) (*Pair, error) {
	certPEM, err := os.ReadFile(d.Cert(name))
	if err != nil {
		return nil, err
	}
	keyPEM, err := os.ReadFile(d.Key(name))
	if err != nil {
		return nil, err
	}
	parsed, err := tls.X509KeyPair(certPEM, keyPEM)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", d.Cert(name), err)
	}
	return &Pair{CertPEM: certPEM, KeyPEM: keyPEM, TLS: parsed}, nil
}

func (d Dir) save(name string, pair *Pair) error {
	return errors.Join(workdir.WriteFile(d.Key(name), pair.KeyPEM), workdir.WriteFile(d.Cert(name), pair.CertPEM))
}

// MutualTLS returns a client and server configuration that presents the named pair and trusts only one CA.
func (d Dir) MutualTLS(name, authority string) (*tls.Config, error) {
	pair, err := d.Load(name)
	if err != nil {
		return nil, err
	}
	trusted, err := cert.NewPool(d.Cert(authority))
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		Certificates: []tls.Certificate{pair.TLS},
		RootCAs:      trusted,
		ClientCAs:    trusted,
		ClientAuth:   tls.RequireAndVerifyClientCert,
		MinVersion:   tls.VersionTLS12,
	}, nil
}

// newKey makes an ECDSA key, which takes microseconds whereas RSA keys would
// take a large part of a cluster's startup time.
func newKey() (crypto.Signer, []byte, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(key)
	return key, encoded, err
}

// issue signs a client certificate, which also serves the hosts if there are
// any. Without an issuer it makes a CA.
func issue(issuer *Pair, subject pkix.Name, hosts []string) (*Pair, error) {
	var usages []x509.ExtKeyUsage
	if issuer != nil {
		usages = append(usages, x509.ExtKeyUsageClientAuth)
	}
	if len(hosts) > 0 {
		usages = append(usages, x509.ExtKeyUsageServerAuth)
	}
	return sign(issuer, subject, hosts, usages...)
}

func sign(issuer *Pair, subject pkix.Name, hosts []string, usages ...x509.ExtKeyUsage) (*Pair, error) {
	key, keyPEM, err := newKey()
	if err != nil {
		return nil, err
	}
	now := time.Now()
	template := &x509.Certificate{
		Subject:               subject,
		NotBefore:             now.Add(-24 * time.Hour),
		NotAfter:              now.AddDate(100, 0, 0),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           usages,
		BasicConstraintsValid: true,
	}
	parent, signer := template, crypto.PrivateKey(key)
	if issuer == nil {
		template.IsCA = true
		template.KeyUsage |= x509.KeyUsageCertSign
	} else {
		parent, signer = issuer.TLS.Leaf, issuer.TLS.PrivateKey
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	certPEM, err := cert.EncodeCertificates(leaf)
	return &Pair{CertPEM: certPEM, KeyPEM: keyPEM, TLS: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}}, err
}
