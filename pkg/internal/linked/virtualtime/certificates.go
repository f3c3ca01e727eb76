package virtualtime

import (
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	certificatesclient "k8s.io/client-go/kubernetes/typed/certificates/v1"
	"k8s.io/client-go/util/cert"

	"github.com/kwokctl/kwokctl/pkg/internal/base/virtualclock"
)

// backdatingClient is the client of a signer. Upstream's certificates begin at the
// cluster's time, so each peer on real time would take them for not yet valid.
type backdatingClient struct {
	kubernetes.Interface
	// certFile and keyFile are the signer's CA.
	certFile, keyFile string
}

func (c backdatingClient) CertificatesV1() certificatesclient.CertificatesV1Interface {
	return backdatingGroup{c.Interface.CertificatesV1(), c}
}

type backdatingGroup struct {
	certificatesclient.CertificatesV1Interface
	client backdatingClient
}

func (g backdatingGroup) CertificateSigningRequests() certificatesclient.CertificateSigningRequestInterface {
	return backdatingRequests{g.CertificatesV1Interface.CertificateSigningRequests(), g.client}
}

type backdatingRequests struct {
	certificatesclient.CertificateSigningRequestInterface
	client backdatingClient
}

// UpdateStatus gets the signer's own copy of the request.
func (r backdatingRequests) UpdateStatus(ctx context.Context, request *certificatesv1.CertificateSigningRequest, options metav1.UpdateOptions,
) (_ *certificatesv1.CertificateSigningRequest, err error) {
	if len(request.Status.Certificate) > 0 {
		if request.Status.Certificate, err = r.client.backdate(request.Status.Certificate); err != nil {
			return nil, err
		}
	}
	return r.CertificateSigningRequestInterface.UpdateStatus(ctx, request, options)
}

// backdate signs a certificate again, to begin earlier by the clock's lead. It still expires by the cluster's time.
func (c backdatingClient) backdate(signed []byte) ([]byte, error) {
	authority, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return nil, err
	}
	chain, err := cert.ParseCertsPEM(signed)
	if err != nil {
		return nil, err
	}
	issued := chain[0]
	issued.NotBefore = issued.NotBefore.Add(-time.Since(virtualclock.RealNow()))
	der, err := x509.CreateCertificate(rand.Reader, issued, authority.Leaf, issued.PublicKey, authority.PrivateKey)
	if err != nil {
		return nil, err
	}
	return cert.EncodeCertificates(&x509.Certificate{Raw: der})
}
