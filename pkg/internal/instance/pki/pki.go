// Package pki makes a cluster's keys and certificates.
//
// There are three CAs, so that a certificate from one gives no access to what
// another protects: a user whom RBAC restricts, or a signed
// CertificateSigningRequest, must not reach etcd or the daemon.
package pki

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/kwokctl/kwokctl/pkg/internal/base/componentname"
	"github.com/kwokctl/kwokctl/pkg/internal/instance/workdir"
	"github.com/kwokctl/kwokctl/pkg/internal/kube/kubeconfig"
)

// The names of the pairs. Each client component also has one under its own name.
const (
	// CA is trusted by the API server and its clients.
	CA = "ca"
	// Admin is the cluster's administrator.
	Admin = "admin"
	// Serving is presented by the API server, controller manager and scheduler.
	Serving = "serving"
	// InternalCA is trusted by etcd and the daemon.
	InternalCA = "internal-ca"
	// Internal is presented by both ends of a connection to etcd or the daemon.
	Internal = "internal"
	// FrontProxyCA is trusted by aggregated API servers.
	FrontProxyCA = "front-proxy-ca"
	// FrontProxy is presented by the API server to aggregated API servers.
	FrontProxy = "front-proxy-client"
	// ServiceAccount signs tokens. It has a key and no certificate.
	ServiceAccount = "sa"
)

// The administrator's identity.
const (
	AdminUser  = "kwok-admin"
	AdminGroup = "system:masters"
)

// Dir is the directory that holds the pairs.
type Dir string

// Cert is the path of a pair's certificate.
func (d Dir) Cert(name string) string { return filepath.Join(string(d), name+".crt") }

// Key is the path of a pair's private key.
func (d Dir) Key(name string) string { return filepath.Join(string(d), name+".key") }

// Generate writes every pair. hosts are the names and addresses by which the
// cluster's listeners may be reached.
func (d Dir) Generate(hosts []string) error {
	master := func(user string) pkix.Name { return pkix.Name{CommonName: user, Organization: []string{AdminGroup}} }
	pairs := map[string]*Pair{}
	for _, wanted := range []struct {
		name, issuer string
		subject      pkix.Name
		hosts        []string
	}{
		{name: CA, subject: pkix.Name{CommonName: kubeconfig.CAName}},
		{name: InternalCA, subject: pkix.Name{CommonName: "kwok-internal-ca"}},
		{name: FrontProxyCA, subject: pkix.Name{CommonName: "kwok-front-proxy-ca"}},
		// As in kwok, scripts may also serve a webhook with the administrator's pair.
		{Admin, CA, master(AdminUser), hosts},
		{Serving, CA, pkix.Name{CommonName: componentname.KubeApiserver}, hosts},
		{Internal, InternalCA, pkix.Name{CommonName: "kwok-internal"}, hosts},
		{FrontProxy, FrontProxyCA, pkix.Name{CommonName: FrontProxy}, nil},
		{componentname.KubeControllerManager, CA, controllerSubject(componentname.KubeControllerManager, false), nil},
		{componentname.KubeScheduler, CA, controllerSubject(componentname.KubeScheduler, false), nil},
		{componentname.KwokController, CA, master(componentname.KwokController), nil},
	} {
		pair, err := issue(pairs[wanted.issuer], wanted.subject, wanted.hosts)
		if err != nil {
			return fmt.Errorf("make the %s certificate: %w", wanted.name, err)
		}
		pairs[wanted.name] = pair
	}
	_, tokenKey, err := newKey()
	if err != nil {
		return err
	}

	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	var writes errgroup.Group
	writes.Go(func() error { return workdir.WriteFile(d.Key(ServiceAccount), tokenKey) })
	for name, pair := range pairs {
		writes.Go(func() error { return workdir.WriteFile(d.Cert(name), pair.CertPEM) })
		writes.Go(func() error { return workdir.WriteFile(d.Key(name), pair.KeyPEM) })
	}
	return writes.Wait()
}

// IssueUser signs a client certificate for the API server, and stores nothing.
func (d Dir) IssueUser(user string, groups []string) (*Pair, error) {
	authority, err := d.Load(CA)
	if err != nil {
		return nil, err
	}
	return issue(authority, pkix.Name{CommonName: user, Organization: groups}, nil)
}

// controllerSubject is upstream's user for the controller manager or the scheduler.
func controllerSubject(component string, admin bool) pkix.Name {
	subject := pkix.Name{CommonName: "system:" + component}
	if admin {
		subject.Organization = []string{AdminGroup}
	}
	return subject
}

// SetAdmin puts the controller manager or the scheduler into AdminGroup, or takes it out.
// It reissues the component's certificate if that has the wrong groups.
func (d Dir) SetAdmin(component string, admin bool) error {
	subject := controllerSubject(component, admin)
	if pair, err := d.Load(component); err == nil && slices.Equal(pair.TLS.Leaf.Subject.Organization, subject.Organization) {
		return nil
	}
	pair, err := d.IssueUser(subject.CommonName, subject.Organization)
	if err != nil {
		return err
	}
	return d.save(component, pair)
}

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
