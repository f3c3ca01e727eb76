package certcache

import (
	"context"
	"crypto/ed25519"
	cryptorand "crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"math/rand/v2"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/authenticatorfactory"
	"k8s.io/apiserver/pkg/authentication/request/bearertoken"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authentication/request/union"
	x509request "k8s.io/apiserver/pkg/authentication/request/x509"
	"k8s.io/apiserver/pkg/authentication/user"
	genericapiserver "k8s.io/apiserver/pkg/server"

	"github.com/kwokctl/kwokctl/internal/testutil"
)

// server has upstream's authenticators in upstream's order. One authority signs for both users and the front proxy.
type server struct {
	genericapiserver.AuthenticationInfo
	trusted       *x509.CertPool
	verifications int
}

func newServer() *server {
	s := &server{trusted: x509.NewCertPool()}
	options := func() (x509.VerifyOptions, bool) {
		s.verifications++
		return x509.VerifyOptions{Roots: s.trusted, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}}, true
	}
	names, none := headerrequest.StaticStringSlice{"X-Remote-User"}, headerrequest.StaticStringSlice{}
	s.RequestHeaderConfig = &authenticatorfactory.RequestHeaderConfig{UsernameHeaders: names}
	s.Authenticator = union.New(
		headerrequest.NewDynamicVerifyOptionsSecure(options, headerrequest.StaticStringSlice{"proxy"}, names, none, none, headerrequest.StaticStringSlice{"X-Remote-Extra-"}),
		x509request.NewDynamic(options, x509request.CommonNameUserConversion),
		bearertoken.New(authenticator.TokenFunc(func(_ context.Context, token string) (*authenticator.Response, bool, error) {
			return &authenticator.Response{User: &user.DefaultInfo{Name: token}}, true, nil
		})))
	return s
}

func selfSigned(t *testing.T, name string, lifetime time.Duration) *x509.Certificate {
	public, private, err := ed25519.GenerateKey(nil)
	testutil.NoError(t, err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: name, Organization: []string{name + "s"}}, NotAfter: time.Now().Add(lifetime)}
	return testutil.Must(x509.ParseCertificate(testutil.Must(x509.CreateCertificate(cryptorand.Reader, template, template, public, private))(t)))(t)
}

func answer(ask authenticator.Request, header http.Header, certificates ...*x509.Certificate) string {
	response, ok, err := ask.AuthenticateRequest(&http.Request{Header: header.Clone(), TLS: &tls.ConnectionState{PeerCertificates: certificates}})
	if !ok {
		return fmt.Sprint("refused: ", err)
	}
	return fmt.Sprint(response.User)
}

func TestAnswersEqualUpstreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, random := newServer(), rand.New(rand.NewPCG(1, 0))
		admin, proxy, expiring, untrusted := selfSigned(t, "admin", time.Hour), selfSigned(t, "proxy", time.Hour), selfSigned(t, "expiring", 7*time.Second), selfSigned(t, "admin", time.Hour)
		for _, certificate := range []*x509.Certificate{admin, proxy, expiring} {
			s.trusted.AddCert(certificate)
		}
		chains := [][]*x509.Certificate{{admin}, {proxy}, {expiring}, {untrusted}, {untrusted, admin}, nil}
		headers := []http.Header{{}, {"Authorization": {"Bearer a"}}, {"Authorization": {"Bearer b"}}, {"X-Remote-User": {"c"}}}
		cached := Authenticator(s.AuthenticationInfo)
		for step := range 2000 {
			time.Sleep(7 * time.Millisecond)
			chain, header := chains[random.IntN(len(chains))], headers[random.IntN(len(headers))]
			if got, want := answer(cached, header, chain...), answer(s.Authenticator, header, chain...); got != want {
				t.Fatalf("step %d, with %v: got %s, want %s", step, header, got, want)
			}
		}
	})
}

func TestACertificateIsVerifiedOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, admin := newServer(), selfSigned(t, "admin", time.Hour)
		s.trusted.AddCert(admin)
		cached := Authenticator(s.AuthenticationInfo)
		accepted := answer(cached, http.Header{}, admin)
		s.verifications, s.trusted = 0, x509.NewCertPool()
		if got := answer(cached, http.Header{}, admin); got != accepted || s.verifications > 0 {
			t.Errorf("the second request gave %s after %d verifications, want %s after none", got, s.verifications, accepted)
		}
		time.Sleep(ttl + 1)
		if got, want := answer(cached, http.Header{}, admin), answer(s.Authenticator, http.Header{}, admin); got != want || got == accepted {
			t.Errorf("a second after its authority was removed, the certificate gave %s, want %s", got, want)
		}
	})
}
