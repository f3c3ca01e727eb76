package pki

import (
	"crypto/x509"
	"path/filepath"
	"testing"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestAServingCertificateIsNotValidForClients(t *testing.T) {
	dir := Dir(filepath.Join(t.TempDir(), "new"))
	made, err := dir.EnsureAuthority("test")
	testutil.NoError(t, err)
	kept, err := dir.EnsureAuthority("test")
	testutil.NoError(t, err)
	pair, err := kept.IssueServer([]string{"a.b.svc"})
	testutil.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AddCert(made.TLS.Leaf)
	for usage, want := range map[x509.ExtKeyUsage]bool{x509.ExtKeyUsageServerAuth: true, x509.ExtKeyUsageClientAuth: false} {
		_, err := pair.TLS.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "a.b.svc", KeyUsages: []x509.ExtKeyUsage{usage}})
		if (err == nil) != want {
			t.Errorf("usage %v: got %v", usage, err)
		}
	}
}
