package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io/fs"
	"os"
)

// IssueServer signs a certificate for the hosts that is not valid for client authentication.
func (p *Pair) IssueServer(hosts []string) (*Pair, error) {
	return sign(p, pkix.Name{CommonName: "kwok-webhook"}, hosts, x509.ExtKeyUsageServerAuth)
}

// EnsureAuthority loads an optional CA, and creates it on first use.
func (d Dir) EnsureAuthority(name string) (*Pair, error) {
	pair, err := d.Load(name)
	if !errors.Is(err, fs.ErrNotExist) {
		return pair, err
	}
	if pair, err = issue(nil, pkix.Name{CommonName: "kwok-" + name}, nil); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	return pair, d.save(name, pair)
}
