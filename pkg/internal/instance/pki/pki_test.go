package pki

import (
	"crypto/x509"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func generated(t *testing.T) Dir {
	t.Helper()
	dir := Dir(t.TempDir())
	testutil.NoError(t, dir.Generate([]string{"api.example.test", "127.0.0.1", "::1"}))
	return dir
}

func trusts(t *testing.T, dir Dir, authority string, pair *Pair, host string, usage x509.ExtKeyUsage) bool {
	t.Helper()
	roots, err := cert.NewPool(dir.Cert(authority))
	testutil.NoError(t, err)
	_, err = pair.TLS.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, KeyUsages: []x509.ExtKeyUsage{usage}})
	return err == nil
}

func TestEachPairHasOneAuthority(t *testing.T) {
	dir := generated(t)
	for name, issuer := range map[string]string{Admin: CA, Serving: CA, "kube-scheduler": CA, Internal: InternalCA, FrontProxy: FrontProxyCA} {
		pair, err := dir.Load(name)
		testutil.NoError(t, err)
		for _, authority := range []string{CA, InternalCA, FrontProxyCA} {
			if got := trusts(t, dir, authority, pair, "", x509.ExtKeyUsageClientAuth); got != (authority == issuer) {
				t.Errorf("%s trusts %s: %t", authority, name, got)
			}
		}
	}
}

func TestServingNames(t *testing.T) {
	dir := generated(t)
	serving, err := dir.Load(Serving)
	testutil.NoError(t, err)
	for host, want := range map[string]bool{"api.example.test": true, "127.0.0.1": true, "::1": true, "example.test": false, "127.0.0.2": false} {
		if got := trusts(t, dir, CA, serving, host, x509.ExtKeyUsageServerAuth); got != want {
			t.Errorf("valid for %s: %t", host, got)
		}
	}
}

func TestIssueUser(t *testing.T) {
	dir := generated(t)
	user, err := dir.IssueUser("alice", []string{"a", "b"})
	testutil.NoError(t, err)
	if subject := user.TLS.Leaf.Subject; subject.CommonName != "alice" || !slices.Equal(subject.Organization, []string{"a", "b"}) {
		t.Errorf("the subject is %s", subject)
	}
	if !trusts(t, dir, CA, user, "", x509.ExtKeyUsageClientAuth) || trusts(t, dir, CA, user, "", x509.ExtKeyUsageServerAuth) {
		t.Error("want a certificate for a client alone")
	}
}

func TestLoadNamesADamagedPair(t *testing.T) {
	dir := generated(t)
	testutil.NoError(t, os.Rename(dir.Key(Serving), dir.Key(Admin)))
	if _, err := dir.Load(Admin); err == nil || !strings.Contains(err.Error(), dir.Cert(Admin)) {
		t.Errorf("got %v", err)
	}
}
