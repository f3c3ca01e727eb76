//go:build e2e

package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"path/filepath"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

func TestSignedCertificateIsValidOnBothClocks(t *testing.T) {
	t.Parallel()
	c := newCluster(t, "--clock", "virtual")
	testutil.NoError(t, c.skipYears())
	requests := c.connect().CertificatesV1().CertificateSigningRequests()
	key := testutil.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	request := testutil.Must(requests.Create(t.Context(), &certificatesv1.CertificateSigningRequest{
		ObjectMeta: metav1.ObjectMeta{Name: "alice"},
		Spec: certificatesv1.CertificateSigningRequestSpec{
			Request:    testutil.Must(cert.MakeCSR(key, &pkix.Name{CommonName: "alice"}, []string{"alice.test"}, nil))(t),
			SignerName: certificatesv1.KubeAPIServerClientSignerName, Usages: []certificatesv1.KeyUsage{certificatesv1.UsageClientAuth},
			ExpirationSeconds: new(int32(3600)),
		},
	}, metav1.CreateOptions{}))(t)
	c.kwokctl("kubectl", "certificate", "approve", request.Name)
	c.kwokctl("clock", "advance", "1m")

	request = testutil.Must(requests.Get(t.Context(), request.Name, metav1.GetOptions{}))(t)
	issued := testutil.Must(cert.ParseCertsPEM(request.Status.Certificate))(t)[0]
	roots := testutil.Must(cert.NewPool(filepath.Join(c.workDir(), "clusters", "kwok", "pki", "ca.crt")))(t)
	clusterNow := testutil.Must(c.clusterTime())(t)
	for at, valid := range map[time.Time]bool{time.Now(): true, clusterNow: true, clusterNow.Add(time.Hour): false} {
		_, err := issued.Verify(x509.VerifyOptions{Roots: roots, DNSName: "alice.test", CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
		if (err == nil) != valid {
			t.Errorf("at %s, want valid to be %t, got the error %v", at, valid, err)
		}
	}
	if issued.Subject.CommonName != "alice" || !key.PublicKey.Equal(issued.PublicKey) {
		t.Errorf("the certificate is for %s, or for another key", issued.Subject)
	}
}
